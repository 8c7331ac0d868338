#include "analysis/sizing/sizing.hpp"

#include <gmock/gmock.h>

#include "analysis/sizing/observed_load.hpp"
#include "support/made_up.hpp"
#include "support/models.hpp"
#include "support/scheduler.hpp"

namespace gpusol::made_up {
namespace {

CandidateGpu candidate(std::string_view name, Reading price = {}) {
  return {std::string{name}, *find_datasheet(name, {}), price};
}

SizingQuestion chat_question() {
  return {.model_name = "model",
          .model = {dense_shape},
          .tries_fp8 = false,
          .traffic = {.input_len = 1000, .output_len = 100},
          .requests_per_s = 100,
          .ttft_s = 0.3,
          .tpot_s = 0.03,
          .gpus = {candidate(h100)}};
}

TEST(Latency, IsThatOfASimulatedScheduler) {
  struct Case {
    std::string_view gpu;
    double input_len, output_len;
  };
  // Short and long prompts, prompts of several steps, and a cache that holds only a few requests.
  for (const auto [gpu, input_len, output_len] :
       {Case{h100, 200, 100}, Case{h100, 1000, 200}, Case{h100, 4000, 50}, Case{h100, 20'000, 50},
        Case{"NVIDIA L4", 1000, 50}, Case{"NVIDIA L4", 8000, 50}}) {
    const Traffic traffic{.input_len = input_len, .output_len = output_len};
    const LatencyModel model{
        {.model = {dense_shape}, .gpu = *find_datasheet(gpu, {})}, traffic, typical_level};
    const double most =
        model.busiest([](const OperatingPoint& point) { return point.ttft_s < 1e6; }).requests_per_s;
    for (const double load : {0.2, 0.5, 0.8}) {
      const OperatingPoint point =
          model.busiest([&](const OperatingPoint& other) { return other.requests_per_s <= load * most; });
      const SimulatedLatency truth = simulate_scheduler(model, traffic, point.requests_per_s, 3000);
      SCOPED_TRACE(fmt::format("{}, {} in and {} out, at {} of the most", gpu, input_len, output_len, load));
      EXPECT_NEAR(point.ttft_s / truth.ttft_s, 1, 0.2);
      EXPECT_NEAR(point.tpot_s / truth.tpot_s, 1, 0.2);
    }
  }
}

TEST(Latency, OfAPromptDoesNotGainFromDataParallelAttention) {
  const Traffic traffic{.input_len = 8000, .output_len = 100};
  Deployment replica{.model = {dense_shape}, .gpu = *find_datasheet(h100, {})};
  const double alone_s = LatencyModel{replica, traffic, typical_level}.at_batch(0).ttft_s;
  replica.gpus = 8;
  replica.parallel = Parallel::DataAndExperts;
  EXPECT_GE((LatencyModel{replica, traffic, typical_level}.at_batch(0).ttft_s), alone_s);
}

TEST(Sizing, KeepsTheLimitsInASimulationWithItsHeadroomAndNotWithHalfTheReplicas) {
  const SizingQuestion question = chat_question();
  const SizedDeployment found = size_deployments(question).value().deployments.at(0);
  const LatencyModel model{
      {.model = question.model, .gpu = question.gpus[0].sheet, .gpus = found.gpus_per_replica},
      question.traffic,
      typical_level};
  const auto worst_share = [&](double rate) {
    const SimulatedLatency truth = simulate_scheduler(model, question.traffic, rate, 3000);
    return std::max(truth.ttft_s / *question.ttft_s, truth.tpot_s / *question.tpot_s);
  };
  EXPECT_GE(found.requests_per_s, 120);
  EXPECT_LT(worst_share(120 / found.replicas), 1.05);
  EXPECT_GT(worst_share(200 / found.replicas), 1);
  EXPECT_LE(*found.fast_replicas, found.replicas);
  EXPECT_GT(*found.slow_replicas, found.replicas);
}

TEST(Sizing, PutsTheCheapestFirstAndPricesItsTokens) {
  SizingQuestion question = chat_question();
  question.gpus = {candidate("NVIDIA B200"), candidate("NVIDIA H200", 100), candidate(h100, 2)};
  const Sizing sizing = size_deployments(question).value();
  EXPECT_THAT(sizing.deployments, testing::ElementsAre(testing::Field(&SizedDeployment::gpu, h100),
                                                       testing::Field(&SizedDeployment::gpu, "NVIDIA H200"),
                                                       testing::Field(&SizedDeployment::gpu, "NVIDIA B200")));
  // An hour has 36 million generated tokens.
  EXPECT_DOUBLE_EQ(*sizing.deployments[0].cost_per_million_tokens, 2 * sizing.deployments[0].gpus() / 36);
  EXPECT_FALSE(sizing.deployments[2].cost_per_million_tokens);
}

TEST(Sizing, SaysWhyAGpuCannotDoIt) {
  const auto cause_with = [](const auto& change) {
    SizingQuestion question = chat_question();
    change(question);
    return size_deployments(question).value().ruled_out.at(0).cause;
  };
  EXPECT_EQ(cause_with([](SizingQuestion& q) { q.tpot_s = 0.001; }), "tpot");
  EXPECT_EQ(cause_with([](SizingQuestion& q) { q.ttft_s = 0.001; }), "ttft");
  EXPECT_EQ(cause_with([](SizingQuestion& q) { q.gpus_per_replica = 3; }), "heads");
  EXPECT_EQ(cause_with([](SizingQuestion& q) { q.model.shape.mlp_width *= 1000; }), "memory");
}

TEST(Sizing, TakesTheLoadOfReplicasTogetherAndTheirSpeed) {
  const Traffic traffic{.input_len = 1000, .output_len = 500, .concurrency = 16};
  const double half_speed = ceiling_of({.model = {dense_shape}, .gpu = *find_datasheet(h100, {})}, traffic)
                                .value()
                                .typical.output_tokens_per_s /
                            2;
  RunSeries series{Thresholds{}};
  for (Frame& frame : record(60, copies(2, always()))) {
    for (const Gpu& gpu : frame.gpus) {
      frame.servers.push_back({.id = gpu.id,
                               .engine = "vllm",
                               .gpus = {gpu.id},
                               .settings = {.model = Model{dense_shape}},
                               .readings = {.output_tokens_per_s = half_speed,
                                            .running_requests = 16,
                                            .input_len = 1000,
                                            .output_len = 500}});
    }
    series.add(frame);
  }
  const ObservedLoad load = observed_load(series).value();
  EXPECT_NEAR(*load.requests_per_s, 2 * half_speed / 500, 1e-6);
  EXPECT_NEAR(*load.speed, 0.5, 1e-6);

  SizingQuestion question = chat_question();
  const double usual_gpus = size_deployments(question).value().deployments.at(0).gpus();
  question.observed_speed = load.speed;
  EXPECT_GE(size_deployments(question).value().deployments.at(0).gpus(), 2 * usual_gpus);
}

}  // namespace
}  // namespace gpusol::made_up
