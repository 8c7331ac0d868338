#include "sources/live/amd/drm_clients.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/strings.hpp"
#include "model/metric.hpp"
#include "sources/live/host/kernel_files.hpp"

namespace gpusol::amd {
namespace {

// "2068 KiB". Linux 6.13 renamed the line.
Reading client_memory(const KernelFile& info) {
  const std::string_view key =
      info.text().contains("drm-resident-vram:") ? "drm-resident-vram:" : "drm-memory-vram:";
  const auto unit = word_at(rest_of_line(info.text(), key).value_or(""), 1);
  if (unit == "KiB" || unit == "MiB") return info.number(key).times(unit == "KiB" ? kibibyte : mebibyte);
  return unit.empty() ? info.number(key) : Missing::ReadFailed;
}

}  // namespace

std::optional<ProcessMessage> DrmClients::read_process(int pid, std::span<const std::string> descriptors,
                                                       EngineTimes& known, Seconds elapsed,
                                                       std::set<std::string>& counted) const {
  std::optional<ProcessMessage> process;
  EngineTimes engine_ns;
  std::map<std::string_view, Reading> busy_ns;
  for (const auto& number : descriptors) {
    const KernelFile info{fmt::format("{}/{}/fdinfo/{}", procfs_, pid, number)};
    const auto fact = [&](std::string_view key) { return trim(rest_of_line(info.text(), key).value_or("")); };
    const std::string client{fact("drm-client-id:")};
    if (fact("drm-pdev:") != pci_address_ || !counted.insert(client).second) continue;
    if (!process) process = {.pid = pid, .memory_bytes = 0.0};
    process->memory_bytes = process->memory_bytes + client_memory(info);
    // The driver leaves out an engine that the client has not used, and a count can step back.
    for (const std::string_view engine : {"drm-engine-gfx:", "drm-engine-compute:"}) {
      const auto before = known.find(client + std::string{engine});
      const bool is_new = before == known.end();
      const double total = std::max(info.number(engine).value_or(0), is_new ? 0 : before->second);
      engine_ns[client + std::string{engine}] = total;
      Reading& sum = busy_ns.try_emplace(engine, 0.0).first->second;
      sum = sum + (is_new ? Reading{Missing::WarmingUp} : total - before->second);
    }
  }
  known = std::move(engine_ns);
  if (!process) return process;
  const Reading busiest = std::ranges::max_element(busy_ns, {}, [](const auto& entry) {
                            return entry.second.value_or(0);
                          })->second;
  process->busy_pct = percent_of_time(busiest.times(1e-9 / elapsed.count()));
  return process;
}

void DrmClients::add_to(GpuMessage& message) {
  const Deadline now = steady_now();
  const Seconds elapsed = now - std::exchange(read_at_, now);
  const auto computing = std::span{message.processes}.first(message.process_count);
  std::set<std::string> counted;
  auto earlier = std::exchange(engine_times_, {});
  for (const auto& [pid, descriptors] : holders_.find()) {
    const auto process =
        read_process(pid, descriptors, engine_times_[pid] = std::move(earlier[pid]), elapsed, counted);
    if (!process || (process->memory_bytes == 0.0 && process->busy_pct.value_or(0) == 0)) continue;
    if (!std::ranges::contains(computing, pid, &ProcessMessage::pid) && message.process_count < max_processes)
      message.processes.at(message.process_count++) = *process;
  }
}

}  // namespace gpusol::amd
