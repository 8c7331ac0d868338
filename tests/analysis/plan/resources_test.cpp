#include <random>

#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

TEST(Resources, MemoryThatHasBeenRaisedIsNoLongerShort) {
  Frames frames = as_replicas(record_days(4, copies(2, always())));
  for (Frame& frame : frames) {
    for (Workload& pod : frame.workloads) {
      pod.readings.memory_used_bytes = 95e9;
      pod.readings.memory_allocated_bytes = second_of(frame) < day ? 100e9 : 140e9;
    }
  }
  EXPECT_THAT(sizing(first_plan(frames), MemoryResource), testing::HasSubstr("right: "));
}

TEST(Resources, ARequestOfCpuDoesNotBecomeALimit) {
  EXPECT_THAT(first_plan(as_replicas(record_days(7, copies(2, always(busy(70)))))).settings,
              testing::HasSubstr("-c CONTAINER --requests=cpu=13000m --limits=memory=81920Mi\n"));
}

TEST(Resources, GpuMemoryIsCutOnlyToASizeThatIsSold) {
  const auto memory_of = [](double used_gib, double size_gib) {
    Frames frames = record_days(3, copies(8, always(busy(95, used_gib))));
    for (Frame& frame : frames) {
      for (Gpu& gpu : frame.gpus) gpu.readings.memory_total_bytes = size_gib * gibibyte;
    }
    return sizing(first_plan(frames), GpuMemoryResource);
  };
  EXPECT_EQ(memory_of(4, 11), "right: 88");
  EXPECT_EQ(memory_of(17, 80), "over: 192");
  EXPECT_EQ(memory_of(39, 80), "right: 640");
  EXPECT_EQ(memory_of(76, 80), "under: 768");
}

/// A job on a node with links of 50 GB/s. The kernel counts 10 MB/s for it.
WorkloadPlan plan_with_rdma(Reading rdma_bytes_per_s) {
  Frames frames = record_days(3, {always()});
  for (Frame& frame : frames) {
    add_workload(frame, "slurm/7", {}).readings.rx_bytes_per_s = 1e7;
    frame.host.link_bytes_per_s = 50e9;
    frame.host.infiniband_tx_bytes_per_s = rdma_bytes_per_s;
  }
  return first_plan(frames);
}

TEST(Resources, RdmaTrafficCountsAndItsLinksAreNeverCut) {
  EXPECT_EQ(sizing(plan_with_rdma(unread), planning::NetworkResource), "over: 125");
  // This may be one full port of four.
  EXPECT_EQ(sizing(plan_with_rdma(11e9), planning::NetworkResource), "right: 50000");
  const WorkloadPlan full = plan_with_rdma(47e9);
  EXPECT_NEAR(*full.resources[planning::NetworkResource].mean, 47'010, 25);
  EXPECT_EQ(sizing(full, planning::NetworkResource), "under: 100000");
}

/// Eight pods of any size, load and use of the host.
Frames random_pods() {
  std::mt19937 random{8};
  const auto draw = [&](double low, double high) {
    return std::uniform_real_distribution<>{low, high}(random);
  };
  std::vector<Script> gpus;
  std::vector<Usage> pods;
  for (int pod = 0; pod < 8; ++pod) {
    const Usage usage{static_cast<int>(gpus.size()), static_cast<int>(draw(1, 7)), draw(0.05, 9),
                      draw(1, 60)};
    const double low_pct = draw(0, 10);
    const double high_pct = draw(10, 70);
    for (int gpu = 0; gpu < usage.gpus; ++gpu)
      gpus.push_back(daily(low_pct, high_pct, draw(0, 1) < 0.5 ? 0 : 30));
    pods.push_back(usage);
  }
  Frames frames = record_days(7, gpus);
  for (Frame& frame : frames) {
    for (Usage usage : pods) {
      usage.cores *= draw(0.5, 1);
      usage.memory_gib *= draw(0.5, 1);
      add_workload(frame, fmt::format("w{}", usage.first_gpu), usage);
    }
  }
  return frames;
}

void expect_headroom(const WorkloadPlan& own, planning::ResourceId id) {
  const planning::Resource& resource = own.resources.at(id);
  const double target = *resource.target;
  EXPECT_LT(*resource.p95, *resource.allocated / 2);
  EXPECT_GE(target + 1e-4, 1.2 * *resource.max);
  if (own.kind == planning::Kind::Serving) {
    EXPECT_LE(*resource.p95, (0.8 * target) + 1e-4);
  } else if (id == GpuResource) {
    EXPECT_GE(target, *own.max_held);
  }
}

void expect_sound_steps(const planning::Resource& resource) {
  std::vector<double> larger_steps;
  double before = *resource.allocated;
  for (const double after : resource.steps) {
    if (after < (0.8 * before) - 1e-6) larger_steps.push_back(after);
    // Only the last step may be too small to be worth its while.
    EXPECT_LE(after, std::max((0.9 * before) + 1e-6, *resource.target));
    before = after;
  }
  EXPECT_EQ(before, *resource.target);
  EXPECT_EQ(resource.larger_steps, larger_steps);
}

TEST(Resources, NoCutBreaksTheHeadroomRuleOrTakesAnUnmarkedLargeStep) {
  const auto demands = demands_of(random_pods());
  int cuts = 0;
  for (const auto kind : {planning::Kind::Serving, planning::Kind::Training, planning::Kind::Dev}) {
    const planning::Plan plan = make_plan(*demands, completed({.kind = kind}, *demands));
    for (const WorkloadPlan& own : plan.workloads) {
      for (std::size_t id = 0; id < planning::ResourceCount; ++id) {
        if (own.resources.at(id).verdict != planning::Verdict::Over) continue;
        SCOPED_TRACE(
            fmt::format("{} of {} as {}", planning::resource_keys.at(id), own.demand->name, kind_of(own)));
        expect_headroom(own, static_cast<planning::ResourceId>(id));
        if (id != GpuMemoryResource) expect_sound_steps(own.resources.at(id));
        ++cuts;
      }
    }
  }
  EXPECT_GT(cuts, 20);
}

}  // namespace
}  // namespace gpusol::made_up
