#include "views/text/status.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/utf8.hpp"
#include "model/absolute.hpp"
#include "model/sol.hpp"
#include "model/throttle.hpp"
#include "views/text/servers.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace {

std::string with_limiter(std::string figure, std::span<const SolPart> parts, const GpuReadings& readings) {
  const auto* part = limiter_of(parts, readings);
  if (part == nullptr || readings.*part->field == 0.0) return figure;
  return fmt::format("{} {}", part->name, figure);
}

std::vector<std::string> device_cells(std::string label, std::string_view name, const GpuReadings& r) {
  return {std::move(label),
          std::string{name},
          percent(r.busy_pct),
          with_limiter(compute_sol(r.compute_sol_pct, compute_is_lower_bound(r)), compute_parts, r),
          with_limiter(percent(r.memory_sol_pct), memory_parts, r),
          out_of(gibibytes(r.memory_used_bytes), gibibytes(r.memory_total_bytes))};
}

std::string absolute_figures(const Gpu& gpu) {
  std::vector<std::string> parts;
  if (const auto [tflops, precision] = estimate_flops(gpu); tflops.value_or(0) >= 0.05)
    parts.push_back(fmt::format("about {} (estimate, if {})", teraflops(tflops), precision));
  if (gpu.readings.dram_pct.value_or(0) >= 0.05 && gpu.readings.dram_bytes_per_s)
    parts.push_back("DRAM " + byte_rate(gpu.readings.dram_bytes_per_s));
  return fmt::to_string(fmt::join(parts, ", "));
}

void add_gpu_notes(TextTable& table, const Gpu& gpu) {
  if (gpu.state == GpuState::Lost)
    table.add_note("lost: it fell off the bus or needs a reset. Look for Xid in dmesg.");
  if (gpu.state == GpuState::Stalled) {
    table.add_note(fmt::format("stalled: no answer from the driver{}.",
                               gpu.reading_age ? " for " + duration(*gpu.reading_age) : ""));
  }
  if (gpu.readings.throttle.value_or(0) != 0) {
    table.add_note("clock held back by " + throttle_words(gpu.readings.throttle));
  }
  if (const auto line = absolute_figures(gpu); !line.empty()) table.add_note(line);
  if (gpu.memory_shared) table.add_note("memory is shared with the host");
}

std::string gpu_table(const Frame& frame) {
  TextTable table{{{"GPU"},
                   {"Name", TextTable::Kind::Name},
                   {"Busy"},
                   {"Compute SOL"},
                   {"Memory SOL"},
                   {"Memory GiB"},
                   {"Power W"},
                   {"°C"}}};
  for (const auto& gpu : frame.gpus) {
    auto cells = device_cells(gpu_label(gpu.index, gpu.id), short_gpu_name(gpu.name), gpu.readings);
    cells.push_back(out_of(fixed(gpu.readings.power_w, 0), fixed(gpu.readings.power_limit_w, 0)));
    cells.push_back(fixed(gpu.readings.temperature_c, 0));
    table.add_row(std::move(cells));
    add_gpu_notes(table, gpu);
    for (const auto& slice : gpu.slices) {
      const auto profile = std::string_view{slice.name}.substr(slice.name.rfind(' ') + 1);
      table.add_row(device_cells("", fmt::format("└ gi{} {}", slice.instance_id, profile), slice.readings));
    }
  }
  return table.render();
}

