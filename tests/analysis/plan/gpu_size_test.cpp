#include "analysis/ceiling/roofline.hpp"
#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

TEST(GpuSize, OfAnOversizedServerComesDownInSafeSteps) {
  const Planned planned{as_replicas(record_days(7, copies(8, daily(5, 30))))};
  const WorkloadPlan& own = planned.plan.workloads.at(0);
  const planning::Resource& gpu = own.resources[GpuResource];
  EXPECT_EQ(own.demand->name, "ml/llm");
  EXPECT_EQ(kind_of(own), "serving");
  EXPECT_EQ(basis_of(own), "busy");
  EXPECT_EQ(gpu.allocated, 8.0);
  EXPECT_NEAR(*gpu.max, 8 * 0.3, 0.01);
  EXPECT_EQ(sizing(own), "over: 3");
  EXPECT_EQ(gpu.steps, (std::vector<double>{7, 6, 5, 4, 3}));
  EXPECT_EQ(gpu.larger_steps, std::vector<double>{3});
  EXPECT_EQ(gpu.backtest_size, 3.0);
  EXPECT_EQ(gpu.over_capacity_pct, 0.0);
  EXPECT_NEAR(*advice_of(own, "scale-down").saving.gpu_hours, (8 - 3) * 730, 1e-3);
  EXPECT_EQ(own.settings, "kubectl -n ml scale deployment/llm --replicas=7");
  EXPECT_EQ(sizing(own, CpuResource), "over: 20");
  EXPECT_EQ(sizing(own, MemoryResource), "over: 100");
  EXPECT_EQ(sizing(own, GpuMemoryResource), "right: 640");
}

TEST(GpuSize, IsNotJudgedOnUnderThreeDaysOfData) {
  const Frames frames = record_days(3, copies(8, daily(5, 70)));
  EXPECT_EQ(sizing(first_plan(between(frames, 0, (3 * day) - (2 * hour)))), "too-little-data");
  EXPECT_EQ(sizing(first_plan(frames)), "right: 8");
}

TEST(GpuSize, OfAHotServerIsRaised) {
  const WorkloadPlan own = first_plan(as_replicas(record_days(3, copies(8, daily(40, 98)))));
  EXPECT_EQ(sizing(own), "under: 10");
  EXPECT_EQ(advice_ids(own).at(0), "scale-up");
}

TEST(GpuSize, OfTrainingIsNotCutForALowLoad) {
  const WorkloadPlan own = first_plan(record_days(3, copies(8, always(busy(30)))));
  EXPECT_EQ(kind_of(own), "training");
  EXPECT_EQ(sizing(own), "right: 8");
  EXPECT_THAT(own.resources[GpuResource].note, testing::HasSubstr("Fewer GPUs would only make it slower"));
  EXPECT_FALSE(own.off_peak) << "from hour " << own.off_peak->start_hour;
}

WorkloadPlan plan_of_busy_servers(const Serving& serving) {
  Frames frames = as_replicas(record_days(7, copies(8, always(busy(100)))));
  for (Frame& frame : frames) add_servers(frame, serving);
  return first_plan(frames);
}

TEST(GpuSize, OfAServerGoesByItsTokensAndNotByBusyTime) {
  const Deployment replica{.model = {dense_shape}, .gpu = *find_datasheet(h100, {})};
  const double safe_rate =
      0.6 * ceiling_of(replica, {.input_len = 1000, .output_len = 500})->typical.output_tokens_per_s;
  const WorkloadPlan light = plan_of_busy_servers({.tokens_per_s = 0.3 * safe_rate, .has_model = true});
  EXPECT_EQ(basis_of(light), "server");
  EXPECT_EQ(sizing(light), "over: 3");
  EXPECT_EQ(light.resources[GpuMemoryResource].unit, "% of KV cache");
  EXPECT_EQ(basis_of(plan_of_busy_servers({.has_model = false})), "busy");
}

TEST(GpuSize, OfAServerIsNotCutWhileItsCacheIsInUse) {
  EXPECT_EQ(sizing(plan_of_busy_servers({.kv_cache_pct = 70, .has_model = true})), "right: 8");
}

TEST(GpuSize, OfAServerIsNotCutWhileRequestsWaitAndNorIsAnythingElse) {
  const WorkloadPlan queued = plan_of_busy_servers({.waiting = 5, .has_model = true});
  Names verdicts;
  for (const planning::Resource& resource : queued.resources)
    verdicts.emplace_back(planning::verdict_names.at(std::to_underlying(resource.verdict)));
  EXPECT_EQ(verdicts, (Names{"right", "right", "right", "right", "too-little-data", "too-little-data"}));
}

TEST(GpuSize, DoesNotTakeDifferentServersOrOneSplitModelForReplicas) {
  for (const int gpus_each : {1, 8}) {
    SCOPED_TRACE(fmt::format("servers of {} GPUs", gpus_each));
    Frames frames = record_days(7, copies(8, always(busy(15))));
    for (Frame& frame : frames) {
      for (int gpu = 0; gpu < 8; gpu += gpus_each) {
        add_workload(frame, fmt::format("slurm/{}", gpu), {.first_gpu = gpu, .gpus = gpus_each});
        const Workload& job = frame.workloads.back();
        frame.servers.push_back({.id = job.id, .workload = job.id, .model_name = job.id, .gpus = job.gpus});
      }
    }
    const WorkloadPlan own =
        first_plan(frames, {.by = gpus_each == 1 ? planning::GroupBy::Node : planning::GroupBy::Job});
    EXPECT_EQ(kind_of(own), "serving");
    EXPECT_EQ(sizing(own), "right: 8");
    EXPECT_EQ(own.service.queue_pct, unread);
  }
}

TEST(GpuSize, KeepsEnoughReplicasForTheirCpu) {
  const Frames frames = record_days(7, copies(8, always(busy(15))));
  EXPECT_EQ(sizing(first_plan(as_replicas(frames, 15.5))), "right: 8");
  EXPECT_EQ(sizing(first_plan(as_replicas(frames, 8))), "over: 5");
  EXPECT_EQ(sizing(first_plan(as_replicas(frames, 1))), "over: 2");
}

TEST(GpuSize, IsNotGivenForAServerThatHasGone) {
  Frames frames = record_days(6, copies(8, always(busy(15))));
  for (Frame& frame : frames) add_replicas(frame, second_of(frame) < 4 * day ? 8 : 0);
  const WorkloadPlan own = first_plan(frames);
  EXPECT_EQ(sizing(own), "too-little-data");
  EXPECT_EQ(own.settings, "");
  EXPECT_EQ(advice_ids(own), Names{});
}

}  // namespace
}  // namespace gpusol::made_up
