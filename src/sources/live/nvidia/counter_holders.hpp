#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpusol::nvidia {

/// What gpusol's PM sampling worker calls itself, so that another gpusol can tell it.
inline constexpr std::string_view sampler_process_name = "gpusol-counters";

/// A running program of a kind that takes the counters. The driver does not say who has them.
struct CounterHolder {
  int pid = 0;
  std::string_view program;
  std::string_view remedy;
  bool is_profiler = false;        ///< It takes and frees them many times in one session.
  bool always_takes_them = false;  ///< Then it need not have been seen to hold them.
};

/// It reads the name of every process, and leaves out this one and its children.
std::vector<CounterHolder> find_holders(const std::string& procfs);

/// A sentence that names the first of them, with what to do.
std::string name_likely_holder(const std::vector<CounterHolder>& holders);

}  // namespace gpusol::nvidia
