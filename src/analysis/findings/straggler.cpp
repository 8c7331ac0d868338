#include "analysis/findings/rules.hpp"

#include <map>
#include <ranges>

#include "base/statistics.hpp"

namespace gpusol::rules {
namespace {

constexpr std::size_t likeness_parts = 32;
constexpr std::size_t max_parts = 512;

struct Member {
  const GpuSeries* gpu;
  Span steady;
  Time started;
  bool start_was_seen;
  std::vector<Rollup> memory;  ///< Over the parts of the whole run.
};

// A rank that never gets to work still takes its memory with the others.
std::optional<Member> member_for(const GpuSeries& gpu, const Span& steady, const Span& run) {
  const auto& cells = gpu.downsampled.cells();
  const Reading peak = gpu.downsampled.over(signal::MemoryUsed, run).max();
  const auto first = std::ranges::find_if(cells, [&](const auto& cell) {
    return peak ? cell.signals[signal::MemoryUsed].max().value_or(0) >= std::max(*peak / 2, 2e8)
                : cell.span.to > steady.from;
  });
  if (first == cells.end() || gpu.id != gpu.card) return std::nullopt;
  return Member{&gpu, steady, first->span.from, first != cells.begin(),
                gpu.downsampled.parts(signal::MemoryUsed, run, likeness_parts)};
}

bool share_a_workload(const GpuSeries& left, const GpuSeries& right) {
  // A process's number means nothing on another node.
  return std::ranges::any_of(left.workloads, [&](const std::string& id) {
    return right.workloads.contains(id) && (left.node == right.node || id.starts_with("slurm/"));
  });
}

bool hold_like_memory(const Member& left, const Member& right) {
  std::size_t unlike = 0;
  for (const auto [one, other] : std::views::zip(left.memory, right.memory)) {
    const auto [less, more] = std::minmax({one.mean().value_or(0), other.mean().value_or(0)});
    if (!one.empty() && !other.empty() && less < 0.75 * more && more > 1e9) ++unlike;
  }
  return unlike * 10 <= likeness_parts;
}

bool is_known_as_one_job(const GpuSeries& one, const GpuSeries& other) {
  return (one.with_job > Seconds::zero() && other.with_job > Seconds::zero()) || share_a_workload(one, other);
}

// Of GPUs that are not known to be one job's.
bool could_be_one_job(const Member& left, const Member& right) {
  const GpuSeries& one = *left.gpu;
  const GpuSeries& other = *right.gpu;
  const Seconds slack = std::max(Seconds{30}, 3 * one.downsampled.cells().front().span.length());
  if (std::chrono::abs(left.started - right.started) > slack) return false;
  if (one.workloads.empty() && other.workloads.empty())
    return one.node == other.node || (left.start_was_seen && right.start_was_seen);
  // Only pods can be parts of one job on one node.
  const bool are_parts = one.node != other.node || !one.job_family.starts_with('/');
  return are_parts && !one.job_family.empty() && one.job_family == other.job_family;
}

bool are_peers(const Member& left, const Member& right) {
  return !left.gpu->runs_server && !right.gpu->runs_server &&
         (is_known_as_one_job(*left.gpu, *right.gpu) || could_be_one_job(left, right)) &&
         hold_like_memory(left, right);
}

// Peers have one of these in common, so a GPU need not be compared with every job of a fleet.
std::vector<std::string> kinship_keys(const Member& member) {
  const GpuSeries& gpu = *member.gpu;
  std::vector<std::string> keys{"node " + gpu.node};
  if (gpu.with_job > Seconds::zero()) keys.emplace_back("the job");
  if (gpu.workloads.empty() && member.start_was_seen) keys.emplace_back("started");
  if (!gpu.job_family.empty()) keys.push_back("family " + gpu.job_family);
  for (const std::string& id : gpu.workloads) keys.push_back("workload " + id);
  return keys;
}

std::vector<std::vector<const Member*>> peer_groups(std::span<const Member> members) {
  std::vector<std::vector<const Member*>> groups;
  std::map<std::string, std::vector<std::size_t>> groups_of_key;
  for (const Member& member : members) {
    const auto keys = kinship_keys(member);
    const auto is_own = [&](std::size_t group) { return are_peers(*groups[group].front(), member); };
    std::size_t own = groups.size();
    for (const auto& key : keys) {
      const auto& candidates = groups_of_key[key];
      if (const auto found = std::ranges::find_if(candidates, is_own); found != candidates.end())
        own = std::min(own, *found);
    }
    if (own == groups.size()) {
      groups.emplace_back();
      for (const auto& key : keys) groups_of_key[key].push_back(own);
    }
    groups[own].push_back(&member);
  }
  return groups;
}

Span common_span(const std::vector<const Member*>& group) {
  std::vector<Time> starts;
  std::vector<Time> ends;
  for (const Member* member : group) {
    if (member->steady.empty()) continue;
    starts.push_back(member->steady.from);
    ends.push_back(member->steady.to);
  }
  if (starts.empty()) return {};
  return {median(starts), median(ends)};
}

// For each GPU, the share of the span in which it was far from its peers.
std::vector<double> shares_apart(const std::vector<const Member*>& group, const Span& span, double points) {
  const std::size_t count = std::min(max_parts, group.front()->gpu->downsampled.cells().size());
  std::vector<std::vector<Rollup>> busy;
  busy.reserve(group.size());
  for (const Member* member : group)
    busy.push_back(member->gpu->downsampled.parts(signal::Busy, span, count));
  std::vector<double> apart(group.size());
  double compared = 0;
  for (std::size_t part = 0; part < count; ++part) {
    std::vector<double> means;
    for (const auto& parts : busy) {
      if (!parts[part].empty()) means.push_back(*parts[part].mean());
    }
    if (means.size() < group.size()) continue;
    const double peer_busy = median(means);
    ++compared;
    for (auto [mean, parts_apart] : std::views::zip(means, apart))
      parts_apart += std::abs(mean - peer_busy) >= points ? 1 : 0;
  }
  for (double& share : apart) share = 100 * share / std::max(compared, 1.0);
  return apart;
}

Finding describe(double busy, double peer_busy, double apart_pct, std::size_t peers, bool sure) {
  const bool idles = busy < peer_busy;
  const std::string_view hedge = sure ? "The" : "If they are ranks of one job, the";
  return {
      .sure = sure,
      .summary =
          fmt::format("This GPU was {} busy, against {} for its {}. {} others {} for {} of the time.",
                      percent(busy), percent(peer_busy), counted(peers, "peer"), hedge,
                      idles ? "wait for it in a collective, which counts as busy," : "wait for it to finish",
                      percent(std::abs(busy - peer_busy))),
      .advice =
          idles ? "Find what this rank does on the host while the others wait, such as writing checkpoints, "
                  "logging or loading data. Do it less often, in the background, or spread it over the ranks."
                : "Check this GPU's clocks and temperature, and whether its rank gets more work than the "
                  "others.",
      .evidence = {{"busy_pct", busy},
                   {"peer_busy_pct", peer_busy},
                   {"share_pct", apart_pct},
                   {"peers", static_cast<double>(peers)}}};
}

std::vector<Finding> judge(const std::vector<const Member*>& group, bool known, const Thresholds& limits,
                           StragglingJobs& jobs) {
  const Span span = common_span(group);
  const bool started_together = std::ranges::all_of(group, &Member::start_was_seen);
  if (span.length().count() < 0.9 * limits.steady_s || group.size() < (known || started_together ? 2U : 3U))
    return {};
  std::vector<double> means;
  for (const Member* member : group) {
    const Rollup busy = member->gpu->downsampled.over(signal::Busy, span);
    if (busy.empty() || busy.covered() < 4 * member->gpu->downsampled.cells().front().sample_length())
      return {};
    means.push_back(*busy.mean());
  }
  const double peer_busy = median(means);
  // Smaller distances mean something where the GPUs are known to be one job's.
  const double farthest = std::max(peer_busy - std::ranges::min(means), std::ranges::max(means) - peer_busy);
  const bool is_far = farthest >= limits.straggler_points / 2;
  double points = limits.straggler_points;
  if (known) points /= is_far ? 2 : 4;
  const auto is_odd = [&](double mean) { return std::abs(mean - peer_busy) >= points; };
  const auto odd = static_cast<std::size_t>(std::ranges::count_if(means, is_odd));
  // The ranks of one job move in step. Jobs that only look alike do not.
  const bool in_step = std::ranges::all_of(means, [&](double mean) {
    return is_odd(mean) || std::abs(mean - peer_busy) < limits.straggler_points / 2;
  });
  if (odd == 0 || odd * 2 > group.size() || !(in_step || known)) return {};

  std::vector<Finding> findings;
  const auto apart = shares_apart(group, span, points);
  const bool peers_rest = std::ranges::any_of(means, [&](double mean) { return mean >= peer_busy + points; });
  for (const auto [member, mean, apart_pct] : std::views::zip(group, means, apart)) {
    jobs[member->gpu] = {.idleness = is_odd(mean) || peers_rest, .kernels = is_far};
    if (!is_odd(mean)) continue;
    const bool sure = (known || started_together) && group.size() > 2;
    Finding& finding = findings.emplace_back(describe(mean, peer_busy, apart_pct, group.size() - odd, sure));
    // The whole job loses the time in which one waits for the other.
    finding.judged_s = member->gpu->downsampled.over(signal::Busy, span).covered().count() *
                       static_cast<double>(group.size()) / static_cast<double>(odd);
    finding.judged = "the steady state";
    finding.lost_s = finding.judged_s.times(std::abs(mean - peer_busy) / 100);
    if (std::abs(mean - peer_busy) < limits.pause_share_pct) finding.severity = Severity::Info;
    finding.span = span;
    finding.gpus = {member->gpu->id};
  }
  return findings;
}

}  // namespace

std::vector<Finding> stragglers(const RunSeries& series, std::span<const GpuSeries* const> gpus,
                                std::span<const Span> steady, StragglingJobs& jobs) {
  std::vector<Member> members;
  for (const auto [gpu, span] : std::views::zip(gpus, steady)) {
    if (auto member = member_for(*gpu, span, series.span())) members.push_back(std::move(*member));
  }
  const auto groups = peer_groups(members);
  std::vector<Finding> findings;
  for (const auto& group : groups) {
    const bool known = std::ranges::all_of(
        group, [&](const Member* member) { return is_known_as_one_job(*member->gpu, *group.front()->gpu); });
    findings.append_range(judge(group, known, series.limits(), jobs));
  }
  return findings;
}

}  // namespace gpusol::rules
