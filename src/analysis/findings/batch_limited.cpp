#include "analysis/findings/rules.hpp"

namespace gpusol::rules {
namespace {

std::string_view batch_option(std::string_view engine) {
  if (engine == "sglang") return "--max-running-requests";
  if (engine == "nim") return "NIM_MAX_BATCH_SIZE";
  return engine == "trtllm" ? "--max_batch_size" : "--max-num-seqs";
}

}  // namespace

Verdict batch_limited(const ServerInput& serving) {
  const auto& all = serving.load.all;
  const Reading queue_pct = all.mean(signal::QueueWithRoom);
  if (!queue_pct) return cannot_tell("the server does not give its KV cache's use and its queue");
  if (*queue_pct < serving.limits.queue_share_pct) return clear;

  const Reading max_running = all.signals[signal::Running].max();
  const Reading fullest = all.signals[signal::KvCache].max();
  // Below its limit on requests, a server is held by the prompt tokens that it takes in one step.
  const Reading limit =
      serving.server.settings.max_batch.times(serving.server.settings.data_parallel.value_or(1));
  const bool by_prompts =
      max_running && *max_running < 0.9 * limit.or_else(serving.ceiling.max_batch).value_or(0);
  std::string advice =
      fmt::format("Raise the batch limit ({}). Each request's tokens then come somewhat slower",
                  batch_option(serving.server.engine));
  if (const auto& [now, full] = std::tie(serving.ceiling.at_concurrency, serving.ceiling.at_full_cache);
      now && full) {
    advice += fmt::format(
        ", but the cache has room for {} requests, which would give about {} times the throughput",
        rounded(full->typical.batch),
        fixed(full->typical.output_tokens_per_s / now->typical.output_tokens_per_s, 1));
  }
  const bool is_sure_of_prompts = by_prompts && limit;
  if (by_prompts) {
    advice = is_sure_of_prompts ? "Raise the server's limit on the prompt tokens in one step, or add a "
                                  "replica. Its limit on requests is not reached"
                                : advice +
                                      ". If the server runs fewer requests than that limit, raise the limit "
                                      "on the prompt tokens in one step";
  }
  return Finding{.cause = is_sure_of_prompts ? "prompt-tokens" : "requests",
                 .summary = fmt::format("Requests waited for {} of the time, {} on average, while at most {} "
                                        "ran and the KV cache was at most {} full.",
                                        percent(queue_pct), rounded(all.mean(signal::Waiting)),
                                        rounded(max_running), percent(fullest)),
                 .advice = advice + '.',
                 .evidence = serving.evidence({{"queue_with_room_pct", queue_pct},
                                               {"most_running_requests", max_running},
                                               {"max_batch", limit}})};
}

}  // namespace gpusol::rules
