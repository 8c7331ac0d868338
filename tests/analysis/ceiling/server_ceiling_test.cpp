#include "analysis/ceiling/server_ceiling.hpp"

#include <gtest/gtest.h>

#include "support/made_up.hpp"
#include "support/models.hpp"

namespace gpusol::made_up {
namespace {

/// The share of the memory bandwidth that is used when each replica serves eight requests.
double mbu_pct_of(double replicas, int gpus_seen, bool shares_experts = false) {
  Frames frames = record(20, copies(gpus_seen, always()));
  RunSeries series{Thresholds{}};
  for (Frame& frame : frames) {
    frame.servers.push_back({.id = "s",
                             .engine = "sglang",
                             .gpus = ids_of_gpus(frame, 0, gpus_seen),
                             .settings = {.model = Model{shape_with_experts(2048)},
                                          .tensor_parallel = 1,
                                          .data_parallel = replicas,
                                          .dp_attention = shares_experts},
                             .readings = {.output_tokens_per_s = 500 * replicas,
                                          .prompt_tokens_per_s = 1000 * replicas,
                                          .running_requests = 8 * replicas,
                                          .input_len = 1000,
                                          .output_len = 500}});
    series.add(frame);
  }
  const ServerCeiling ceiling = ceilings_of(series, false).at(0);
  EXPECT_EQ(ceiling.problem, "");
  return *ceiling.mbu_pct;
}

TEST(ServerCeiling, TakesTheGpusOfAReplicaFromTheSettings) {
  EXPECT_NEAR(mbu_pct_of(1, 2), mbu_pct_of(1, 1), 1e-6);
  EXPECT_NEAR(mbu_pct_of(4, 4), mbu_pct_of(1, 1), 1e-6);
}

TEST(ServerCeiling, CountsExpertsThatReplicasShareOnce) {
  EXPECT_LT(mbu_pct_of(4, 4, true), 0.9 * mbu_pct_of(1, 1));
}

ServerCeiling ceiling_in_role(EngineRole role) {
  Thresholds limits;
  limits.prices = 3.6;
  RunSeries series{limits};
  for (Frame& frame : record(20, {always()})) {
    frame.servers.push_back({.id = "s",
                             .engine = "sglang",
                             .gpus = ids_of_gpus(frame, 0, 1),
                             .settings = {.model = Model{dense_shape}, .role = role},
                             .readings = {.output_tokens_per_s = 1000,
                                          .prompt_tokens_per_s = 20'000,
                                          .running_requests = 32,
                                          .input_len = 2000,
                                          .output_len = 100}});
    series.add(frame);
  }
  return ceilings_of(series, false).at(0);
}

TEST(ServerCeiling, CountsOnlyTheWorkOfAnEnginesRole) {
  const double flops_pct = 100 * 2 * 32 * dense_layer_weights / 989.5e12;  // Of a token, without attention.
  const ServerCeiling prefill = ceiling_in_role(EngineRole::Prefill);
  EXPECT_NEAR(*ceiling_in_role(EngineRole::Both).mfu_pct, 21'000 * flops_pct, 2);
  EXPECT_NEAR(*ceiling_in_role(EngineRole::Decode).mfu_pct, 1000 * flops_pct, 0.3);
  EXPECT_NEAR(*prefill.mfu_pct, 20'000 * flops_pct, 2);
  EXPECT_NEAR(*prefill.attainable_prompt_tokens_per_s, 80 / flops_pct, 4000);
  EXPECT_FALSE(prefill.at_concurrency);
}

TEST(ServerCeiling, PricesItsTokens) {
  // An hour for 3.60 gives 3.6 million tokens.
  EXPECT_NEAR(*ceiling_in_role(EngineRole::Both).cost_per_million_tokens, 1, 1e-9);
}

}  // namespace
}  // namespace gpusol::made_up
