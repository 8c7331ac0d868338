#include "analysis/plan/period_load.hpp"

#include <ranges>

#include "analysis/ceiling/server_ceiling.hpp"
#include "model/catalogue.hpp"

namespace gpusol::planning {
namespace {

// Every published result reaches this much of the typical rate at full batch.
constexpr double safe_share_of_typical = 0.6;

Reading full_rate_of(const Frame& period, const Server& server, const Thresholds& limits) {
  if (server.typical_tokens_per_s || !server.settings.model) return server.typical_tokens_per_s;
  ServerSeries series;
  series.add(period, server, limits, 16);
  const auto full = ceiling_of(series, series.whole, limits).at_full_batch;
  return full ? Reading{full->typical.output_tokens_per_s} : Reading{};
}

}  // namespace

Reading server_share(const Frame& period, const Server& server, const Thresholds& limits) {
  const Reading full = full_rate_of(period, server, limits);
  return full.value_or(0) > 0 ? server.readings.output_tokens_per_s.times(1 / (safe_share_of_typical * *full))
                              : Reading{};
}

double down_share(const Frame& period, const Gpu& gpu) {
  const SubjectRollups* rollups = find_rollups(period, Subject::Gpu, gpu.id);
  if (rollups != nullptr) return 1 - (rollups->columns[gpu_metrics.size()].mean().value_or(100) / 100);
  return gpu.state == GpuState::Ok ? 0 : 1;
}

// The cache alone says too little: a server with short requests is full long before its cache is.
GpuLoad load_of(const Frame& period, const Gpu& gpu, std::span<const Reading> server_shares) {
  const GpuReadings& r = gpu.readings;
  GpuLoad load{r.sm_active_pct.or_else(r.busy_pct).times(0.01),
               r.sm_active_pct ? Basis::SmActive : Basis::Busy};
  Reading by_servers = 0.0;
  Reading cache;
  bool has_server = false;
  bool has_requests = false;
  for (const auto [server, share] : std::views::zip(period.servers, server_shares)) {
    if (!std::ranges::contains(server.gpus, gpu.id)) continue;
    has_server = true;
    has_requests = has_requests || server.readings.output_tokens_per_s.value_or(0) > 0;
    by_servers = by_servers + share;
    cache = larger(cache, server.readings.kv_cache_pct.times(0.01));
  }
  if (has_server && by_servers) load = {std::min(1.0, *by_servers), Basis::Server};
  load.has_requests = has_requests;
  load.is_cache_led = load.basis != Basis::Server && cache.value_or(0) > load.share.value_or(1);
  if (load.share) load.share = larger(load.share, cache);
  return load;
}

}  // namespace gpusol::planning
