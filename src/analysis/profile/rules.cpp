#include "analysis/profile/rules.hpp"

#include <fmt/format.h>

#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"

namespace gpusol::profiling {

double GpuFindings::share_pct(double ns) const {
  return Reading{100 * ns / (gpu_->recorded.timeline ? gpu_->steady.split.total() : gpu_->kernel_ns)}
      .value_or(0);
}

std::string GpuFindings::amount(double ns) const {
  const Steady& steady = gpu_->steady;
  const std::string share = percent(share_pct(ns));
  if (steady.has_whole_steps)
    return fmt::format("{} of {} step ({})", time_text(steady.per_step(ns)),
                       steady.steps > 1 ? "each" : "the", share);
  return fmt::format("{} ({} of the {}time)", time_text(ns), share,
                     gpu_->recorded.timeline ? "" : "kernels' ");
}

ProfileFinding& GpuFindings::add(Claim claim, const Loss& loss, Reading saving_ns) {
  const Steady& steady = gpu_->steady;
  ProfileFinding& finding = findings.emplace_back();
  finding.id = claim.id;
  finding.cause = claim.cause;
  finding.title = claim.title;
  finding.severity = saving_ns ? Severity::Warning : Severity::Info;
  finding.sure = !gpu_->is_incomplete;
  finding.summary = std::move(claim.summary);
  finding.advice = std::move(claim.advice);
  finding.gpus = {gpu_->id};
  finding.evidence = {{"time_us", loss.ns / 1000},
                      {"share_pct", share_pct(loss.ns)},
                      {"count", static_cast<double>(loss.count)}};
  finding.loss = std::move(claim.loss);
  finding.where = loss.where();
  finding.is_per_step = steady.has_whole_steps;
  if (saving_ns) {
    finding.saving_ns = steady.has_whole_steps ? steady.per_step(*saving_ns) : *saving_ns;
    finding.saving_pct = share_pct(*saving_ns);
  }
  finding.file = gpu_->file;
  if (gpu_->recorded.timeline && loss.longest_ns > 0) finding.look_at_ns = loss.longest_at_ns;
  if (!loss.places.empty() && loss.ns > 0)
    finding.evidence.push_back({"where_pct", 100 * loss.places.front().ns / loss.ns});
  if (!loss.places.empty() && loss.places.front().ns < loss.ns / 2)
    finding.summary += fmt::format(" That time is spread out, and the place named here has {} of it.",
                                   percent(100 * loss.places.front().ns / loss.ns));
  return finding;
}

void doubt_if_once(const Loss& loss, ProfileFinding& finding) {
  if (loss.longest_ns <= 0.6 * loss.ns) return;
  finding.sure = false;
  finding.summary += " Most of it happened only once, so record more steps to see whether it recurs.";
}

}  // namespace gpusol::profiling