std::string host_lines(const HostReadings& host) {
  if (!host.cpu_total_cores && !host.memory_total_bytes) return {};
  const auto part = [](std::string_view name, Reading first, Reading second) {
    return first && second ? fmt::format(" ({} {}, {})", name, byte_rate(first), byte_rate(second)) : "";
  };
  const auto pressure = [](Reading share) {
    return share ? fmt::format(", pressure {}", percent(share)) : "";
  };
  return wrapped("CPU      ", fmt::format("{} of {} cores{}", fixed(host.cpu_used_cores, 1),
                                          fixed(host.cpu_total_cores, 0), pressure(host.cpu_pressure_pct))) +
         wrapped("Memory   ",
                 fmt::format("{} of {} GiB{}", gibibytes(host.memory_used_bytes),
                             gibibytes(host.memory_total_bytes), pressure(host.memory_pressure_pct))) +
         wrapped("Network  ",
                 fmt::format(
                     "{} in, {} out{}", byte_rate(host.rx_bytes_per_s), byte_rate(host.tx_bytes_per_s),
                     part("InfiniBand", host.infiniband_rx_bytes_per_s, host.infiniband_tx_bytes_per_s))) +
         wrapped("Storage  ", fmt::format("{} read, {} written{}{}", byte_rate(host.read_bytes_per_s),
                                          byte_rate(host.write_bytes_per_s),
                                          part("NFS", host.nfs_read_bytes_per_s, host.nfs_write_bytes_per_s),
                                          pressure(host.storage_pressure_pct)));
}

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string workload_table(const Frame& frame) {
  TextTable table{{{"Workload", TextTable::Kind::Name},
                   {"Name", TextTable::Kind::Name},
                   {"User", TextTable::Kind::Name},
                   {"GPUs", TextTable::Kind::Name},
                   {"CPU cores"},
                   {"Throttled"},
                   {"Memory GiB"}}};
  for (const auto& workload : frame.workloads) {
    const auto& r = workload.readings;
    const auto gpus =
        workload.gpus | std::views::transform([&](const auto& id) { return label_of(frame, id); });
    const Reading cores = r.cpu_allocated_cores;
    table.add_row({workload.id, or_dash(workload.name), or_dash(workload.user),
                   or_dash(fmt::to_string(fmt::join(gpus, ","))),
                   out_of(fixed(r.cpu_used_cores, 1), cores ? fmt::format("{:.3g}", *cores) : "-"),
                   percent(r.cpu_throttled_pct),
                   out_of(gibibytes(r.memory_used_bytes), gibibytes(r.memory_allocated_bytes))});
  }
  return table.render();
}

std::string process_table(const Frame& frame) {
  TextTable table{{{"GPU"},
                   {"PID"},
                   {"User", TextTable::Kind::Name},
                   {"Busy"},
                   {"GPU GiB"},
                   {"Cores"},
                   {"RSS GiB"},
                   {"Command", TextTable::Kind::Name}}};
  for (const auto& gpu : frame.gpus) {
    for (const auto& process : frame.processes) {
      const auto use = std::ranges::find(process.gpus, gpu.id, &GpuUse::id);
      if (use == process.gpus.end()) continue;
      const auto label = gpu_label(gpu.index, gpu.id);
      table.add_row({use->instance_id ? slice_id(label, *use->instance_id) : label,
                     fmt::to_string(process.pid), or_dash(process.user), percent(use->busy_pct),
                     gibibytes(use->memory_bytes), fixed(process.cpu_cores, 1), gibibytes(process.rss_bytes),
                     process.resolved ? process.command : "(not visible from here)"});
    }
  }
  return table.render();
}

std::string source_problems(const Frame& frame) {
  std::string text;
  for (const auto& source : frame.sources) {
    if (source.is_fault()) text += wrapped("! ", source.detail + '.');
  }
  return text;
}

}  // namespace

std::string status_text(const Frame& frame, const Assessment& assessment, const TimeFormat& format) {
  std::string text = frame.node.empty() ? "" : shortened(frame.node, 50) + "  ";
  text.append(frame_time(frame.time, frame.clock, format)).append("\n");
  for (const auto& section : {wrapped("", assessment.headline.text()), gpu_table(frame),
                              source_problems(frame), servers_text(server_facts(frame, assessment.ceilings)),
                              host_lines(frame.host), workload_table(frame), process_table(frame)}) {
    if (!section.empty()) text.append("\n").append(section);
  }
  return text;
}

}  // namespace gpusol
