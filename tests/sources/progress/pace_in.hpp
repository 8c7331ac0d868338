#pragma once

#include <fmt/ranges.h>

#include <map>

#include "base/line_buffer.hpp"
#include "sources/progress/progress_parser.hpp"

namespace gpusol {

/// Sums all that a job's output says, for each of its bars.
class PaceReader {
 public:
  explicit PaceReader(const std::string& pattern = "")
      : parser_{ProgressParser::open(pattern, TimeZone::named("UTC").value()).value()} {}

  void read(std::string_view output, Seconds arrival = {}) {
    arrival_ = Time{} + std::chrono::years{56} + to_duration(arrival);
    lines_.add(output, [this](std::string_view line) { parser_.read(line, arrival_, add_); });
  }

  /// By the bar's name.
  std::map<std::string, JobProgress> finish() {
    lines_.finish([this](std::string_view line) { parser_.read(line, arrival_, add_); });
    parser_.finish(add_);
    std::map<std::string, JobProgress> all;
    for (auto& [bar, sum] : sums_) all[bar] = sum.take().value();
    return all;
  }

  [[nodiscard]] const JobSize& job_size() const { return parser_.job_size(); }

 private:
  ProgressParser parser_;
  LineBuffer lines_;
  Time arrival_;
  std::map<std::string, ProgressSum> sums_;
  StepSink add_ = [this](const StepReport& report, std::optional<Time>) { sums_[report.bar].add(report); };
};

/// As "0.5 s a step, 2000 tokens/s", with a semicolon between two bars.
inline std::string describe_paces(const std::map<std::string, JobProgress>& paces) {
  std::vector<std::string> parts;
  for (const auto& [bar, progress] : paces) {
    const ProgressReadings& r = progress.readings;
    std::string& text =
        parts.emplace_back(r.step_time_s ? fmt::format("{:.5g} s a step", *r.step_time_s) : "untimed");
    if (r.tokens_per_s) text += fmt::format(", {:g} tokens/s", *r.tokens_per_s);
    if (r.samples_per_s) text += fmt::format(", {:g} samples/s", *r.samples_per_s);
    if (progress.scope == ProgressScope::Gpu) text += " a GPU";
    if (r.latency_s) text += fmt::format(", {:g} s of latency", *r.latency_s);
    if (*r.pause_s > 0) text += fmt::format(", {:g} s of pauses", *r.pause_s);
  }
  return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, "; "));
}

inline std::string pace_in(const std::string& output, const std::string& pattern = "") {
  PaceReader reader{pattern};
  reader.read(output);
  return describe_paces(reader.finish());
}

}  // namespace gpusol
