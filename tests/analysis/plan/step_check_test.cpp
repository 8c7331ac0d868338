#include "analysis/plan/step_check.hpp"

#include <fmt/ranges.h>

#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

// The plan is made from the first days, and the step is taken right after them.
constexpr int step_at = 7 * day;

planning::EarlierPlan plan_before_step(const Frames& frames) {
  const Planned planned{between(frames, 0, step_at)};
  const WorkloadPlan& own = planned.plan.workloads.at(0);
  planning::Expectation expected{.name = own.demand->name, .kind = own.kind, .service = own.service};
  for (std::size_t id = 0; id < planning::ResourceCount; ++id) {
    expected.allocated.at(id) = own.resources.at(id).allocated;
    expected.targets.at(id) = own.resources.at(id).target;
  }
  return {.by = planning::GroupBy::Workload, .to = time_at(step_at), .workloads = {expected}};
}

void expect_check(const planning::EarlierPlan& earlier, const Frames& frames, std::string_view decision,
                  const char* reason, Reading next_gpus = unread) {
  SCOPED_TRACE(reason);
  // A check looks only at what came after the plan, so the days before it are left out for speed.
  const auto demands = demands_of(between(frames, step_at - (6 * hour), step_at + (6 * day)));
  const planning::StepCheck result = check_step(earlier, *demands, completed({}, *demands)).at(0);
  EXPECT_EQ(planning::decision_names.at(std::to_underlying(result.decision)), decision);
  EXPECT_THAT(fmt::to_string(fmt::join(result.reasons, ". ")), testing::HasSubstr(reason));
  EXPECT_EQ(result.next_sizes[GpuResource], next_gpus);
}

/// Eight replicas of a server become that many, which share the same load.
Frames server_cut_to(int replicas, Serving after = {}, int seconds_after = day) {
  after.kv_cache_pct = 1;
  after.tokens_per_s *= 8.0 / replicas;
  const Script share = [=](int second) {
    return busy(std::min(100.0, daily_wave(5, 30, second) * 8 / (second < step_at ? 8 : replicas)));
  };
  Frames frames = record(step_at + seconds_after, copies(8, share), hour);
  for (Frame& frame : frames) {
    const bool is_after = second_of(frame) >= step_at;
    add_replicas(frame, is_after ? replicas : 8);
    add_servers(frame, is_after ? after : Serving{.kv_cache_pct = 1});
  }
  return frames;
}

TEST(StepCheck, GoesOnOnlyAfterAWholeDayInWhichTheStepHasHeld) {
  const planning::EarlierPlan earlier = plan_before_step(server_cut_to(8));
  expect_check(earlier, server_cut_to(7), "go-on", "have held", 6);
  expect_check(earlier, server_cut_to(8), "hold", "No allocation has changed");
  expect_check(earlier, server_cut_to(7, {}, 12 * hour), "hold", "Wait for a whole day");
}

TEST(StepCheck, HoldsOrRollsBackWhenTheServiceSuffers) {
  const planning::EarlierPlan earlier = plan_before_step(server_cut_to(8));
  expect_check(earlier, server_cut_to(7, {.tokens_per_s = 44}), "hold", "Throughput is down by 56%");
  expect_check(earlier, server_cut_to(7, {.per_token_s = 0.03}), "roll-back", "time per token is up by 50%");
  expect_check(earlier, server_cut_to(7, {.per_token_s = unread}), "hold",
               "time per token has not been read");
  expect_check(earlier, server_cut_to(7, {.waiting = 3}), "roll-back", "Requests wait");
  expect_check(earlier, server_cut_to(2), "roll-back", "GPU: it was over 90% full");
}

TEST(StepCheck, RollsBackForAnHourADayAtFullLoad) {
  Frames frames = server_cut_to(7, {}, 2 * day);
  const planning::EarlierPlan earlier = plan_before_step(frames);
  for (Frame& frame : frames) {
    if (second_of(frame) % day != 5 * hour) continue;
    for (Gpu& gpu : frame.gpus) gpu.readings.busy_pct = 100;
  }
  expect_check(earlier, frames, "roll-back", "over 90% full for 60 minutes");
}

TEST(StepCheck, GoesBySingleGpusWhereThePlanDid) {
  std::vector<Script> gpus;
  gpus.reserve(8);
  for (int turn = 0; turn < 8; ++turn)
    gpus.emplace_back([=](int second) { return second / (3 * hour) % 8 == turn ? busy(50) : busy(0, 0); });
  Frames frames = record(step_at + day, gpus, 3 * hour);
  for (Frame& frame : frames) add_workload(frame, "notebook-0", {.gpus = second_of(frame) < step_at ? 8 : 7});
  expect_check(plan_before_step(frames), frames, "go-on", "Headroom has held", 6);
}

Frames replicas_changed(int before, double busy_before, int after, double busy_after) {
  Frames frames =
      record(step_at + day, copies(8, switches_at(step_at, busy(busy_before), busy(busy_after))), hour);
  for (Frame& frame : frames) add_replicas(frame, second_of(frame) < step_at ? before : after);
  return frames;
}

TEST(StepCheck, HoldsWhereGoingOnOrBackWouldHarm) {
  const Frames raised = replicas_changed(4, 98, 5, 98);
  expect_check(plan_before_step(raised), raised, "hold", "Raise it further");
  const Frames busier = replicas_changed(8, 30, 7, 78);
  expect_check(plan_before_step(busier), busier, "hold", "would be 91% of the next size");
}

}  // namespace
}  // namespace gpusol::made_up
