#include "scenario.hpp"

#include <sys/stat.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <mutex>
#include <thread>

namespace nvml_double {

struct Scenario {
  simdjson::dom::parser parser;
  Json root;
  Json gpus;
  std::pair<ino_t, long> version;
  bool plain = false;  ///< Without faults or a call log, so that a benchmark pays for no look-ups.
};

namespace {

constexpr std::size_t handles_per_gpu = 16;
std::array<char, 256 * handles_per_gpu> handles;  // Only their addresses matter.

const double loaded_at = seconds_now();

std::size_t handle_number(nvmlDevice_t device) { return reinterpret_cast<char*>(device) - handles.data(); }

// A look at the file costs a system call, so the calls of one sweep share one.
std::shared_ptr<const Scenario> current_scenario() {
  static std::mutex mutex;
  static std::shared_ptr<Scenario> current;
  static double checked_at = 0;
  const std::scoped_lock lock{mutex};
  if (current && seconds_now() - checked_at < 0.005) return current;
  checked_at = seconds_now();

  const char* path = std::getenv("NVML_DOUBLE");
  struct stat status{};
  if (path == nullptr || ::stat(path, &status) != 0) return current ? current : std::make_shared<Scenario>();
  if (const std::pair version{status.st_ino, status.st_mtim.tv_nsec};
      !current || current->version != version) {
    current = std::make_shared<Scenario>();
    current->root = current->parser.load(path);
    current->gpus = current->root["gpus"];
    current->version = version;
    const std::string text = simdjson::minify(current->root.value());
    current->plain = !text.contains(R"("faults")") && !text.contains(R"("call_log")");
  }
  return current;
}

// "nvmlReturn_t nvmlInit_v2()" gives "nvmlInit_v2".
std::string_view name_of(std::source_location caller) {
  std::string_view name = caller.function_name();
  name = name.substr(0, name.find('('));
  return name.substr(name.rfind(' ') + 1);
}

Json fault_of(const Json& subject, std::string_view function) {
  const Json own = subject["faults"][function];
  return own.error() == simdjson::SUCCESS ? own : subject["faults"]["*"];
}

}  // namespace

nvmlDevice_t handle_of(std::size_t gpu, std::size_t slice_plus_one) {
  return reinterpret_cast<nvmlDevice_t>(&handles.at((gpu * handles_per_gpu) + slice_plus_one));
}

std::size_t gpu_index(nvmlDevice_t device) { return handle_number(device) / handles_per_gpu; }

double seconds_now() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

std::string side_file(std::string_view suffix) {
  const char* path = std::getenv("NVML_DOUBLE");
  return std::string{path != nullptr ? path : "/dev/null"}.append(suffix);
}

void complain(std::string_view what, std::source_location caller) {
  std::ofstream{side_file(".complaints"), std::ios::app} << name_of(caller) << ": " << what << '\n';
}

std::vector<Json> items(const Json& json) {
  std::vector<Json> all;
  if (simdjson::dom::array array; json.get(array) == simdjson::SUCCESS) {
    for (const auto item : array) all.emplace_back(simdjson::dom::element{item});
  }
  return all;
}

Call::Call(nvmlDevice_t device, std::source_location caller) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{20})) {
    scenario_ = current_scenario();
    subject_ = device == nullptr ? scenario_->root : scenario_->gpus.at(gpu_index(device));
    if (const auto slice = device == nullptr ? 0 : handle_number(device) % handles_per_gpu; slice > 0) {
      subject_ = subject_["slices"].at(slice - 1);
    }
    if (scenario_->plain && subject_.error() == simdjson::SUCCESS) {
      fault_ = NVML_SUCCESS;
      return;
    }
    const Json fault = fault_of(subject_, name_of(caller));
    fault_ = subject_.error() == simdjson::SUCCESS ? static_cast<nvmlReturn_t>(nvml_double::number(fault))
                                                   : NVML_ERROR_INVALID_ARGUMENT;
    std::string_view action;
    if (fault.get(action) != simdjson::SUCCESS) break;
    if (action == "crash") std::ignore = std::raise(SIGSEGV);
    if (action == "exit") ::_exit(7);
    if (action == "slow") {
      std::this_thread::sleep_for(std::chrono::milliseconds{400});
      break;
    }
    // "hang" lasts until the scenario says otherwise.
  }
  if (std::string_view log; scenario_->root["call_log"].get(log) == simdjson::SUCCESS) {
    std::ofstream{std::string{log}, std::ios::app} << std::string{name_of(caller)} + '\n';
  }
}

// Latin-1 in the scenario stands for raw bytes, so that a name can be invalid UTF-8.
nvmlReturn_t Call::text(std::string_view key, char* out, unsigned size) const {
  std::string_view value;
  if (fault_ != NVML_SUCCESS) return fault_;
  if (subject_[key].get(value) != simdjson::SUCCESS) return NVML_ERROR_NOT_SUPPORTED;
  if (value.size() >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (std::size_t i = 0; i < value.size(); ++i) {
    const auto byte = static_cast<unsigned char>(value[i]);
    *out++ = static_cast<char>(byte < 0x80 ? byte
                                           : (byte << 6U) | (static_cast<unsigned char>(value[++i]) & 0x3fU));
  }
  *out = '\0';
  return NVML_SUCCESS;
}

nvmlReturn_t Call::counter(const Json& json, unsigned long long* out) {
  if (!json.is_object()) return give(json, out);
  *out = nvml_double::number(json["start"]) +
         static_cast<unsigned long long>(nvml_double::number<double>(json["per_s"]) *
                                         (seconds_now() - loaded_at));
  return NVML_SUCCESS;
}

}  // namespace nvml_double
