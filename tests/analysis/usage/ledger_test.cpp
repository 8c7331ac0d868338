#include "analysis/usage/ledger.hpp"

#include <gtest/gtest.h>

#include "analysis/usage/workload_name.hpp"
#include "model/period_bucketer.hpp"
#include "support/frames.hpp"

namespace gpusol {
namespace {

/// The hour that ends at that hour, on a node with one GPU.
Frame ledger_hour(int hour, GpuReadings readings, std::vector<std::string> holders = {}) {
  Frame frame{.time = Time{std::chrono::hours{hour}}, .interval = Seconds{3600}, .node = "n1"};
  Gpu& gpu = frame.gpus.emplace_back();
  gpu.id = "GPU-0";
  gpu.name = "NVIDIA A100-SXM4-80GB";
  gpu.interval = frame.interval;
  gpu.readings = readings;
  for (std::string& id : holders)
    frame.workloads.push_back({.id = std::move(id), .scheduler = "slurm", .gpus = {gpu.id}});
  return frame;
}

UsageLedger ledger_of(const std::vector<Frame>& frames, const UsageLedger::Options& options = {}) {
  UsageLedger ledger{options};
  for (const Frame& frame : frames) ledger.add(frame);
  return ledger;
}

/// Unallocated, busy, idle and unmeasured hours, to a thousandth.
using HourParts = std::array<double, 4>;
HourParts parts_of(const GpuHours& hours) {
  HourParts parts{hours.unallocated, hours.busy, hours.idle, hours.unmeasured};
  for (double& part : parts) part = std::round(part * 1000) / 1000;
  return parts;
}

HourParts parts_of(const UsageLedger& ledger) { return parts_of(ledger.total({}).hours); }

HourParts parts_of(const UsageLedger& ledger, const std::string& holder) {
  return parts_of(ledger.sums_by([](const LedgerEntry& entry) { return entry.holder.id; }, {})[holder].hours);
}

TEST(UsageLedger, WithoutHoldersAGpuIsAllocatedWhileItWorksOrHasMemoryTaken) {
  EXPECT_EQ(parts_of(ledger_of({ledger_hour(1, {.busy_pct = 75.0, .memory_used_bytes = 0.0}),
                                ledger_hour(2, {.busy_pct = 0.0, .memory_used_bytes = 30 * gibibyte}),
                                ledger_hour(3, {.busy_pct = 0.0, .memory_used_bytes = 4 * mebibyte}),
                                ledger_hour(4, {.memory_used_bytes = 30 * gibibyte})})),
            (HourParts{1, 0.75, 1.25, 1}));
}

TEST(UsageLedger, AQuietGpuWithoutAMemoryReadingIsFreeOnlyWhereTheSourceNamesHolders) {
  const Frame quiet = ledger_hour(1, {.busy_pct = 0.0});
  EXPECT_EQ(parts_of(ledger_of({quiet})), (HourParts{0, 0, 1, 0}));
  EXPECT_EQ(parts_of(ledger_of({quiet, ledger_hour(2, {.busy_pct = 100.0}, {"a"})})),
            (HourParts{1, 1, 0, 0}));
}

TEST(UsageLedger, AGapIsNeverIdle) {
  const GpuReadings full{.busy_pct = 100.0};
  const auto ledger =
      ledger_of({ledger_hour(1, full, {"a"}), ledger_hour(5, full, {"a"}), ledger_hour(8, full, {"b"})});
  EXPECT_EQ(parts_of(ledger, "a"), (HourParts{0, 2, 0, 3}));
  EXPECT_EQ(parts_of(ledger, "b"), (HourParts{0, 1, 0, 0}));
  EXPECT_EQ(ledger.unseen_hours(), 2);
}

TEST(UsageLedger, ACardThatMovesCountsForTheNodeThatHasIt) {
  std::vector<Frame> frames;
  for (const char* node : {"a", "a", "a", "b", "b", "a"}) {
    frames.push_back(ledger_hour(static_cast<int>(frames.size()) + 1, {.busy_pct = 100.0}, {"job"}));
    frames.back().node = node;
  }
  auto nodes = ledger_of(frames).sums_by([](const LedgerEntry& entry) { return entry.node; }, {});
  EXPECT_DOUBLE_EQ(nodes["a"].hours.busy, 4);
  EXPECT_DOUBLE_EQ(nodes["b"].hours.busy, 2);
}

TEST(UsageLedger, AStalledGpusLastReadingDoesNotCount) {
  Frame frame = ledger_hour(1, {.busy_pct = 100.0}, {"a"});
  frame.gpus[0].state = GpuState::Stalled;
  EXPECT_EQ(parts_of(ledger_of({frame})), (HourParts{0, 0, 0, 1}));
}

TEST(UsageLedger, HoldersOfOneGpuShareItsHours) {
  const auto ledger = ledger_of({ledger_hour(1, {.busy_pct = 40.0}, {"a", "b"})});
  EXPECT_EQ(parts_of(ledger, "a"), (HourParts{0, 0.2, 0.3, 0}));
  EXPECT_EQ(parts_of(ledger), (HourParts{0, 0.4, 0.6, 0}));
}

TEST(UsageLedger, ASliceIsItsShareOfTheCard) {
  Frame frame = ledger_hour(1, {}, {"a"});
  frame.gpus[0].slices = {{{"GPU-0/gi1", "3g.40gb", SolSource::Dcgm, {.busy_pct = 70.0}}, 1},
                          {{"GPU-0/gi2", "2g.20gb", SolSource::Dcgm, {.busy_pct = 0.0}}, 2}};
  frame.workloads[0].slices = {"GPU-0/gi1"};
  EXPECT_EQ(parts_of(ledger_of({frame})), (HourParts{0.571, 0.3, 0.129, 0}));
}

TEST(UsageLedger, APeriodGivesTheHoursOfItsFrames) {
  UsageLedger ledger;
  PeriodBucketer bucketer{Seconds{4 * 3600}, [&](const Frame& period) { ledger.add(period); }};
  bucketer.add(ledger_hour(1, {.busy_pct = 80.0}, {"a"}));
  for (const int hour : {2, 3, 4}) bucketer.add(ledger_hour(hour, {.busy_pct = 0.0}));
  bucketer.finish();
  EXPECT_EQ(parts_of(ledger), (HourParts{3, 0.8, 0.2, 0}));
}

TEST(UsageLedger, AWindowCutsASampleInTwo) {
  const Span window{Time{std::chrono::minutes{45}}, Time::max()};
  EXPECT_EQ(parts_of(ledger_of({ledger_hour(1, {.busy_pct = 100.0})}, {window})), (HourParts{0, 0.25, 0, 0}));
}

TEST(UsageLedger, WhatWasDeliveredIsOfTheBusyHoursWithCounters) {
  const auto ledger = ledger_of(
      {ledger_hour(1, {.busy_pct = 50.0, .compute_sol_pct = 20.0}), ledger_hour(2, {.busy_pct = 100.0})});
  EXPECT_NEAR(*ledger.total({}).compute.pct(), 40, 1e-9);
  EXPECT_FALSE(ledger.total({}).memory.pct());
}

TEST(Prices, GoByTheWordsOfAGpusName) {
  Prices prices;
  prices.by_model = {{"a100 80gb", 3}, {"A100", 2}, {"A10", 1}, {"L4", 0.5}};
  EXPECT_EQ(prices.of("NVIDIA A100-SXM4-80GB"), 3.0);
  EXPECT_EQ(prices.of("NVIDIA A100-SXM4-40GB"), 2.0);
  EXPECT_FALSE(prices.of("NVIDIA L40S"));
  EXPECT_EQ(prices.money(1028.4), "$1,028");
  prices.currency = "CHF";
  EXPECT_EQ(prices.money(2.5), "CHF 2.50");
}

TEST(WorkloadName, ThePodsOfATrainingJobAreOneJob) {
  const auto job_of = [](const std::string& pod) {
    return name_job("n1", {.id = "pod/1", .scheduler = "kubernetes", .name = pod, .name_space = "ml"}).name;
  };
  for (const auto* pod : {"bert-master-0", "bert-worker-12", "bert-launcher-x7k2p", "bert-head-x7k2p"})
    EXPECT_EQ(job_of(pod), "ml/bert") << pod;
  EXPECT_EQ(job_of("bert-node-0-3-x7k2p"), "ml/bert-node");
  EXPECT_EQ(job_of("sweep-17-x7k2p"), "ml/sweep-17");
  EXPECT_EQ(job_of("queue-worker-5d8f7b6c9-x7k2p"), "ml/queue-worker-5d8f7b6c9-x7k2p");
  EXPECT_EQ(job_of("notebook-0"), "ml/notebook-0");
}

}  // namespace
}  // namespace gpusol
