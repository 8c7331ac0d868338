#include "support/findings.hpp"
#include "support/models.hpp"

namespace gpusol::made_up {
namespace {

TEST(Report, PricesAFindingAgainstWhatIsAttainable) {
  const Report report =
      report_on(record(1800, {always(stalling), always(stalling), always()}, 10), {.price = 4});
  const Finding slow = finding_of(report.diagnosis, "latency-bound");
  EXPECT_EQ(slow.gpus, (Names{"GPU-n1-0", "GPU-n1-1"}));
  EXPECT_EQ(second_at(slow.span.from), 0);
  EXPECT_EQ(second_at(slow.span.to), 1800);
  EXPECT_NEAR(figure_of(slow.evidence, "compute_sol_pct"), 15, 1e-6);
  // Memory is at 30 of the 60 that is attainable, so half of one GPU-hour is lost, and not 85% of it.
  EXPECT_NEAR(*slow.lost_s, 0.5 * hour, 1e-3);
  EXPECT_NEAR(*report.cost_of(slow.lost_s), 2, 1e-6);
  EXPECT_EQ(finding_of(report.diagnosis, "compute-bound").lost_s, 0.0);
  EXPECT_NEAR(report.lost_s(), 0.5 * hour, 1e-3);
  EXPECT_NEAR(report.gpu_s, 3 * 1800, 1e-3);
  EXPECT_NEAR(*report.energy_j, 3 * 500 * 1800, 1);
}

TEST(Report, GivesAJobsMfuFromItsModel) {
  const Frames frames =
      with_progress({.steps = 1, .step_time_s = 1, .tokens_per_s = 12'000}, record(30, copies(2, always())));
  const double weight_flops = 6 * ((32 * dense_layer_weights) + dense_head_weights);
  const double attention_flops = 12.0 * 32 * 4096 * 4096;
  const double pct_per_flop = 100 * 12'000 / (2 * 989e12);

  const JobFigures whole = *report_on(frames, {.model = dense_shape, .sequence_length = 4096}).job;
  EXPECT_NEAR(*whole.mfu_pct, (weight_flops + attention_flops) * pct_per_flop, 0.03);
  EXPECT_FALSE(whole.mfu_lower_bound);

  const JobFigures without_length = *report_on(frames, {.model = dense_shape}).job;
  EXPECT_NEAR(*without_length.mfu_pct, weight_flops * pct_per_flop, 0.03);
  EXPECT_TRUE(without_length.mfu_lower_bound);

  EXPECT_EQ(report_on(frames).job->mfu_pct, unread);
}

}  // namespace
}  // namespace gpusol::made_up
