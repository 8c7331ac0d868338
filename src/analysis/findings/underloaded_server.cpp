#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict underloaded_server(const ServerInput& serving) {
  const auto& all = serving.load.all;
  const Reading queue_pct = all.mean(signal::Queue);
  if (!queue_pct) return cannot_tell("the server does not give its queue");
  if (*queue_pct >= serving.limits.queue_share_pct / 4) return clear;

  Finding finding{.advice =
                      "More traffic would be nearly free. Send it more, run fewer replicas, or move it to a "
                      "smaller GPU."};
  const Reading cache_pct = all.mean(signal::KvCache);
  const auto& [now, full] = std::tie(serving.ceiling.at_concurrency, serving.ceiling.at_full_batch);
  Reading headroom;
  if (serving.load.active.empty()) {
    if (!all.mean(signal::Running) && !all.mean(signal::OutputRate))
      return cannot_tell("the server does not give its load");
    finding.summary = "The server had no requests.";
  } else if (now && full) {
    // Both from the same method, so that an engine's inefficiency does not pass for room.
    const double active_share = serving.load.active.covered / all.covered;
    headroom = full->typical.output_tokens_per_s / (now->typical.output_tokens_per_s * active_share);
    if (*headroom * serving.limits.underloaded_pct < 100 ||
        cache_pct.value_or(0) > serving.limits.kv_full_pct / 2)
      return clear;
    finding.summary = fmt::format(
        "It ran {} requests at once, with room for {} and no queue. Fully loaded, it would give about {} "
        "times the throughput.",
        rounded(serving.ceiling.concurrency), rounded(full->typical.batch), rounded(headroom));
  } else {
    if (!cache_pct) return cannot_tell("the server has no ceiling, and does not give its KV cache's use");
    if (*cache_pct > serving.limits.underloaded_pct / 4) return clear;
    finding.sure = false;
    finding.summary = fmt::format("It ran {} requests at once, with no queue and the KV cache {} full.",
                                  rounded(serving.ceiling.concurrency), percent(cache_pct));
  }
  finding.evidence = serving.evidence({{"headroom", headroom}});
  return finding;
}

}  // namespace gpusol::rules
