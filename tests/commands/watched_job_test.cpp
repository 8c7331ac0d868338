// From the files of /proc to the findings about a job, with no real scheduler in between.

#include <gmock/gmock.h>

#include "analysis/report/report.hpp"
#include "model/sol.hpp"
#include "sources/live/host/workload_tracker.hpp"
#include "support/fixture_process.hpp"
#include "support/printing.hpp"

namespace gpusol {
namespace {

/// Process 20 and its children, with one GPU, sampled five times a second as `run` does.
struct WatchedJob : testing::Test {
  static constexpr Seconds interval{0.2};
  static constexpr int ticks_per_frame = 20;

  FixtureTree tree;
  std::vector<FixtureProcess> processes{{.pid = 20}};
  std::optional<WorkloadTracker> tracker;
  Job job;
  RunSummary summary{{.leak_s = 5}};
  Time now{std::chrono::seconds{1'767'607'200}};

  void start(int children) {
    for (int pid = 21; pid <= 20 + children; ++pid) {
      processes[0].children += fmt::format("{} ", pid);
      processes.push_back({.pid = pid, .parent = 20, .group = 20});
    }
    tree.write({{"sys/fs/cgroup/user.slice/cpu.max", "max 100000"}});
    for (const FixtureProcess& process : processes) tree.write(files_of(process));
    job = tracker.emplace(tree.roots()).follow_job(20).value();
    take_frame(0);  // Rates need an earlier reading.
  }

  Frame take_frame(double busy_pct) {
    for (const FixtureProcess& process : processes) {
      // Only this file changes. It never gets shorter, and writing in place is far faster than replacing it.
      const std::string name = fmt::format("{}/stat", process.pid);
      std::fstream{tree.roots().procfs + '/' + name} << files_of(process).at("proc/" + name);
    }
    now += to_duration(interval);
    Frame frame{.time = now, .interval = interval, .host = {.cpu_total_cores = 16.0}, .job = job};
    Gpu& gpu = frame.gpus.emplace_back();
    gpu.id = "GPU-a";
    gpu.index = 0;
    gpu.interval = interval;
    gpu.readings = {.busy_pct = busy_pct,
                    .sm_active_pct = 0.9 * busy_pct,
                    .tensor_pct = 0.6 * busy_pct,
                    .fp32_pct = 0.0,
                    .dram_pct = 0.3 * busy_pct};
    frame.processes.push_back({.pid = 20, .gpus = {{.id = gpu.id}}});
    tracker->update(frame, interval, {}, true);
    derive(frame);
    return frame;
  }

  /// In each of twelve seconds, the GPU works for that many of the five frames, and each child uses that
  /// share of a core.
  Report train(int busy_frames, double child_cores) {
    for (int frame = 0; frame < 60; ++frame) {
      for (std::size_t child = 1; child < processes.size(); ++child)
        processes[child].ticks += static_cast<int>(std::lround(child_cores * ticks_per_frame));
      summary.add(take_frame(frame % 5 < busy_frames ? 100 : 0));
    }
    return make_report(std::move(summary), {}, {});
  }

  /// For six seconds, the job takes 8 MiB more in each frame, until it holds `max_mib`.
  Report grow(int max_mib) {
    for (int frame = 0; frame < 30; ++frame) {
      processes[0].rss_mib = std::min(processes[0].rss_mib + 8, max_mib);
      summary.add(take_frame(100));
    }
    return make_report(std::move(summary), {}, {});
  }

  static std::string ids_and_causes(const Report& report) {
    std::string text;
    for (const Finding& finding : report.diagnosis.findings)
      text += fmt::format("{}({}) ", finding.id, finding.cause);
    return text;
  }

  static Finding finding_in(const Report& report, std::string_view id) {
    for (const Finding& finding : report.diagnosis.findings) {
      if (finding.id == id) return finding;
    }
    ADD_FAILURE() << id << " is not among " << ids_and_causes(report);
    return {};
  }
};

TEST_F(WatchedJob, AStarvedPipelineIsInputBoundByItsLoader) {
  start(1);
  const Report report = train(2, 1);
  const Finding finding = finding_in(report, "input-bound");
  EXPECT_EQ(finding.cause, "cpu");
  EXPECT_TRUE(finding.sure);
  EXPECT_EQ(finding.gpus, std::vector<std::string>{"GPU-a"});
  EXPECT_THAT(finding.summary, testing::HasSubstr("1 loader process used a whole CPU core"));
  EXPECT_THAT(finding.advice, testing::HasSubstr("Raise the number of loader workers"));
  EXPECT_NEAR(*report.job->cpu_cores, 1, 1e-6);
}

TEST_F(WatchedJob, TheSamePipelineWithCheapBatchesIsHealthy) {
  start(1);
  const Report report = train(5, 0.05);
  EXPECT_EQ(ids_and_causes(report), "compute-bound() ");
  EXPECT_NEAR(*report.job->cpu_cores, 0.05, 1e-6);
}

TEST_F(WatchedJob, AJobThatConfinesItselfToOneCoreIsToldSo) {
  start(4);
  processes[0].allowed_cpus = "3";
  tree.write(files_of(processes[0]));
  const Report report = train(2, 0.25);
  EXPECT_THAT(finding_in(report, "input-bound").summary,
              testing::HasSubstr("the CPUs that the job may use were full"));
  EXPECT_EQ(report.job->cpu_limit_cores, 1.0);
  EXPECT_NEAR(*report.job->cpu_cores, 1, 1e-6);
}

TEST_F(WatchedJob, ALeakIsFoundWithItsRate) {
  start(0);
  const Finding finding = finding_in(grow(1000), "memory-leak");
  EXPECT_EQ(finding.cause, "host");
  const auto rate = std::ranges::find(finding.evidence, "growth_bytes_per_s", &Evidence::key);
  ASSERT_NE(rate, finding.evidence.end());
  EXPECT_NEAR(*rate->value / mebibyte, 40, 2);
}

TEST_F(WatchedJob, ACacheThatFillsIsNoLeak) {
  start(0);
  EXPECT_EQ(ids_and_causes(grow(80)), "compute-bound() ");
}

}  // namespace
}  // namespace gpusol
