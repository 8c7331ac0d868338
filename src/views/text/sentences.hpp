#pragma once

#include "analysis/report/report.hpp"
#include "views/text/format.hpp"

// What a report says in words, for the terminal and the page alike.
namespace gpusol {

struct Fact {
  std::string_view title;
  std::string text;
};

/// The job's pace and host use, the energy and the cost.
std::vector<Fact> facts_of(const Report& report);

std::string facts_text(std::span<const Fact> facts);

/// "underfilled; GPU 0, 1; not sure; wastes about 41% of the GPU time: 3.1 GPU-hours". `report` may be null.
std::string circumstances_of(const Finding& finding, const RunSeries& series, const Report* report);

/// "GPU 0, 1; since 10:00:01", or from when to when and how often.
std::string circumstances_of(const FaultGroup& group, const RunSeries& series, Clock clock,
                             const TimeFormat& format);

struct WaterfallRow {
  std::string_view name, meaning;
  double share_pct;
};

/// The steps that have a value. Empty when nothing is known.
std::vector<WaterfallRow> waterfall_rows(const Waterfall& waterfall);

/// "wastes about 41% of the GPU time: 3.1 GPU-hours", for a finding that has lost time.
std::string loss_of(const Finding& finding, const Report& report);

/// "8 GPUs over 1 min 53 s"
std::string coverage_words(const Report& report);

/// The same, and from when.
std::string coverage_line(const Report& report, const TimeFormat& format);

/// "exit code 0" or "killed by signal 9". Empty for a job that still runs.
std::string ending_of(const JobFigures& job);

/// Whether no warning was found, and whether that says anything. Empty if one was.
std::string_view all_clear(const Report& report);

}  // namespace gpusol
