#include "analysis/series/trends.hpp"

#include <ranges>

#include "model/figures.hpp"

namespace gpusol {
namespace {

// None lies between 5 minutes and an hour, so that a long span is read from the history's hours.
std::chrono::seconds round_step(Seconds min) {
  for (const int step_s : {1, 2, 5, 10, 30, 60, 120, 300, 3600, 10'800, 21'600, 43'200}) {
    if (step_s >= min.count()) return std::chrono::seconds{step_s};
  }
  return std::chrono::ceil<std::chrono::days>(min);
}

// Samples come a little late, and a log may have been taken every 10 or 15 minutes.
std::chrono::seconds step_for_samples(Seconds interval) {
  const Seconds usual = interval / 1.2;
  for (const int step_s : {600, 900, 1800}) {
    if (usual > Seconds{300} && step_s >= usual.count()) return std::chrono::seconds{step_s};
  }
  return round_step(usual);
}

std::string label_of(const Frame& frame, const SubjectRow& row) {
  if (row.subject == Subject::Host) return frame.node;
  for (const Gpu& gpu : frame.gpus) {
    if (row.subject != Subject::Gpu || !gpu.has(row.id)) continue;
    return "GPU " + gpu_label(gpu.index, gpu.id) +
           std::string{row.id.starts_with(gpu.id) ? row.id.substr(gpu.id.size()) : row.id};
  }
  const auto workload = std::ranges::find(frame.workloads, row.id, &Workload::id);
  if (workload == frame.workloads.end() || workload->name.empty()) return std::string{row.id};
  return workload->name_space.empty() ? workload->name + " (" + workload->id + ')'
                                      : workload->name_space + '/' + workload->name;
}

}  // namespace

Trends::Trends(Span span, std::size_t max_points, std::vector<Figure> figures, std::chrono::seconds min_step)
    : step_{round_step(span.length() / static_cast<double>(max_points))},
      figures_{std::move(figures)},
      is_coarsened_{min_step > step_} {
  step_ = std::max(step_, min_step);
  const Time from = span.from - (span.from.time_since_epoch() % step_);
  const auto count = static_cast<std::int64_t>(std::ceil(Seconds{span.to - from} / step_));
  grid_ = {{from, from + (count * step_)}, static_cast<std::size_t>(count)};
}

void Trends::add(const Frame& frame) {
  const Span own{frame.time - to_duration(frame.interval), frame.time};
  const Seconds shared = own.within(grid_.span).length();
  covered_ += shared;
  if (frame.interval > 1.5 * step_) coarse_[step_for_samples(frame.interval)] += shared;
  grid_.spread(own, [&](std::size_t point, double share) {
    read_subjects(frame, [&](const SubjectRow& row) { add(frame, row, point, share); });
  });
}

// A few late frames, or the first minute of an hour of seconds, must not cost all the rest its detail.
std::chrono::seconds Trends::true_step() const {
  Seconds coarser{};
  for (const auto& [step, time] : coarse_ | std::views::reverse) {
    coarser += time;
    if (coarser > covered_ / 10) return step;
  }
  return step_;
}

double Trends::coarse_share() const {
  Seconds coarser{};
  for (const Seconds time : coarse_ | std::views::values) coarser += time;
  return coarser > Seconds::zero() ? coarser / covered_ : 0;
}

void Trends::add(const Frame& frame, const SubjectRow& row, std::size_t point, double share) {
  if (!std::ranges::contains(figures_, row.subject, &Figure::subject)) return;
  const Key key{row.subject, frame.node, std::string{row.id}};
  auto found = series_.find(key);
  if (found == series_.end()) {
    if (cells_ >= max_cells) {
      is_complete_ = false;
      return;
    }
    Series series{.label = label_of(frame, row), .first_point = point, .points{figures_.size()}};
    const auto gpu = std::ranges::find_if(frame.gpus, [&](const Gpu& own) { return own.has(row.id); });
    if (row.subject == Subject::Gpu && gpu != frame.gpus.end()) series.index = gpu->index;
    found = series_.emplace(key, std::move(series)).first;
    cells_ += 2 * figures_.size();
  }
  Series& series = found->second;
  if (point < series.first_point) return;
  const std::size_t place = point - series.first_point;
  for (auto [figure, points] : std::views::zip(figures_, series.points)) {
    const Rollup rollup = figure.subject == row.subject ? row.rollup(figure.column) : Rollup{};
    if (rollup.empty()) continue;
    const std::size_t size = std::max(points.size(), place + 1);
    cells_ += size - points.size();
    points.resize(size);
    points[place].add(rollup, share);
  }
}

}  // namespace gpusol
