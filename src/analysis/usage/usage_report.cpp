#include "analysis/usage/usage_report.hpp"

#include <fmt/format.h>

#include <ranges>

#include "analysis/usage/hour_words.hpp"
#include "analysis/usage/workload_name.hpp"
#include "base/number_format.hpp"

namespace gpusol {
namespace {

/// "1,600 GPU-hours ($4,000) were"
std::string priced_hours(const LedgerSum& sum, double GpuHours::* part, const Prices& prices) {
  const auto cost = sum.cost();
  return fmt::format("{} {}{} {}", rounded(sum.hours.*part), gpu_hour_noun(sum.hours.*part),
                     cost ? " (" + prices.money((*cost).*part) + ")" : "", was_or_were(sum.hours.*part));
}

std::string usage_verdict(const UsageReport& report) {
  const LedgerSum& total = report.total;
  const GpuHours& hours = total.hours;
  if (hours.unmeasured >= hours.installed())
    return fmt::format("Busy time was not read in any of the {} installed {}.", rounded(hours.installed()),
                       gpu_hour_noun(hours.installed()));
  std::string text = fmt::format("Of {} installed {}, {} ({}) {} busy", rounded(hours.installed()),
                                 gpu_hour_noun(hours.installed()), rounded(hours.busy),
                                 percent(100 * hours.busy / hours.installed()), was_or_were(hours.busy));
  if (const Reading compute = total.compute.pct(); compute && total.compute.busy_hours >= hours.busy / 2)
    text += fmt::format(", at {} of the arithmetic peak", percent(compute));
  text += '.';
  if (hours.idle > 0) {
    text += fmt::format(" {} allocated and idle", priced_hours(total, &GpuHours::idle, report.prices));
    if (const UsageGroup& first = report.groups.front();
        report.groups.size() > 1 && !first.name.ends_with(')') && first.sum.hours.idle >= hours.idle / 10)
      text += fmt::format(", and {} has {} of those", first.name,
                          percent(100 * first.sum.hours.idle / hours.idle));
    text += '.';
  }
  if (hours.unallocated > 0)
    text += fmt::format(" {} not allocated to anyone.",
                        priced_hours(total, &GpuHours::unallocated, report.prices));
  return text;
}

std::string_view how_to_learn(UsageBy by) {
  switch (by) {
    case UsageBy::User:
      return "The agent knows users, and so does Slurm's accounting, which `gpusol usage --sacct FILE` joins";
    case UsageBy::Account:
      return "Accounts come from Slurm's accounting, which `gpusol usage --sacct FILE` or `gpusol usage "
             "--run-sacct` joins";
    case UsageBy::Label: return "Labels come from the GPUs' series, or from kube_pod_labels in Prometheus";
    default: return "Group by node instead";
  }
}

void note_month_coverage(const UsageMonth& month, const Span& seen, std::vector<Note>& caveats) {
  if (seen.length() > month.span.length() - std::chrono::hours{1}) return;
  caveats.emplace_back(
      "part-of-month",
      seen.empty()
          ? fmt::format("The source has no data for {}.", month.name)
          : fmt::format("The source covers {} of the {} days of {}.", rounded(seen.length().count() / 86'400),
                        fixed(month.span.length().count() / 86'400, 0), month.name));
}

}  // namespace

UsageCounter::UsageCounter(UsageOptions options, SlurmRecords slurm)
    : options_{std::move(options)}, slurm_{std::move(slurm)}, findings_{options_.limits} {
  if (!options_.month) return;
  ledger_ = UsageLedger{{options_.month->span}};
  ledger_before_ = UsageLedger{{options_.month_before.span}};
}

void UsageCounter::add(Frame& frame) {
  slurm_.add_holders(frame);
  ledger_.add(frame);
  if (options_.month) ledger_before_.add(frame);
  if (options_.by == UsageBy::Job && !ledger_.span().empty()) findings_.add(frame);
}

const SlurmJob* UsageCounter::record_of(const LedgerEntry& entry) const {
  return entry.span.empty() ? nullptr : slurm_.find(entry.holder, entry.span.to);
}

/// Empty if the source does not say.
std::string UsageCounter::known_name_of(const LedgerEntry& entry, UsageBy by) const {
  const Workload& holder = entry.holder;
  const SlurmJob* record = record_of(entry);
  switch (by) {
    case UsageBy::User: return record != nullptr && !record->user.empty() ? record->user : holder.user;
    case UsageBy::Account: return record != nullptr ? record->account : "";
    case UsageBy::Namespace: return holder.name_space;
    case UsageBy::Workload: return holder.id.empty() ? "" : name_workload(entry.node, holder).name;
    case UsageBy::Job: return holder.id.empty() ? "" : name_job(entry.node, holder).name;
    case UsageBy::Node: return entry.node;
    case UsageBy::GpuModel: return entry.gpu_model;
    default: return holder.label;
  }
}

bool UsageCounter::knows(UsageBy by) const {
  bool is_known = false;
  ledger_.for_each_entry(
      [&](const LedgerEntry& entry) { is_known = is_known || !known_name_of(entry, by).empty(); });
  return is_known;
}

std::string UsageCounter::group_name_of(const LedgerEntry& entry, UsageBy by) const {
  if (std::string name = known_name_of(entry, by); !name.empty()) return name;
  if (by == UsageBy::Workload || by == UsageBy::Job)
    return entry.node.empty() ? "(no owner)" : entry.node + " (no owner)";
  if (by == UsageBy::Node || by == UsageBy::GpuModel) return "(no name)";
  return fmt::format("(no {})",
                     by == UsageBy::Label ? options_.label : usage_by_names.at(std::to_underlying(by)));
}

void UsageCounter::add_job_facts(UsageGroup& group, const LedgerEntry& entry) const {
  JobFacts& job = group.job ? *group.job : group.job.emplace();
  const Workload& holder = entry.holder;
  if (job.user.empty()) job.user = known_name_of(entry, UsageBy::User);
  if (job.name.empty() && holder.scheduler != "kubernetes") job.name = holder.name;
  job.name_space = holder.name_space;
  job.owner = job.name_space.empty() ? job.user : job.name_space;
  job.run = group.sum.span;
  // The nodes' last samples are not all of one moment.
  const Seconds margin = std::min<Seconds>(std::chrono::minutes{6}, ledger_.span().length() / 20);
  job.has_finished = ledger_.span().to - job.run.to > margin;
  if (const Finding* finding = findings_.main_finding(group.name)) job.main_finding = *finding;
  const SlurmJob* record = record_of(entry);
  if (record == nullptr) return;
  if (!record->name.empty()) job.name = record->name;
  job.account = record->account;
  job.state = record->state;
  job.run = {std::min(job.run.to, record->start.value_or(job.run.from)), record->end.value_or(job.run.to)};
  job.has_finished = job.has_finished || record->end;
}

std::vector<UsageGroup> UsageCounter::groups_by(UsageBy by) const {
  std::map<std::string, UsageGroup> named;
  const auto group_of = [&](const LedgerEntry& entry) -> UsageGroup& {
    const std::string name = group_name_of(entry, by);
    return named.try_emplace(name, name).first->second;
  };
  const auto counts = [&](const LedgerEntry& entry) {
    return by >= UsageBy::Node || entry.hours.allocated() > 0;
  };
  ledger_.for_each_entry([&](const LedgerEntry& entry) {
    if (!counts(entry)) return;
    UsageGroup& group = group_of(entry);
    group.sum.add(entry, options_.prices);
    if (by == UsageBy::Job && !entry.holder.id.empty()) add_job_facts(group, entry);
  });
  ledger_before_.for_each_entry([&](const LedgerEntry& entry) {
    if (counts(entry) && (by != UsageBy::Job || named.contains(group_name_of(entry, by))))
      group_of(entry).before.add(entry, options_.prices);
  });
  std::vector<UsageGroup> groups{std::from_range, named | std::views::values | std::views::as_rvalue};
  std::ranges::stable_sort(groups, std::greater{}, [](const UsageGroup& group) {
    return std::pair{group.sum.hours.idle, group.sum.hours.installed()};
  });
  return groups;
}

void UsageCounter::add_caveats(UsageReport& report) const {
  auto& caveats = report.caveats;
  auto& notes = report.notices.notes;
  const GpuHours& hours = report.total.hours;
  if (const auto partial = std::ranges::find(notes, "partial-answer", &Note::id); partial != notes.end()) {
    caveats.push_back(*partial);
    notes.erase(partial);
  }
  const auto by_size = [&](double part) { return part >= hours.installed() / 100 ? &caveats : &notes; };
  if (hours.unmeasured > 0) {
    by_size(hours.unmeasured)
        ->emplace_back(
            "unmeasured",
            fmt::format(
                "{} were allocated while busy time was not read. They count as neither busy nor idle.",
                priced_hours(report.total, &GpuHours::unmeasured, report.prices)));
  }
  if (report.unseen_hours > 0) {
    by_size(report.unseen_hours)
        ->emplace_back(
            "unseen",
            fmt::format("Gaps in the data take up {} more, of which nothing is known. They are left out.",
                        gpu_hour_words(report.unseen_hours)));
  }
  if (options_.month) {
    note_month_coverage(*options_.month, report.span, caveats);
    note_month_coverage(options_.month_before, report.span_before, caveats);
  }
  if (options_.by && report.by != UsageBy::Node && !knows(report.by))
    caveats.emplace_back("no-groups",
                         fmt::format("The source names no {}. {}.", report.by_name, how_to_learn(report.by)));
  slurm_.add_caveats(report.span, caveats);
  ledger_.for_each_entry([&](const LedgerEntry& entry) {
    if (report.prices.empty() || report.prices.of(entry.gpu_model) ||
        std::ranges::contains(caveats, "no-price", &Note::id))
      return;
    caveats.emplace_back(
        "no-price",
        fmt::format("{} has no price, so sums that include it have no cost. Add one with --price.",
                    entry.gpu_model.empty() ? "A GPU without a name" : entry.gpu_model));
  });
  if (!ledger_.knows_holders()) {
    notes.emplace_back("no-holders",
                       "The source does not say who held the GPUs. One counts as unallocated while it "
                       "does no work and has at most 1 GiB of memory taken.");
  }
  if (findings_.skipped_count() > 0) {
    notes.emplace_back(
        "jobs-not-judged",
        fmt::format("No finding was looked for in {}, since at most {} GPUs are followed at once. Choose a "
                    "part of the fleet, as --select does for Prometheus.",
                    counted(findings_.skipped_count(), "job"), JobFindings::max_followed_gpus));
  }
}

UsageReport UsageCounter::finish(Notices notices) {
  findings_.finish();
  UsageReport report{.prices = options_.prices,
                     .clock = ledger_.clock(),
                     .span = ledger_.span(),
                     .total = ledger_.total(options_.prices),
                     .unseen_hours = ledger_.unseen_hours(),
                     .month = options_.month ? options_.month->name : "",
                     .month_before = options_.month_before.name,
                     .span_before = ledger_before_.span(),
                     .total_before = ledger_before_.total(options_.prices),
                     .notices = std::move(notices)};
  if (report.span.empty()) return report;
  constexpr std::array usual{UsageBy::Namespace, UsageBy::User, UsageBy::Workload};
  const auto* known = std::ranges::find_if(usual, [this](UsageBy by) { return knows(by); });
  report.by = options_.by.value_or(known == usual.end() ? UsageBy::Node : *known);
  report.by_name = report.by == UsageBy::Label
                       ? "label:" + options_.label
                       : std::string{usage_by_names.at(std::to_underlying(report.by))};
  report.groups = groups_by(report.by);
  report.verdict = usage_verdict(report);
  add_caveats(report);
  return report;
}

}  // namespace gpusol
