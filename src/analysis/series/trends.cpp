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

Trends::Trends(Span span, std::size_t max_points, std::vector<Figure> figures)
    : step_{round_step(span.length() / static_cast<double>(max_points))},
      from_{span.from - (span.from.time_since_epoch() % step_)},
      point_count_{static_cast<std::size_t>(std::ceil(Seconds{span.to - from_} / step_))},
      figures_{std::move(figures)} {}

// A frame goes to the points whose middle it covers, or else to the one that has its own middle.
void Trends::add(const Frame& frame) {
  const double end = Seconds{frame.time - from_} / step_;
  const double start = end - (frame.interval / step_);
  double first = std::round(start);
  double last = std::round(end) - 1;
  if (first > last) first = last = std::floor((start + end) / 2);
  first = std::max(first, 0.0);
  last = std::min(last, static_cast<double>(point_count_) - 1);
  if (first > last) return;
  read_subjects(frame, [&](const SubjectRow& row) {
    add(frame, row, static_cast<std::size_t>(first), static_cast<std::size_t>(last));
  });
}

void Trends::add(const Frame& frame, const SubjectRow& row, std::size_t first, std::size_t last) {
  if (!std::ranges::contains(figures_, row.subject, &Figure::subject)) return;
  auto found = series_.find({row.subject, std::string{row.id}});
  if (found == series_.end()) {
    if (cells_ >= max_cells) {
      is_complete_ = false;
      return;
    }
    Series series{.label = label_of(frame, row), .first_point = first, .points{figures_.size()}};
    found = series_.emplace(std::pair{row.subject, std::string{row.id}}, std::move(series)).first;
    cells_ += 2 * figures_.size();
  }
  Series& series = found->second;
  first = std::max(first, series.first_point);
  for (auto [figure, points] : std::views::zip(figures_, series.points)) {
    const Rollup rollup =
        figure.subject == row.subject && first <= last ? row.rollup(figure.column) : Rollup{};
    if (rollup.empty()) continue;
    const std::size_t size = std::max(points.size(), last - series.first_point + 1);
    cells_ += size - points.size();
    points.resize(size);
    for (std::size_t point = first; point <= last; ++point)
      points[point - series.first_point].add(rollup, 1 / static_cast<double>(last - first + 1));
  }
}

}  // namespace gpusol
