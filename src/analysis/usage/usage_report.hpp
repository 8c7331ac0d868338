#pragma once

#include "analysis/usage/job_findings.hpp"
#include "analysis/usage/ledger.hpp"
#include "analysis/usage/slurm_records.hpp"

namespace gpusol {

enum class UsageBy : std::uint8_t { User, Account, Namespace, Workload, Job, Node, GpuModel, Label };
inline constexpr auto usage_by_names = std::to_array<std::string_view>(
    {"user", "account", "namespace", "workload", "job", "node", "gpu-model", "label:NAME"});

/// What is known of a job beside its hours. An empty string is not known.
struct JobFacts {
  std::string owner;  ///< A pod's namespace, and else the user.
  std::string name, user, account, name_space, state;
  Span run;  ///< By Slurm's record, and else from its first to its last sample.
  bool has_finished = false;
  std::optional<Finding> main_finding;
};

struct UsageGroup {
  std::string name;
  LedgerSum sum;
  LedgerSum before;  ///< In the month before, if a month was asked for.
  std::optional<JobFacts> job;
};

struct UsageMonth {
  std::string name;  ///< "2026-11"
  Span span;
};

struct UsageOptions {
  std::optional<UsageBy> by;  ///< Else the first of namespace, user, workload and node that the source has.
  std::string label;
  Prices prices;
  Thresholds limits;
  std::optional<UsageMonth> month;
  UsageMonth month_before;
};

/// Who held the GPUs, and what became of the hours. The views only lay it out.
struct UsageReport {
  UsageBy by = UsageBy::User;
  std::string by_name;  ///< Such as "user" or "label:team".
  Prices prices;
  Clock clock = Clock::Utc;
  Span span;
  LedgerSum total;
  double unseen_hours = 0;
  std::vector<UsageGroup> groups;  ///< The most idle hours first.

  std::string month, month_before;  ///< Empty unless a month was asked for.
  Span span_before;
  LedgerSum total_before;

  std::string verdict;
  std::vector<Note> caveats;  ///< What could change the answer, and so stands beside the verdict.
  Notices notices;            ///< The rest.

  /// Whether its groups have GPUs of their own, and so unallocated hours.
  [[nodiscard]] bool groups_own_gpus() const { return by >= UsageBy::Node; }
  [[nodiscard]] bool has_month_before() const { return !span_before.empty(); }
};

/// Makes a usage report of frames.
class UsageCounter {
 public:
  UsageCounter(UsageOptions options, SlurmRecords slurm);

  /// Adds to the frame the holders that only Slurm's records have.
  void add(Frame& frame);

  /// `notices` are those of the sources. The report has no hours if the frames had none in its time.
  UsageReport finish(Notices notices);

  /// For another report of the same frames. Jobs and a label must have been chosen from the start.
  void choose(std::optional<UsageBy> by, const Prices& prices) {
    std::tie(options_.by, options_.prices) = std::tie(by, prices);
  }

 private:
  [[nodiscard]] const SlurmJob* record_of(const LedgerEntry& entry) const;
  [[nodiscard]] std::string known_name_of(const LedgerEntry& entry, UsageBy by) const;
  [[nodiscard]] bool knows(UsageBy by) const;
  [[nodiscard]] std::string group_name_of(const LedgerEntry& entry, UsageBy by) const;
  void add_job_facts(UsageGroup& group, const LedgerEntry& entry) const;
  [[nodiscard]] std::vector<UsageGroup> groups_by(UsageBy by) const;
  void add_caveats(UsageReport& report) const;

  UsageOptions options_;
  SlurmRecords slurm_;
  UsageLedger ledger_, ledger_before_;
  JobFindings findings_;
};

}  // namespace gpusol
