#include "commands/common/stack_watch.hpp"

namespace gpusol {

StackWatch::StackWatch(int pid, Seconds longest, const std::string& procfs)
    : job_folder_{real_path(fmt::format("{}/{}/cwd", procfs, pid))},
      sampler_{StackSampler::start(pid, longest, procfs)} {}

StackSummary StackWatch::finish(const ActivityLog& activity) {
  const auto sampled = sampler_.and_then(&StackSampler::finish);
  return sampled ? summarize_stacks(*sampled, activity, from_, job_folder_)
                 : StackSummary{.problem = sampled.error()};
}

}  // namespace gpusol
