#pragma once

#include <nvml.h>
#include <simdjson.h>

#include <memory>
#include <source_location>
#include <string_view>
#include <vector>

// The doubles of NVML, CUDA, cuBLAS and CUPTI are driven by the JSON file that NVML_DOUBLE names (see
// ../nvml_double.py). The file is read again whenever it is replaced, so a test can change the machine in
// mid-run.
namespace nvml_double {

using Json = simdjson::simdjson_result<simdjson::dom::element>;

nvmlDevice_t handle_of(std::size_t gpu, std::size_t slice_plus_one = 0);
std::size_t gpu_index(nvmlDevice_t device);

double seconds_now();

/// A file beside the scenario, which all processes of a test share.
std::string side_file(std::string_view suffix);

/// Copies a number. A key that the scenario lacks is a feature that the GPU lacks.
template <class Number>
nvmlReturn_t give(const Json& json, Number* out) {
  if (std::uint64_t whole = 0; json.get(whole) == simdjson::SUCCESS) {
    *out = static_cast<Number>(whole);
  } else if (double real = 0; json.get(real) == simdjson::SUCCESS) {
    *out = static_cast<Number>(real);
  } else {
    return NVML_ERROR_NOT_SUPPORTED;
  }
  return NVML_SUCCESS;
}

template <class Number = unsigned long long>
Number number(const Json& json) {
  Number value{};
  give(json, &value);
  return value;
}

struct Scenario;

std::vector<Json> items(const Json& json);

/// Records a call that the vendor's manual forbids, which fails the test.
void complain(std::string_view what, std::source_location caller = std::source_location::current());

/// One call into the double. Making it plays the fault that the scenario has for the calling function.
class Call {
 public:
  explicit Call(nvmlDevice_t device = nullptr, std::source_location caller = std::source_location::current());

  /// The scripted return code, or else what `answer` returns.
  nvmlReturn_t operator()(const auto& answer) const {
    return fault_ != NVML_SUCCESS ? fault_ : answer(*this);
  }

  /// The scripted return code, for a library with codes of its own. 0 when there is none.
  [[nodiscard]] int fault() const { return fault_; }

  /// A key of the device, or of the whole scenario for a call without one.
  Json operator[](std::string_view key) const { return subject_[key]; }

  nvmlReturn_t number(std::string_view key, auto* out) const {
    return fault_ != NVML_SUCCESS ? fault_ : give(subject_[key], out);
  }
  nvmlReturn_t text(std::string_view key, char* out, unsigned size) const;

  /// A number, or `{"start": n, "per_s": r}`, which grows from when the library was loaded.
  static nvmlReturn_t counter(const Json& json, unsigned long long* out);

 private:
  std::shared_ptr<const Scenario> scenario_;
  Json subject_;
  nvmlReturn_t fault_ = NVML_SUCCESS;
};

}  // namespace nvml_double
