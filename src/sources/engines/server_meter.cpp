#include "sources/engines/server_meter.hpp"

#include <ranges>

#include "model/catalogue.hpp"
#include "model/rate.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;
using T = ServerTotals;

// A decode step takes up to a tenth of this.
constexpr Seconds shortest_window = 500ms;
constexpr Seconds latency_window = 10s, ending_window = 30s, length_window = 60s;
constexpr std::size_t max_samples = 1000;

Reading quotient(Reading sum, Reading count) {
  if (!sum || !count) return sum + count;
  return *count > 0 ? sum.times(1 / *count) : Missing::NoRequests;
}

}  // namespace

// The latest that is about that old, or else the oldest.
const ServerMeter::Sample& ServerMeter::sample_before(Seconds span) const {
  const Seconds latest = samples_.back().time - (std::max(span, interval_) * 0.9);
  const auto found =
      std::ranges::find_last_if(samples_, [&](const Sample& sample) { return sample.time <= latest; });
  return found.empty() ? samples_.front() : found.front();
}

ServerReadings ServerMeter::update(Seconds time, const ServerTotals& now) {
  const auto has_fallen = [&](Reading T::* field) {
    return growth(samples_.back().totals.*field, now.*field) == Missing::CounterReset;
  };
  was_reset_ =
      !samples_.empty() &&
      std::ranges::any_of(std::array{&T::prompt_tokens, &T::output_tokens, &T::ended_requests}, has_fallen);
  if (was_reset_) samples_.clear();
  samples_.emplace_back(time, now);
  while (samples_.size() > max_samples ||
         (samples_.size() > 2 && time - samples_[1].time > std::max(length_window, interval_)))
    samples_.pop_front();

  const auto grown = [&](Reading T::* field, Seconds window) -> Reading {
    const Sample& before = sample_before(window);
    if (now.*field && time - before.time < shortest_window)
      return was_reset_ ? Missing::CounterReset : Missing::WarmingUp;
    return growth(before.totals.*field, now.*field);
  };
  const auto rate = [&](Reading T::* field, Seconds window) {
    return grown(field, window).times(1 / (time - sample_before(window).time).count());
  };
  const auto mean = [&](Reading T::* sum, Reading T::* count, Seconds window) {
    return quotient(grown(sum, window), grown(count, window));
  };
  // Lengths change slowly, so those since the server's start stand in for a minute in which no request ended.
  const auto length = [&](Reading T::* tokens) -> Reading {
    const Reading lifelong = quotient(now.*tokens, now.ended_requests);
    if (!now.ended_include_running) return mean(tokens, &T::ended_requests, length_window).or_else(lifelong);
    return now.ended_requests.value_or(0) >= 10 * now.running.value_or(0) ? lifelong : Missing::WarmingUp;
  };

  const auto tail = [&](Buckets T::* buckets, double share) -> Reading {
    const Sample& before = sample_before(length_window);
    if (!(now.*buckets).empty() && time - before.time < shortest_window)
      return was_reset_ ? Missing::CounterReset : Missing::WarmingUp;
    return quantile_between(before.totals.*buckets, now.*buckets, share);
  };

  const Seconds token_window = now.counts_each_step ? 1s : ending_window;
  ServerReadings readings{.output_tokens_per_s = rate(&T::output_tokens, token_window),
                          .prompt_tokens_per_s = rate(&T::prompt_tokens, token_window),
                          .requests_per_s = rate(&T::ended_requests, token_window),
                          .running_requests = now.running,
                          .waiting_requests = now.waiting,
                          .paused_requests = now.paused,
                          .kv_cache_pct = now.kv_share.times(100),
                          .prefix_hit_pct = mean(&T::cache_hits, &T::cache_queries, length_window).times(100),
                          .preemptions_per_s = rate(&T::preemptions, 1s),
                          .time_to_first_token_s = mean(&T::first_token_s, &T::first_tokens, latency_window),
                          .time_per_token_s = mean(&T::later_token_s, &T::later_tokens, latency_window),
                          .input_len = length(&T::ended_prompt_tokens),
                          .output_len = length(&T::ended_output_tokens),
                          .time_to_first_token_p95_s = tail(&T::first_token_buckets, 0.95),
                          .time_to_first_token_p99_s = tail(&T::first_token_buckets, 0.99),
                          .time_per_token_p95_s = tail(&T::later_token_buckets, 0.95),
                          .time_per_token_p99_s = tail(&T::later_token_buckets, 0.99)};
  for (const auto& metric : server_metrics)
    readings.*metric.field = plausible(readings.*metric.field, metric.unit);
  return readings;
}

void add_settings(const ServerTotals& totals, ServerSettings& settings) {
  settings.kv_capacity_tokens = totals.kv_capacity_tokens.or_else(settings.kv_capacity_tokens);
  if (totals.kv) settings.kv = totals.kv;
  if (totals.engine == "vllm") settings.data_parallel = settings.data_parallel.or_else(totals.engines);
  settings.speculative = settings.speculative || totals.drafts.value_or(0) > 0;
  if (totals.role != EngineRole::Both) settings.role = totals.role;
  if (totals.engine != "trtllm") return;
  // Its YAML file can replace what its command line says, and the metrics show the result.
  settings.max_batch = totals.max_batch.or_else(settings.max_batch);
  settings.pipeline_parallel = totals.pipeline_parallel.or_else(settings.pipeline_parallel);
  const Reading gpus =
      totals.tensor_parallel.or_else(settings.tensor_parallel.times(settings.data_parallel.value_or(1)));
  settings.data_parallel = totals.attention_ranks.or_else(settings.data_parallel);
  settings.tensor_parallel = gpus.times(1 / settings.data_parallel.value_or(1));
  if (settings.tensor_parallel.value_or(1) < 1) settings.tensor_parallel = 1.0;
}

}  // namespace gpusol
