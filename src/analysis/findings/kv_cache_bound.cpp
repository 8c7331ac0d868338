#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict kv_cache_bound(const ServerInput& serving) {
  const auto& all = serving.load.all;
  const Reading short_pct = all.mean(signal::CacheShort);
  const double preemptions = all.total(signal::Preemptions);
  // A preemption shows in one sample, and costs its request all the work so far.
  const bool preempts = preemptions >= std::max(2.5, all.covered.count() / 60);
  if (!short_pct && !preempts)
    return cannot_tell("the server does not give its KV cache's use and its queue");
  if (!preempts && *short_pct < serving.limits.queue_share_pct) return clear;

  const ServerSettings& settings = serving.server.settings;
  const bool cache_is_small = type_of(settings.kv.value_or(settings.model.value_or(Model{}).kv)).bytes <= 1;
  return Finding{
      .summary =
          fmt::format("The KV cache was the limit, at up to {} full, with {} requests waiting on average{}.",
                      percent(all.signals[signal::KvCache].max()), rounded(all.mean(signal::Waiting)),
                      preemptions >= 0.5 ? fmt::format(" and {} preempted", fixed(preemptions, 0)) : ""),
      .advice = fmt::format(
          "Give the cache more room: {}a larger share of the memory, quantized weights, or more GPUs. "
          "A higher batch limit will not help.",
          cache_is_small ? "" : "an FP8 KV cache, "),
      .evidence = serving.evidence({{"cache_short_pct", short_pct},
                                    {"preemptions", all.mean(signal::Preemptions).times(0) + preemptions}})};
}

}  // namespace gpusol::rules
