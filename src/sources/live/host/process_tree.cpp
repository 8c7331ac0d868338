#include "sources/live/host/process_tree.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace gpusol {
namespace {

// These give each worker a process group of its own.
bool is_launcher(const ProcessStat& stat, std::string_view command) {
  constexpr auto names =
      std::to_array<std::string_view>({"torchrun", "pt_elastic", "deepspeed", "accelerate", "mpirun",
                                       "mpiexec", "orted", "prted", "horovodrun"});
  const auto program = word_at(command, 1);
  return std::ranges::contains(names, stat.name) || std::ranges::contains(names, base_name(program)) ||
         command.contains(" -m torch.distributed.") || command.contains(" -m deepspeed.launcher.");
}

}  // namespace

std::vector<int> ancestry(ProcessTable& table, int pid) {
  std::vector<int> chain;
  for (auto* entry = table.find(pid); entry != nullptr && chain.size() < 256;
       entry = table.find(entry->stat.parent)) {
    chain.push_back(entry->pid);
  }
  return chain;
}

int find_job_root(ProcessTable& table, int pid, const std::vector<int>& own_ancestors) {
  auto* top = table.find(pid);
  for (int depth = 0; top != nullptr && depth < 256; ++depth) {
    pid = top->pid;
    auto* parent = top->stat.parent > 1 ? table.find(top->stat.parent) : nullptr;
    if (parent == nullptr || std::ranges::contains(own_ancestors, parent->pid)) break;
    const auto& mine = table.details(*top);
    const auto& theirs = table.details(*parent);
    const bool same_job = parent->stat.group == top->stat.group || is_launcher(parent->stat, theirs.command);
    top = same_job && mine.uid == theirs.uid && mine.cgroups == theirs.cgroups ? parent : nullptr;
  }
  return pid;
}

void ProcessTree::RawFrame::add(const Totals& totals, double sign) {
  for (auto [sum, total] : std::views::zip(grown, totals)) sum = sum + total.times(sign);
}

void ProcessTree::RawFrame::admit(ProcessTable& table, ProcessTable::Entry& entry, const Totals& before) {
  const InOut io = table.io(entry);
  // An exited process that is not yet reaped shows its I/O to root alone.
  const bool io_hidden = entry.stat.state == 'Z' && !io.in;
  members.emplace_back(entry.pid, entry.stat.parent, entry.stat.start_ticks,
                       Totals{entry.cpu_s + entry.stat.reaped_cpu_s, io_hidden ? before[1] : io.in,
                              io_hidden ? before[2] : io.out});
  if (entry.cpu_cores.value_or(0) >= 0.85) saturated.push_back(entry.pid);
  resident[entry.pid] = entry.stat.rss_bytes;
  faulted_bytes += entry.stat.faulted_bytes;
  add(members.back().totals, 1);
}

// A process that ends hands its totals to its parent and its children to another, which may both be asleep.
void ProcessTree::catch_up_with_endings(ProcessTable& table) const {
  const auto has_ended = [&](const Member& member) { return table.find(member.pid) == nullptr; };
  if (std::ranges::none_of(members_, has_ended)) return;
  for (const Member& member : members_) table.read_again(member.pid);
}

void ProcessTree::carry_over(ProcessTable& table, RawFrame& round) const {
  std::unordered_set<int> reaped;
  for (const Member& member : members_) {
    auto* entry = table.find(member.pid);
    const bool lives = entry != nullptr && entry->stat.start_ticks == member.start_ticks;
    if (lives) round.admit(table, *entry, member.totals);
    // An orphan takes its totals with it. Any other's are now within an ancestor's.
    const bool absorbed =
        !lives && (round.resident.contains(member.parent) || reaped.contains(member.parent));
    if (absorbed) reaped.insert(member.pid);
    if (lives || absorbed) round.add(member.totals, -1);
  }
}

void ProcessTree::discover(ProcessTable& table, ChildFinder& child_finder, RawFrame& round) const {
  const auto admit = [&](int pid) {
    auto* entry = round.resident.contains(pid) ? nullptr : table.find(pid);
    if (entry != nullptr) round.admit(table, *entry, {0.0, 0.0, 0.0});
  };
  if (members_.empty()) admit(root_);
  for (std::size_t visited = 0; visited < round.members.size();) {
    const int pid = round.members[visited++].pid;
    std::ranges::for_each(members_.empty() ? child_finder.children(pid) : child_finder.new_children(pid),
                          admit);
  }
}

void ProcessTree::read(ProcessTable& table, ChildFinder& child_finder, Seconds elapsed,
                       WorkloadReadings& readings) {
  catch_up_with_endings(table);
  RawFrame round;
  carry_over(table, round);
  discover(table, child_finder, round);
  const bool first_round = members_.empty();
  members_ = std::move(round.members);
  saturated_ = std::move(round.saturated);

  // A child reaped between the reads of its parent and itself shows up in the parent a round late.
  for (auto [sum, owed] : std::views::zip(round.grown, owed_)) {
    if (sum.value_or(0) >= owed) sum = sum + -owed;
    owed = std::max(0.0, -sum.value_or(0));
    if (sum && first_round) sum = Missing::WarmingUp;
    // A parent shows its children's user and system time in whole ticks, so a little can be owed for that
    // too.
    if (sum) sum = *sum < -0.03 ? Reading{Missing::CounterReset} : std::max(0.0, *sum) / elapsed.count();
    if (members_.empty()) sum = Missing::NotVisible;
  }
  readings.cpu_used_cores = round.grown[0];
  readings.read_bytes_per_s = round.grown[1];
  readings.write_bytes_per_s = round.grown[2];
  readings.memory_used_bytes = members_.empty() ? Reading{Missing::NotVisible}
                                                : memory_.read(table, round.resident, round.faulted_bytes);
}

}  // namespace gpusol
