#include "sources/live/nvidia/counter_holders.hpp"

#include <fmt/format.h>

#include <array>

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
    "Read its exporter's figures with `--dcgm-url localhost:9400`, or free the counters with `dcgmi profile "
    "--pause`";

// A profiler is the likeliest holder while it runs, since a monitor would have had to let go for it.
constexpr auto known_holders = std::to_array<Known>({
    {"ncu", {.program = "Nsight Compute", .remedy = wait, .is_profiler = true, .always_takes_them = true}},
    {"nv-nsight-cu-cl",
     {.program = "Nsight Compute", .remedy = wait, .is_profiler = true, .always_takes_them = true}},
    {"nsys", {.program = "Nsight Systems", .remedy = wait, .is_profiler = true}},
    {"dcgm-exporter", {.program = "dcgm-exporter", .remedy = use_dcgm}},
    {"nv-hostengine", {.program = "DCGM", .remedy = use_dcgm}},
    {sampler_process_name, {.program = "another gpusol", .remedy = wait}},
    {"utlz", {.program = "Utilyze", .remedy = wait}},
    {"dynolog", {.program = "dynolog", .remedy = "Free the counters with `dyno dcgm-pause`"}},
});

}  // namespace

std::vector<CounterHolder> find_holders(const std::string& procfs) {
  const auto self = to_integer(read_link(procfs + "/self").value_or(""));
  std::vector<std::pair<const Known*, int>> found;
  for (const auto& entry : list_directory(procfs)) {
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

std::string name_likely_holder(const std::vector<CounterHolder>& holders) {
  if (holders.empty()) {
    return "No profiler or monitor shows from here: look on the host and in other containers for Nsight, "
           "DCGM or another gpusol";
  }
  const CounterHolder& first = holders.front();
  return fmt::format("The likely holder is {} (PID {}). {}", first.program, first.pid, first.remedy);
}

}  // namespace gpusol::nvidia
