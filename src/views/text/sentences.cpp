#include "views/text/sentences.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "analysis/usage/hour_words.hpp"
#include "views/text/clauses.hpp"

namespace gpusol {

// A share of the same time as the shares in the finding's summary, so that the two agree.
std::string loss_of(const Finding& finding, const Report& report) {
  const bool is_of_part = finding.judged_s.value_or(0) > 0 && *finding.judged_s < 0.995 * report.gpu_s;
  const Reading share =
      is_of_part ? finding.lost_s.times(100 / *finding.judged_s) : report.share_pct(finding.lost_s);
  const Reading cost = report.cost_of(finding.lost_s);
  const double lost_s = 3600 * *report.hours_of(finding.lost_s);
  return fmt::format(
      "wastes about {} of {}: {}{}", percent(share), is_of_part ? finding.judged : "the GPU time",
      lost_s < 600 ? fmt::format("{} GPU-second{}", rounded(lost_s), rounded(lost_s) == "1" ? "" : "s")
                   : gpu_hour_words(lost_s / 3600),
      cost ? ", which cost " + report.prices.money(cost) : "");
}

std::vector<Fact> facts_of(const Report& report) {
  const JobFigures job = report.job.value_or(JobFigures{});
  std::vector<Fact> facts;
  Clauses line;
  if (job.throughput.mean)
    line.add(fmt::format("{} {}{}", rounded(job.throughput.mean), job.throughput.unit,
                         job.throughput.per_gpu ? " for each GPU" : ""));
  line.add(job.step_time_s, Unit::Duration, "{} a step");
  if (job.mfu_pct)
    line.add(fmt::format("MFU {} of the BF16 peak{}", compute_sol(job.mfu_pct, job.mfu_lower_bound),
                         job.mfu_lower_bound ? " (--seq-len adds attention)" : ""));
  line.add(job.latency_s, Unit::Duration, "latency {}");
  if (job.pause_s.value_or(0) > 0)
    line.add(job.pause_s, Unit::Duration, "leaving out {} of rare, long steps");
  line.move_to(facts, "Pace");

  if (report.job && report.peak_memory_bytes) {
    line.add(fmt::format("{}{} at most on {}", byte_size(report.peak_memory_bytes),
                         report.memory_total_bytes ? " of " + byte_size(report.memory_total_bytes) : "",
                         job.gpus.size() > 1 ? "the fullest GPU" : "the GPU"));
    line.add(report.memory_left_bytes, Unit::Bytes, "which left {}");
  }
  line.move_to(facts, "Memory");

  const bool at_limit = job.cpu_cores.value_or(0) >= 0.9 * job.cpu_limit_cores.value_or(1e9);
  if (job.cpu_cores) {
    line.add(fmt::format("{} cores{}{}", fixed(job.cpu_cores, 1),
                         job.cpu_limit_cores ? " of " + rounded(job.cpu_limit_cores) : "",
                         at_limit ? " (at its CPU limit)" : ""));
  }
  line.add(job.peak_memory_bytes, Unit::Bytes, "{} of memory at most");
  line.move_to(facts, "Host");

  line.add(report.energy_j, Unit::Joules, "{} for the GPUs");
  line.add(job.joules_per_token, Unit::Joules, "{} a token");
  line.add(job.joules_per_sample, Unit::Joules, "{} a sample");
  line.move_to(facts, "Energy");

  if (const auto cost = report.usage.cost()) {
    const Prices& prices = report.prices;
    line.add(fmt::format(
        "{} for {}, of which {} was idle{}. The findings estimate that {} was lost",
        prices.money(cost->installed()), gpu_hour_words(report.usage.hours.installed()),
        prices.money(cost->idle),
        cost->unallocated > 0 ? fmt::format(" and {} unallocated", prices.money(cost->unallocated)) : "",
        prices.money(report.cost_of(report.lost_s()))));
  }
  line.move_to(facts, "Cost");
  return facts;
}

std::string facts_text(std::span<const Fact> facts) {
  std::string lines;
  for (const auto& [title, text] : facts) lines += wrapped(fmt::format("{:<9}", title), text);
  return lines;
}

std::string circumstances_of(const Finding& finding, const RunSeries& series, const Report* report) {
  std::vector<std::string> parts;
  if (finding.id != finding.title) parts.emplace_back(finding.id);
  if (!finding.server.empty()) parts.push_back(finding.server);
  if (!finding.gpus.empty()) parts.push_back(name_gpus(series, finding.gpus));
  if (!finding.phase.empty()) parts.push_back(fmt::format("in '{}'", finding.phase));
  if (!finding.sure) parts.emplace_back("not sure");
  if (report != nullptr && finding.lost_s.value_or(0) > 0) parts.push_back(loss_of(finding, *report));
  return fmt::to_string(fmt::join(parts, "; "));
}

std::vector<WaterfallRow> waterfall_rows(const Waterfall& waterfall) {
  if (waterfall.unknown_pct == 100.0 && !waterfall.idle_pct) return {};
  const bool lacks_only_split = waterfall.idle_pct && waterfall.delivered_pct;
  const auto meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"idle", "no kernel was running"},
      {"unfilled", "kernels ran on only some SMs"},
      {"waiting", "SMs held work but waited"},
      {"clock", "lost to a lowered clock"},
      {"delivered", waterfall.clock_pct ? "arithmetic done" : "arithmetic done (an upper bound)"},
      {"unknown", lacks_only_split ? "busy, but no counter says why" : "not recorded"},
  });
  std::vector<WaterfallRow> rows;
  for (const auto [step, meaning] : std::views::zip(waterfall_steps, meanings)) {
    const Reading share = waterfall.*step.field;
    if (share && (step.field != &Waterfall::unknown_pct || *share >= 0.05))
      rows.emplace_back(meaning.first, meaning.second, *share);
  }
  return rows;
}

