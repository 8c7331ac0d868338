#include "sources/live/nvidia/counter_holders.hpp"

#include <fmt/format.h>

#include <array>

#include <utility>
#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "sources/live/host/process_table.hpp"

namespace gpusol::nvidia {
namespace {

struct Known {
  std::string_view process_name;
  CounterHolder holder;
};

constexpr std::string_view wait = "SOL returns when it ends";
constexpr std::string_view use_dcgm =
    "Read its exporter's figures with `--dcgm-url localhost:9400`. Or free the counters with `dcgmi profile "
    "--pause`, and ask for them with `--counters pm-sampling`";

// A profiler is the likeliest holder while it runs, since a monitor would have had to let go for it.
constexpr auto known_holders = std::to_array<Known>({
    {"ncu", {.program = "Nsight Compute", .remedy = wait, .is_profiler = true}},
    {"nv-nsight-cu-cl", {.program = "Nsight Compute", .remedy = wait, .is_profiler = true}},
    {"nsys", {.program = "Nsight Systems", .remedy = wait, .is_profiler = true}},
    {"dcgm-exporter", {.program = "dcgm-exporter", .remedy = use_dcgm, .is_dcgm = true}},
    {"nv-hostengine", {.program = "DCGM", .remedy = use_dcgm, .is_dcgm = true}},
    {sampler_process_name, {.program = "another gpusol", .remedy = wait}},
    {"utlz", {.program = "Utilyze", .remedy = wait}},
    {"dynolog", {.program = "dynolog", .remedy = "Free the counters with `dyno dcgm-pause`"}},
});

std::vector<CounterHolder> holders_among(const std::vector<std::string>& entries, const std::string& procfs) {
  const auto self = to_integer(read_link(procfs + "/self").value_or(""));
  std::vector<std::pair<const Known*, int>> found;
  for (const auto& entry : entries) {
    const auto pid = to_integer(entry);
    if (!pid || pid == self) continue;
    const auto stat = parse_process_stat(read_file(fmt::format("{}/{}/stat", procfs, entry)).value_or(""));
    if (!stat || stat->parent == self || stat->state == 'Z') continue;
    const auto* kind = std::ranges::find(known_holders, stat->name, &Known::process_name);
    if (kind != known_holders.end())
      found.emplace_back(kind, kind->process_name == sampler_process_name ? stat->parent : *pid);
  }
  std::ranges::sort(found);
  std::vector<CounterHolder> holders;
  for (const auto& [kind, pid] : found) holders.emplace_back(kind->holder).pid = pid;
  return holders;
}

}  // namespace

std::vector<CounterHolder> find_holders(const std::string& procfs) {
  return holders_among(list_directory(procfs), procfs);
}

// A process gets its name soon after its start, so the older ones are read only now and then.
const std::vector<CounterHolder>& HolderWatch::holders() {
  using namespace std::chrono_literals;
  const Deadline now = steady_now();
  if (now - looked_at_ < 200ms) return holders_;
  const bool is_first = std::exchange(looked_at_, now) == Deadline{};
  if (is_first || now - all_read_at_ > 10s) all_read_at_ = now;
  std::map<std::string, Deadline> present;
  std::vector<std::string> wanted;
  for (const std::string& entry : list_directory(procfs_)) {
    const auto known = first_seen_.find(entry);
    const Deadline seen_at = present[entry] = known != first_seen_.end() ? known->second : now;
    if (all_read_at_ == now || now - seen_at < 3s) wanted.push_back(entry);
  }
  for (const CounterHolder& holder : holders_) wanted.push_back(std::to_string(holder.pid));
  std::ranges::sort(wanted);
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  first_seen_ = std::move(present);
  return holders_ = holders_among(wanted, procfs_);
}

std::string name_likely_holder(const std::vector<CounterHolder>& holders) {
  if (holders.empty()) {
    return "No profiler or monitor is visible from here: look on the host and in other containers for "
           "Nsight, DCGM or another gpusol";
  }
  const CounterHolder& first = holders.front();
  return fmt::format("The likely holder is {} (PID {}). {}", first.program, first.pid, first.remedy);
}

}  // namespace gpusol::nvidia
