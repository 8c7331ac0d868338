#include "sources/live/amd/card_reader.hpp"

#include <utility>

#include "base/strings.hpp"
#include "model/sol.hpp"
#include "sources/live/amd/sensors.hpp"

namespace gpusol::amd {

const GpuMessage& CardReader::identify() {
  // ROCm spells it the same way.
  if (const KernelFile id = card_.file("unique_id"); to_integer<std::uint64_t>(trim(id.text()), 16) > 0U)
    message_.uuid.assign(fmt::format("GPU-{}", trim(id.text())));
  message_.name.assign(card_.name());
  message_.pci_address.assign(card_.pci_address);
  return message_;
}

const GpuMessage& CardReader::read(std::uint32_t tick) {
  message_.tick = tick;
  message_.slice_count = message_.process_count = 0;
  message_.lost = !card_.file("uevent").text().contains("DRIVER=amdgpu");
  if (message_.lost) return message_;

  GpuReadings& readings = message_.readings;
  if (card_.is_asleep()) {
    readings = missing_gpu_readings(Missing::Asleep);
    table_ = {};
    xgmi_rx_ = xgmi_tx_ = {};
    slow_timer_.hurry();
  } else {
    read_awake();
  }
  read_memory(card_, message_.memory_shared, readings);
  for (const auto& metric : gpu_metrics)
    readings.*metric.field = plausible(readings.*metric.field, metric.unit);
  message_.sol_source = readings.dram_pct ? SolSource::Amdgpu : SolSource::None;
  read_processes();
  return message_;
}

void CardReader::read_awake() {
  if (slow_timer_.is_due()) {
    read_limits(card_, slow_readings_);
    read_errors(card_, slow_readings_);
    nodes_ = find_kfd_nodes(sysfs_, card_);
  }
  GpuReadings& readings = message_.readings = slow_readings_;
  read_sensors(card_, readings);
  const Deadline now = steady_now();
  const Seconds elapsed = now - std::exchange(read_at_, now);
  const MetricsTable before = std::exchange(table_, read_metrics_table(card_.file("gpu_metrics")));
  const GpuReadings& firmware = table_.readings;
  fill_gaps(readings, firmware);
  message_.memory_shared = message_.memory_shared || table_.is_of_apu;

  // The files have the link to the card's own bridge, which is always at its best.
  if (firmware.pcie_width.value_or(0) > 0) readings.pcie_width = firmware.pcie_width;
  readings.pcie_generation = firmware.pcie_generation.or_else(readings.pcie_generation);
  if (table_.ticks.front()) readings.throttle = throttle_between(before, table_);
  readings.xgmi_rx_bytes_per_s = xgmi_rx_.update(table_.xgmi_read_bytes, elapsed);
  readings.xgmi_tx_bytes_per_s = xgmi_tx_.update(table_.xgmi_written_bytes, elapsed);
  // Before MI200 the energy has 32 bits, which last for minutes. An MI250's second die gives 0 for the
  // first's.
  if ((!table_.is_of_mi300 && !card_.is_mi200()) || readings.energy_total_j == 0.0)
    readings.energy_total_j = Missing::NotSupported;
  if (readings.power_w == 0.0) readings.power_w = Missing::NotSupported;
  drop_counters(readings, Missing::NeedsProfiler);
  if (!table_.is_of_mi300) return;
  readings.dram_pct = firmware.dram_pct;
  readings.memory_busy_pct = Missing::NotSupported;
}

void CardReader::read_processes() {
  const bool is_split = nodes_.size() > 1;
  message_.processes_listed = nodes_.empty() && card_.is_instinct() ? Reading{Missing::NotVisible} : 1.0;
  for (int number = 0; const KfdNode& node : std::span{nodes_}.first(std::min(nodes_.size(), max_slices))) {
    const Reading used =
        add_kfd_processes(sysfs_, node, is_split ? std::optional{number} : std::nullopt, message_);
    if (!used) message_.processes_listed = used;
    if (!is_split) break;
    SliceMessage& slice = message_.slices.at(message_.slice_count++);
    slice = {.instance_id = number, .readings = missing_gpu_readings(Missing::NotSupported)};
    slice.name.assign(fmt::format("{} 1/{}", message_.name.view(), nodes_.size()));
    drop_counters(slice.readings, Missing::NeedsProfiler);
    slice.readings.busy_pct = table_.busy_pct_of(number++, nodes_.size());
    slice.readings.memory_used_bytes = used;
    slice.readings.memory_total_bytes = plausible(node.memory_bytes, Unit::Bytes);
  }
  // An Instinct does not draw, which spares its host the look at every process.
  if (!card_.is_instinct()) clients_.add_to(message_);
}

}  // namespace gpusol::amd
