#include "analysis/ceiling/estimate.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/made_up.hpp"
#include "support/models.hpp"

namespace gpusol::made_up {
namespace {

constexpr Traffic chat{.input_len = 1000, .output_len = 500};

Deployment deployment_on(std::string_view gpu, const ModelShape& shape = dense_shape, double gpus = 1) {
  return {.model = {shape}, .gpu = *find_datasheet(gpu, {}), .gpus = gpus};
}

LevelEstimate attainable(const Deployment& deployment, const Traffic& traffic) {
  return ceiling_of(deployment, traffic).value().attainable;
}

TEST(Ceiling, CountsADenseModelsWeights) {
  EXPECT_EQ(count_weights(dense_shape).total(), (32 * dense_layer_weights) + (2 * dense_head_weights));
}

TEST(Ceiling, OfOneRequestIsBoundByReadingTheWeights) {
  const Ceiling ceiling =
      ceiling_of(deployment_on(h100), {.input_len = 1, .output_len = 100, .concurrency = 1}).value();
  const LevelEstimate& best = ceiling.attainable;
  // A step reads two bytes a weight at 90% of 3,350 GB/s, and spends 20 µs on each layer's launches.
  const double step_s =
      (2 * ((32 * dense_layer_weights) + dense_head_weights) / (0.9 * 3350e9)) + (32 * 20e-6);
  EXPECT_NEAR(best.output_tokens_per_s, 1 / step_s, 0.005 / step_s);
  EXPECT_EQ(best.batch, 1);
  EXPECT_EQ(best.bound, "memory");
  EXPECT_LT(best.compute_sol_pct, 1);
  EXPECT_GT(best.memory_sol_pct, 75);
  EXPECT_LT(best.memory_sol_pct, 90);
  EXPECT_LT(ceiling.typical.output_tokens_per_s, best.output_tokens_per_s);
}

TEST(Ceiling, HasStepsThatAddUp) {
  const LevelEstimate best = attainable(deployment_on(h100, dense_shape, 2), chat);
  double shares = 0;
  for (const Step& step : best.steps) shares += step.share;
  EXPECT_NEAR(shares, 1, 1e-9);
  EXPECT_EQ(best.steps.at(0).terms[0].bytes, 2 * 32 * dense_layer_weights);
  EXPECT_EQ(best.steps.at(0).all_reduces, 2 * 32);
}

TEST(Ceiling, KeepsWithinThePeaksAndGainsFromMoreRequestsForAnyDeployment) {
  const std::array shapes{dense_shape, shape_with_experts(1024), shape_with_window(512)};
  const std::array gpus{"NVIDIA A100-SXM4-80GB", "NVIDIA H200", "AMD Instinct MI300X", "NVIDIA B200"};
  std::mt19937 random{6};
  for (int round = 0; round < 60; ++round) {
    const char* gpu = gpus.at(random() % gpus.size());
    Deployment deployment = deployment_on(gpu, shapes.at(round % shapes.size()));
    deployment.gpus = std::array{1, 2, 8}.at(random() % 3);
    deployment.parallel = random() % 2 == 0 ? Parallel::Tensor : Parallel::DataAndExperts;
    deployment.model.weights = std::array{Storage::Bf16, Storage::Fp8, Storage::Int4}.at(random() % 3);
    Traffic traffic{.input_len = static_cast<double>(1 + (random() % 9000)),
                    .output_len = static_cast<double>(1 + (random() % 3000)),
                    .concurrency = 3};
    SCOPED_TRACE(fmt::format("round {}: {} × {}, {} tokens in and {} out", round, deployment.gpus, gpu,
                             traffic.input_len, traffic.output_len));
    const LevelEstimate few = attainable(deployment, traffic);
    traffic.concurrency = 40;
    const auto [many, typical] = ceiling_of(deployment, traffic).value();
    EXPECT_GT(many.output_tokens_per_s, few.output_tokens_per_s);
    EXPECT_GT(many.output_tokens_per_s, typical.output_tokens_per_s);
    EXPECT_GT(many.compute_sol_pct, 0);
    EXPECT_LE(many.compute_sol_pct, 80);
    EXPECT_GT(many.memory_sol_pct, 0);
    EXPECT_LE(many.memory_sol_pct, 90);
  }
}

TEST(Ceiling, FitsMoreLongRequestsWithASlidingWindow) {
  const Traffic long_prompts{.input_len = 32'000, .output_len = 100};
  const double batch = attainable(deployment_on(h100), long_prompts).batch;
  // A request's cache takes 128 KiB a position, and the weights leave 57 of the usable 72 GiB.
  EXPECT_NEAR(batch, 57.0 * 1024 * 1024 / (128 * 32'050), 1);
  EXPECT_GE(attainable(deployment_on(h100, shape_with_window(4000)), long_prompts).batch, 8 * batch);
}

TEST(ServingEstimate, PromisesWhatEachChangeWouldGive) {
  const Deployment now = deployment_on(h100);
  const Traffic sixteen{.input_len = 1000, .output_len = 500, .concurrency = 16};
  const std::vector<WhatIf> what_ifs =
      estimate_serving("model", std::string{h100}, now, sixteen).value().what_ifs;
  std::set<std::string> ids;
  for (const WhatIf& what_if : what_ifs) {
    Deployment changed = now;
    if (what_if.id == "weights") changed.model.weights = Storage::Fp8;
    if (what_if.id == "kv") changed.model.kv = Storage::Fp8;
    if (what_if.id == "gpus") changed.gpus = 2;
    if (what_if.id == "replicas") changed.replicas = 2;
    if (what_if.id == "gpu") changed = deployment_on("NVIDIA " + what_if.change);
    const LevelEstimate after = attainable(changed, what_if.id == "concurrency" ? chat : sixteen);
    EXPECT_DOUBLE_EQ(what_if.output_tokens_per_s, after.output_tokens_per_s) << what_if.change;
    EXPECT_DOUBLE_EQ(what_if.tokens_per_s_per_gpu * changed.gpus * changed.replicas,
                     after.output_tokens_per_s);
    EXPECT_DOUBLE_EQ(what_if.time_per_token_s, after.step_s);
    ids.emplace(what_if.id);
  }
  EXPECT_EQ(Names(ids.begin(), ids.end()),
            (Names{"concurrency", "gpu", "gpus", "kv", "replicas", "weights"}));
  EXPECT_EQ(what_ifs.at(0).id, "concurrency");
}

TEST(ServingEstimate, ShowsThatASecondReplicaDoublesAFullServer) {
  const auto what_ifs =
      estimate_serving("model", std::string{h100}, deployment_on(h100, dense_shape, 4), chat)
          .value()
          .what_ifs;
  const auto gain_of = [&](std::string_view id) {
    return std::ranges::find(what_ifs, id, &WhatIf::id)->gain_pct;
  };
  EXPECT_NEAR(gain_of("replicas"), 100, 1e-6);
  EXPECT_LT(gain_of("gpus"), 100);
}

TEST(Ceiling, PaysForTheNetworkBetweenMachines) {
  Deployment deployment = deployment_on(h100, dense_shape, 16);
  const Step apart = StepModel{deployment, chat}.step(100, 0);
  // Of 100 tokens in 16 bits, a GPU sends 2 × 7/8 round its machine, and 2 × 1/2 of its eighth to the other.
  const double bytes = 100 * 2 * 4096.0;
  EXPECT_NEAR(apart.link_s, 64 * ((1.75 * bytes / 450e9) + (bytes / 8 / 50e9)), 1e-9);
  deployment.cluster.machine_gpus = 16;
  const Step together = StepModel{deployment, chat}.step(100, 0);
  EXPECT_NEAR(together.link_s, 64 * 1.875 * bytes / 450e9, 1e-9);
  EXPECT_GT(apart.link_s_at(attainable_level), 2 * together.link_s_at(attainable_level));
}

TEST(Ceiling, ReadsOnlyTheStateAndTheSelectedPositions) {
  ModelShape shape = dense_shape;
  shape.groups.add({.kind = LayerKind::LinearAttention, .count = 30, .state_bytes = 1e6});
  shape.groups.add(
      {.kind = LayerKind::SparseAttention, .count = 2, .kv_heads = 1, .kv_values = 500, .selected = 2000});
  const Deployment deployment = deployment_on(h100, shape);
  const Traffic traffic{.input_len = 99'950, .output_len = 100};
  EXPECT_DOUBLE_EQ(footprint_of(deployment, traffic).request_bytes, 30e6 + (2 * 1000 * 100'000.0));
  const Step step = StepModel{deployment, traffic}.step(10, 0);
  EXPECT_DOUBLE_EQ(step.terms[3].bytes, 10 * 2 * 1000 * 2000.0);
  EXPECT_DOUBLE_EQ(step.terms[5].bytes, 10 * 2 * 30e6);
}

TEST(ServingEstimate, SaysWhatWouldMakeAModelFit) {
  ModelShape deep = dense_shape;
  deep.layers = 320;
  const auto estimate = estimate_serving("model", std::string{h100}, deployment_on(h100, deep), chat);
  EXPECT_THAT(estimate.error_or(""), testing::HasSubstr("It would with --gpus 2 or --weights fp8"));
}

TEST(TrainingEstimate, FollowsThePalmFormula) {
  const TrainingEstimate estimate{
      .deployment = deployment_on(h100, dense_shape, 8), .sequence_length = 8192, .tokens_per_s = 50'000};
  const double flops = (6 * ((32 * dense_layer_weights) + dense_head_weights)) + (12.0 * 32 * 4096 * 8192);
  EXPECT_NEAR(estimate.mfu_pct(), 100 * 50'000 * flops / (8 * 989e12), 0.03);
}

}  // namespace
}  // namespace gpusol::made_up
