#include "sources/host/process_tree.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "platform/strings.hpp"

namespace gpusol {
namespace {

// These give each worker a process group of its own.
bool is_launcher(const ProcessStat& stat, std::string_view command) {
  constexpr auto names =
      std::to_array<std::string_view>({"torchrun", "pt_elastic", "deepspeed", "accelerate", "mpirun",
                                       "mpiexec", "orted", "prted", "horovodrun"});
  const auto program = word_at(command, 1);
  return std::ranges::contains(names, stat.name) ||
         std::ranges::contains(names, program.substr(program.rfind('/') + 1)) ||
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

void ProcessTree::read(ProcessTable& table, Lineage& lineage, Seconds elapsed, WorkloadReadings& readings) {
  const bool first_round = members_.empty();
  std::vector<Member> members;
  std::unordered_set<int> pids;
  Reading rss_bytes = 0.0;
  Totals grown{0.0, 0.0, 0.0};
  const auto add = [&grown](const Totals& totals, double sign) {
    for (auto [sum, total] : std::views::zip(grown, totals)) sum = sum + total.times(sign);
  };
  const auto admit = [&](ProcessTable::Entry& entry, const Member* before) {
    // An exited process that is not yet reaped shows its I/O to root alone.
    InOut io = table.io(entry);
    if (entry.stat.state == 'Z' && !io.in) {
      io = before != nullptr ? InOut{.in = before->totals[1], .out = before->totals[2]}
                             : InOut{.in = 0.0, .out = 0.0};
    }
    members.emplace_back(entry.pid, entry.stat.parent, entry.stat.start_ticks,
                         Totals{entry.stat.cpu_s + entry.stat.reaped_cpu_s, io.in, io.out});
    pids.insert(entry.pid);
    rss_bytes = rss_bytes + entry.stat.rss_bytes;
    add(members.back().totals, 1);
  };

  std::unordered_set<int> reaped;
  for (const Member& member : members_) {
    auto* entry = table.find(member.pid);
    const bool lives = entry != nullptr && entry->stat.start_ticks == member.start_ticks;
    if (lives) admit(*entry, &member);
    // An orphan takes its totals with it. Any other's are now within an ancestor's.
    const bool absorbed = !lives && (pids.contains(member.parent) || reaped.contains(member.parent));
    if (absorbed) reaped.insert(member.pid);
    if (lives || absorbed) add(member.totals, -1);
  }
  if (auto* root = first_round ? table.find(root_) : nullptr; root != nullptr) admit(*root, nullptr);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const int pid = members[i].pid;
    for (const int child : first_round ? lineage.children(pid) : lineage.new_children(pid)) {
      if (auto* entry = pids.contains(child) ? nullptr : table.find(child); entry != nullptr)
        admit(*entry, nullptr);
    }
  }
  members_ = std::move(members);

  // A child reaped between the reads of its parent and itself shows up in the parent a round late.
  for (auto [sum, owed] : std::views::zip(grown, owed_)) {
    if (sum.value_or(0) >= owed) sum = sum + -owed;
    owed = first_round ? 0 : std::max(0.0, -sum.value_or(0));
    if (sum && first_round) sum = Missing::WarmingUp;
    if (sum) sum = *sum < -1e-6 ? Reading{Missing::CounterReset} : std::max(0.0, *sum) / elapsed.count();
    if (members_.empty()) sum = Missing::NotVisible;
  }
  readings.cpu_used_cores = grown[0];
  readings.read_bytes_per_s = grown[1];
  readings.write_bytes_per_s = grown[2];
  readings.memory_used_bytes = members_.empty() ? Missing::NotVisible : rss_bytes;
}

}  // namespace gpusol
