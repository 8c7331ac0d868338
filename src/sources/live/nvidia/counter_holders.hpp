#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>
#include "os/stop.hpp"

namespace gpusol::nvidia {

/// What gpusol's PM sampling worker calls itself, so that another gpusol can tell it.
inline constexpr std::string_view sampler_process_name = "gpusol-counters";

/// A running program of a kind that takes the counters. The driver does not say who has them.
struct CounterHolder {
  int pid = 0;
  std::string_view program;
  std::string_view remedy;
  bool is_profiler = false;  ///< It takes and frees them many times in one session.
  bool is_dcgm = false;
};

/// It reads the name of every process, and leaves out this one and its children.
std::vector<CounterHolder> find_holders(const std::string& procfs);

/// Notices such programs soon after they start, and is cheap enough to be asked several times a second.
class HolderWatch {
 public:
  explicit HolderWatch(std::string procfs) : procfs_{std::move(procfs)} {}

  /// Those that ran a fifth of a second ago, or since.
  const std::vector<CounterHolder>& holders();

 private:
  std::string procfs_;
  std::map<std::string, Deadline> first_seen_;  ///< By PID.
  std::vector<CounterHolder> holders_;
  Deadline looked_at_, all_read_at_;
};

/// A sentence that names the first of them, with what to do.
std::string name_likely_holder(const std::vector<CounterHolder>& holders);

}  // namespace gpusol::nvidia
