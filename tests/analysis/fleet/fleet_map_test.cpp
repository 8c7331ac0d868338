#include "analysis/fleet/fleet_map.hpp"

#include <gtest/gtest.h>

namespace gpusol {
namespace {

Gpu gpu_for_map(const std::string& id, Reading busy_pct, Reading compute_pct = {}, Reading memory_pct = {}) {
  Gpu gpu{{id, "NVIDIA A100-SXM4-80GB"}};
  gpu.readings.busy_pct = busy_pct;
  gpu.readings.compute_sol_pct = compute_pct;
  gpu.readings.memory_sol_pct = memory_pct;
  return gpu;
}

Workload job_for_map(const std::string& user, const std::string& gpu) {
  return {.id = "slurm/" + user, .scheduler = "slurm", .user = user, .gpus = {gpu}};
}

FleetState state_for_map(const std::vector<Gpu>& gpus, std::vector<Workload> workloads) {
  return {.nodes = {std::make_shared<NodeState>(
              NodeState{.name = "n",
                        .gpus = gpus,
                        .frame = {.node = "n", .gpus = gpus, .workloads = std::move(workloads)}})}};
}

TEST(FleetMap, AFigureThatWasNotReadIsNeitherLowNorWaste) {
  const FleetState state =
      state_for_map({gpu_for_map("unread", {}), gpu_for_map("low bandwidth", 100.0, {}, 5.0),
                     gpu_for_map("high bandwidth", 100.0, {}, 80.0)},
                    {job_for_map("ana", "unread")});
  const FleetMap map = make_fleet_map(state, {}, {}, {});
  const std::vector<MapGpu>& gpus = map.nodes.at(0).gpus;
  EXPECT_EQ(gpus.at(0).delivery, Delivery::Unknown);
  EXPECT_EQ(gpus.at(1).delivery, Delivery::Busy);
  EXPECT_EQ(gpus.at(2).delivery, Delivery::High);
  EXPECT_EQ(map.waste.wasted, 0);
}

TEST(FleetMap, AnIdleSliceIsWastedByItsOwnHolderAndByItsSize) {
  Gpu card = gpu_for_map("card", {});
  std::vector<Workload> jobs;
  for (const auto& [user, profile, busy_pct] :
       {std::tuple{"ana", "MIG 3g.40gb", 0.0}, {"bo", "MIG 1g.10gb", 100.0}}) {
    const int instance = static_cast<int>(card.slices.size());
    Slice& slice = card.slices.emplace_back(Device{slice_id("card", instance), profile}, instance);
    slice.readings.busy_pct = busy_pct;
    jobs.emplace_back(job_for_map(user, "card")).slices = {slice.id};
  }
  const FleetState state = state_for_map({card}, jobs);
  const FleetMap map = make_fleet_map(state, {}, {}, 7.0);
  ASSERT_EQ(map.wastes.size(), 1);
  EXPECT_EQ(map.wastes[0].owner.user, "ana");
  EXPECT_NEAR(map.wastes[0].sum.cost_per_hour.value_or(0), 3, 0.1);
}

TEST(FleetMap, TheTimeBeforeAJobBeganIsNotItsWaste) {
  Workload job = job_for_map("ana", "gpu");
  job.presence = 0.25;
  const FleetState state = state_for_map({gpu_for_map("gpu", 25.0)}, {job});
  EXPECT_EQ(make_fleet_map(state, {}, {}, {}).waste.wasted, 0);
}

TEST(FleetMap, ThoseWhoShareAGpuShareItsWaste) {
  const FleetState state =
      state_for_map({gpu_for_map("gpu", 20.0)}, {job_for_map("ana", "gpu"), job_for_map("bo", "gpu")});
  EXPECT_DOUBLE_EQ(make_fleet_map(state, {}, {}, {}).waste.wasted, 0.8);
  EXPECT_DOUBLE_EQ(make_fleet_map(state, {}, {.user = "bo"}, {}).waste.wasted, 0.4);
  EXPECT_EQ(make_fleet_map(state, {}, {.user = "cy"}, {}).verdict, "No GPU matches that choice.");
}

TEST(FleetMap, WasteHasNoCostUnlessEachOfItsGpusHasAPrice) {
  Prices prices;
  prices.by_model = {{"H100", 4}};
  const FleetState state = state_for_map({gpu_for_map("gpu", 0.0)}, {job_for_map("ana", "gpu")});
  const FleetMap map = make_fleet_map(state, {}, {}, prices);
  EXPECT_FALSE(map.waste.cost_per_hour);
  EXPECT_EQ(map.wastes.at(0).sum.words, "1 of 1 GPU");
}

}  // namespace
}  // namespace gpusol
