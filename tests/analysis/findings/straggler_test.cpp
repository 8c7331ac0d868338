#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

constexpr Activity lagging{.busy = 60, .sm = 50, .tensor = 30};

Frames three_healthy_and(const Script& fourth, int seconds = 30) {
  return record(seconds, {always(), always(), always(), fourth});
}

TEST(Straggler, IsTheOneIdlerGpuOfAJob) {
  const Diagnosis result = judge(record(30, {always(), always(), always(lagging), always()}));
  EXPECT_THAT(result, finds_only({"straggler"}));
  EXPECT_EQ(finding_of(result, "straggler").gpus, Names{"GPU-n1-2"});
}

TEST(Straggler, IsTheOneBusyGpuThatTheOthersWaitFor) {
  const Diagnosis result = judge(record(30, {always(lagging), always(), always(lagging), always(lagging)}));
  EXPECT_EQ(finding_of(result, "straggler").gpus, Names{"GPU-n1-1"});
}

TEST(Straggler, ShowsAcrossTheNodesOfAJob) {
  const Holder job{.id = "slurm/9", .gpus = 2};
  const Diagnosis result = judge(joined(held_by(job, record(60, {always(), always()}, 1, "a")),
                                        held_by(job, record(60, {always(), always(lagging)}, 1, "b"))));
  const Finding found = finding_of(result, "straggler");
  EXPECT_EQ(found.gpus, Names{"GPU-b-1"});
  EXPECT_TRUE(found.sure) << found;
}

TEST(Straggler, NeedsAClearDifferenceAndAMajority) {
  EXPECT_THAT(judge(three_healthy_and(always({.busy = 71, .sm = 50, .tensor = 30}))),
              does_not_find("straggler"));
  EXPECT_THAT(judge(record(30, {always(), always(lagging)})), does_not_find("straggler"));
}

// One pod on each node. The last is far less busy than the others.
Diagnosis judge_pods(const std::vector<std::pair<std::string, std::string>>& pods, int gpus) {
  Frames all;
  for (const auto& [name_space, name] : pods) {
    auto scripts = copies(gpus, always());
    if (name == pods.back().second) scripts.back() = always(lagging);
    Frames frames = held_by({.id = "pod/" + name, .scheduler = "kubernetes", .gpus = gpus},
                            record(30, scripts, 1, "node-of-" + name));
    for (Frame& frame : frames)
      std::tie(frame.workloads[0].name_space, frame.workloads[0].name) = std::tie(name_space, name);
    all = joined(all, frames);
  }
  return judge(all);
}

TEST(Straggler, ShowsAmongThePodsOfOneJobAndNoOthers) {
  EXPECT_THAT(judge_pods({{"ml", "llm-master-0"}, {"ml", "llm-worker-0"}, {"ml", "llm-worker-1"}}, 1),
              finds("straggler"));
  EXPECT_THAT(judge_pods({{"ml", "llm-0-0-x7k2p"}, {"ml", "llm-0-1-b4q9z"}}, 2), finds("straggler"));
  EXPECT_THAT(judge_pods({{"ml", "llm-worker-0"}, {"ml", "llm-worker-1"}, {"web", "llm-worker-2"}}, 1),
              does_not_find("straggler"));
  EXPECT_THAT(
      judge_pods(
          {{"web", "chat-7d9f8c6b5-x7k2p"}, {"web", "chat-7d9f8c6b5-b4q9z"}, {"web", "chat-7d9f8c6b5-m2n8c"}},
          1),
      does_not_find("straggler"));
  EXPECT_THAT(judge_pods({{"web", "chat-0"}, {"web", "chat-1"}, {"web", "chat-2"}}, 1),
              does_not_find("straggler"));
}

TEST(Straggler, IsNotAGpuOfAnotherJob) {
  const Frames other_memory = three_healthy_and(always({.busy = 60, .sm = 50, .tensor = 30, .used_gib = 10}));
  const Frames later_start = three_healthy_and(switches_at(101, idle(0), lagging), 300);
  const Frames other_workload =
      held_by({.gpus = 3}, held_by({.id = "process/8", .first_gpu = 3}, three_healthy_and(always(lagging))));
  EXPECT_THAT(judge(other_memory), does_not_find("straggler"));
  EXPECT_THAT(judge(later_start), does_not_find("straggler"));
  EXPECT_THAT(judge(other_workload), does_not_find("straggler"));
}

}  // namespace
}  // namespace gpusol::made_up