std::string coverage_words(const Report& report) {
  const RunSummary& summary = report.summary;
  const std::string gpus = counted(summary.gpus().size(), "GPU");
  if (summary.from() == summary.to()) return gpus + " at one moment";
  if (report.notices.lacks_times) return gpus + ", for a time that the log does not give";
  return fmt::format("{} over {}{}", gpus, duration(summary.to() - summary.from()),
                     summary.clock() == Clock::Assumed ? " (assumed)" : "");
}

std::string coverage_line(const Report& report, const TimeFormat& format) {
  const RunSummary& summary = report.summary;
  const bool is_moment = summary.from() == summary.to();
  if (summary.clock() != Clock::Utc || (report.notices.lacks_times && !is_moment))
    return coverage_words(report);
  return fmt::format("{}, {}{}", coverage_words(report), is_moment ? "" : "from ", format(summary.from()));
}

std::string ending_of(const JobFigures& job) {
  if (job.signal) return fmt::format("killed by signal {}", *job.signal);
  return job.exit_code ? fmt::format("exit code {}", *job.exit_code) : "";
}

std::string circumstances_of(const FaultGroup& group, const RunSeries& series, Clock clock,
                             const TimeFormat& format) {
  std::string text = name_gpus(series, group.gpus);
  if (text.empty()) text = series.has_several_nodes() ? group.latest->node : "the node";
  const std::string from = frame_time(group.span.from, clock, format);
  const std::string to = frame_time(group.span.to, clock, format);
  text += from == to ? "; seen at " + from : fmt::format("; seen from {} to {}", from, to);
  if (group.max_times > 1) text += fmt::format(", {} times", group.max_times);
  return group.stands ? text : text + "; cleared";
}

std::string_view all_clear(const Report& report) {
  if (!report.diagnosis.findings.empty()) return {};
  if (!report.faults.empty()) return "No findings about the work itself.";
  return report.diagnosis.not_checked.empty() ? "No findings."
                                              : "No findings, but not every rule could be checked.";
}

}  // namespace gpusol
