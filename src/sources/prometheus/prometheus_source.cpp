#include "sources/prometheus/prometheus_source.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "model/figures.hpp"
#include "model/sol.hpp"
#include "os/heap.hpp"
#include "os/machine.hpp"
#include "os/stop.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;
using namespace prometheus;

// A request is for a day, unless that would be more points than this. The first is short, so that
// a refusal comes soon, and since an engine may not list its GPUs.
constexpr std::size_t max_points = 1'000'000, max_steps = 288, first_steps = 12;

// The last scrapes of a step take this long to arrive.
constexpr auto ingest_delay = 45s;

// This counts chunks. An engine that is down is not asked for all the rest.
constexpr int max_failures = 3;

// gpusol's own SOL is the mean of a maximum, which the means of the pipes do not give.
void complete(Frame& frame, bool needs_little) {
  std::vector<std::pair<Reading, Reading>> given;
  given.reserve(frame.gpus.size());
  for (const Gpu& gpu : frame.gpus)
    given.emplace_back(gpu.readings.compute_sol_pct, gpu.readings.memory_sol_pct);
  if (needs_little && std::ranges::all_of(frame.gpus, [](const Gpu& gpu) { return gpu.slices.empty(); })) {
    for (Gpu& gpu : frame.gpus) derive(gpu.readings, gpu.name);
  } else {
    derive(frame);
  }
  for (auto own = given.begin(); Gpu& gpu : frame.gpus) {
    gpu.readings.compute_sol_pct = own->first.or_else(gpu.readings.compute_sol_pct);
    gpu.readings.memory_sol_pct = own++->second.or_else(gpu.readings.memory_sol_pct);
  }
}

}  // namespace

Result<std::unique_ptr<PrometheusSource>> PrometheusSource::open(PrometheusOptions options,
                                                                 QueryLogger log_query) {
  return_large_blocks_when_freed();
  auto source = std::make_unique<PrometheusSource>(std::move(options), std::move(log_query));
  const auto warning = source->fetcher_.prepare();
  if (!warning)
    return failure("cannot read Prometheus at {}: {}", source->options_.call.url.text(), warning.error());
  source->problem_ = *warning;
  if (const PrometheusOptions& own = source->options_; own.to - own.from > 2 * first_steps * own.step)
    source->gpu_count_ = source->fetcher_.gpus_listed();
  source->fetch_next();
  return source;
}

PrometheusSource::PrometheusSource(PrometheusOptions options, QueryLogger log_query)
    : options_{std::move(options)},
      fetcher_{options_, std::move(log_query)},
      next_end_{options_.from - (options_.from.time_since_epoch() % options_.step) + options_.step},
      reached_{options_.from} {
  options_.call.stop = stop_.get_token();
  if (options_.starts_at_from) next_end_ = options_.from + options_.step;
}

std::optional<Steps> PrometheusSource::take_steps(std::size_t most) {
  const Time end = options_.follows ? wall_clock_now() - ingest_delay : options_.to;
  if (next_end_ > end) return std::nullopt;
  const Steps steps{next_end_, options_.step,
                    std::min<std::size_t>(most, 1 + ((end - next_end_) / options_.step))};
  next_end_ = steps.at(steps.count);
  return steps;
}

void PrometheusSource::fetch_next() {
  const bool is_first = reached_ == options_.from;
  const std::size_t room = std::clamp(max_points / (gpu_count_ + 1), first_steps, max_steps);
  const auto steps = next_steps_ ? next_steps_ : take_steps(is_first ? first_steps : room);
  if (!steps) return;
  next_steps_ = is_first ? std::nullopt : take_steps(room);
  fetching_ = std::async(std::launch::async, &ChunkFetcher::fetch, &fetcher_, *steps, next_steps_);
}

Result<> PrometheusSource::take(FetchedChunk fetched) {
  const Steps steps = fetched.chunk->steps();
  const bool is_first = reached_ == options_.from;
  reached_ = steps.at(steps.count - 1);
  current_problem_ = fetched.error.empty() ? fetched.warning : fetched.error;
  if (!current_problem_.empty()) problem_ = current_problem_;
  unread_.merge(fetched.unread);
  failures_in_a_row_ = fetched.error.empty() ? 0 : failures_in_a_row_ + 1;
  if (fetched.error.empty()) {
    gpu_count_ = std::max(gpu_count_, fetched.chunk->gpu_count());
    chunk_ = std::move(fetched.chunk);
  } else if ((is_first && fetched.is_refused) || (failures_in_a_row_ >= max_failures && !options_.follows)) {
    return failure("cannot read Prometheus at {}: {}", options_.call.url.text(), fetched.error);
  } else {
    lost_ += static_cast<double>(steps.count) * steps.length;
  }
  return {};
}

Result<bool> PrometheusSource::next(Frame& frame) {
  const bool needs_little = options_.for_sizing || options_.for_hours;
  while (!chunk_ || !chunk_->next(frame, needs_little)) {
    chunk_.reset();
    if (stop_requested()) return false;
    if (!fetching_.valid() && !any_frame_) {
      return failure(
          "Prometheus at {} {}", options_.call.url.text(),
          problem_.empty()
              ? "has no GPU of gpusol or dcgm-exporter for that time. Check --select, --from and --to"
              : "cannot be read: " + problem_);
    }
    if (!fetching_.valid() && !options_.follows) return false;
    if (!fetching_.valid()) {
      sleep_until(steady_now() + 5s);
      fetch_next();
      continue;
    }
    if (fetching_.wait_for(100ms) != std::future_status::ready) continue;
    if (const auto taken = take(fetching_.get()); !taken) return error_of(taken);
    fetch_next();
  }
  complete(frame, needs_little);
  if (!current_problem_.empty())
    frame.sources.emplace_back("prometheus", false, "Prometheus's answer was partial: " + current_problem_);
  return any_frame_ = true;
}

double PrometheusSource::done_share() const {
  return std::min(1.0, Seconds{reached_ - options_.from} / (options_.to - options_.from));
}

Notices PrometheusSource::notices() const {
  Notices notices;
  notices.notes.emplace_back("prometheus-steps",
                             fmt::format("Prometheus gave means of {}, and for memory each step's maximum.",
                                         duration(options_.step)));
  if (!unread_.empty()) {
    notices.notes.emplace_back(
        "query-failed", fmt::format("Prometheus did not answer for {}, so those figures are missing: {}.",
                                    fmt::join(unread_ | std::views::keys, ", "), unread_.begin()->second));
  }
  if (problem_.empty()) return notices;
  notices.notes.emplace_back(
      std::string{partial_note},
      fmt::format("The answer is partial{}: {}. What is missing counts as no data, not as idle.",
                  lost_ > 0s ? fmt::format(", and lacks {}", duration(lost_)) : "", problem_));
  return notices;
}

}  // namespace gpusol
