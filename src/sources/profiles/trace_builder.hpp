#pragma once

#include <map>

#include "base/result.hpp"
#include "model/profile/trace.hpp"

namespace gpusol::profiling {

inline constexpr std::size_t max_events = 50'000'000;
inline constexpr std::size_t max_name_bytes = 512U << 20U;
inline constexpr std::size_t max_threads = 65'535;
inline constexpr int max_device_id = 1023;

/// What every reader fills. It keeps a trace within the limits, and counts what is left out.
class TraceBuilder {
 public:
  Trace trace;

  NameId name(std::string_view text) { return trace.names.intern(text); }

  /// The number of the thread with that id in the file.
  std::uint16_t thread(std::int64_t id, std::uint32_t process = 0);

  /// One with an impossible time or GPU is left out.
  void add(const GpuWork& work);
  void add(const CpuRange& range);
  std::uint32_t add(const Details& details);

  /// Lists the GPU, unless it is listed.
  void add(Device device);

  /// `message` says what one of them is.
  void leave_out(std::string_view id, std::string_view message, std::uint64_t count = 1,
                 std::uint64_t line = 0);
  void mark_cut_off();

  /// Whether a limit is passed, so that reading on is in vain.
  [[nodiscard]] bool is_full() const;

  Result<Trace> finish() &&;

 private:
  bool accepts(Interval time);
  [[nodiscard]] std::size_t event_count() const;

  std::map<std::int64_t, std::uint16_t> threads_;
};

/// From a copy's name, in any profiler's spelling.
Direction direction_in(std::string_view name);

/// A correlation id as the model keeps it, in which 0 is none.
constexpr std::uint32_t correlation_of(std::optional<std::int64_t> id) {
  return id ? static_cast<std::uint32_t>(*id) + 1 : 0;
}

/// A count as the model keeps it, in which 0 is not known.
std::uint32_t count_of(Reading count);

/// The id of a GPU, or -1.
int device_of(Reading id);

}  // namespace gpusol::profiling
