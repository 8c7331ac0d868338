#include "analysis/series/server_series.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

std::string common_gpu_name(const Frame& frame, const Server& server) {
  std::string name;
  for (const Gpu& gpu : frame.gpus) {
    if (!std::ranges::contains(server.gpus, gpu.id)) continue;
    if (!gpu.slices.empty() || (!name.empty() && name != gpu.name)) return {};
    name = gpu.name;
  }
  return name;
}

}  // namespace

void ServerSeries::add(const Frame& frame, const Server& latest, const Thresholds& limits,
                       std::size_t max_cells) {
  const ServerReadings& r = latest.readings;
  last_seen = frame.time;
  // One that has stopped answering is still the server whose load was seen.
  if (latest.problem.empty() || whole.all.empty()) {
    node = frame.node;
    server = latest;
    gpu_name = common_gpu_name(frame, latest);
  }
  if (!latest.problem.empty() || frame.interval <= 0s) return;

  Sample<signal::ServingCount> sample{frame.time, frame.interval};
  sample.set(signal::OutputRate, r.output_tokens_per_s);
  sample.set(signal::PromptRate, r.prompt_tokens_per_s);
  sample.set(signal::Running, r.running_requests);
  sample.set(signal::Waiting, r.waiting_requests);
  sample.set(signal::KvCache, r.kv_cache_pct);
  sample.set(signal::FirstToken, r.time_to_first_token_s);
  sample.set(signal::PerToken, r.time_per_token_s);
  sample.set(signal::Preemptions, r.preemptions_per_s);
  sample.set(signal::PrefixHits, r.prefix_hit_pct);
  sample.set(signal::InputLen, r.input_len);
  sample.set(signal::OutputLen, r.output_len);
  const bool has_queue = r.waiting_requests.value_or(0) >= 1;
  if (r.waiting_requests) sample.set(signal::Queue, flag(has_queue));
  if (r.waiting_requests && r.kv_cache_pct) {
    const bool is_short = r.preemptions_per_s.value_or(0) > 0 || r.paused_requests.value_or(0) > 0 ||
                          (has_queue && *r.kv_cache_pct >= limits.kv_full_pct);
    sample.set(signal::CacheShort, flag(is_short));
    sample.set(signal::QueueWithRoom, flag(has_queue && !is_short));
  }

  downsampled.add(sample, max_cells);
  while (!recent_.empty() && frame.time - recent_.front().all.span.from > 1min) recent_.pop_front();
  if (recent_.empty() || recent_.back().all.covered >= 5s) recent_.emplace_back();
  for (ServerLoad* load : {&whole, &recent_.back()}) {
    load->all.add(sample);
    if (r.running_requests.value_or(0) > 0 || r.output_tokens_per_s.value_or(0) > 0) load->active.add(sample);
  }
}

ServerLoad ServerSeries::recent() const {
  ServerLoad sum;
  for (const ServerLoad& moment : recent_) {
    if (last_seen - moment.all.span.to > 1min) continue;
    sum.all.add(moment.all);
    sum.active.add(moment.active);
  }
  return sum;
}

}  // namespace gpusol
