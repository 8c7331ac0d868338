#include "sources/live/amd/metrics_table.hpp"

#include <cmath>
#include <limits>

#include <utility>
#include "model/catalogue.hpp"
#include "model/rate.hpp"
#include "model/throttle.hpp"
#include "sources/live/amd/tagged_table.hpp"

namespace gpusol::amd {
namespace {

/// Where a version keeps its figures, in bytes. 0 is nowhere.
struct Layout {
  int version;
  std::size_t hotspot, power, activity, energy, core_clock, memory_clock, pcie_width;
  std::size_t replays, xgmi, ticks, link_states, bandwidth;
  std::size_t partitions, partition_size;
};

constexpr auto layouts =
    std::to_array<Layout>({{3, 6, 22, 16, 24, 54, 58, 74},
                           {4, 4, 10, 12, 24, 240, 280, 48, 88, 104},
                           {5, 4, 10, 12, 88, 312, 352, 112, 152, 176},
                           {6, 4, 10, 12, 16, 264, 304, 60, 104, 128, 32, 0, 0, 312, 168},
                           {7, 4, 10, 12, 24, 296, 336, 68, 112, 136, 40, 264, 16, 344, 232},
                           {8, 4, 10, 12, 24, 296, 336, 68, 112, 136, 40, 264, 16, 344, 440}});

constexpr std::size_t xgmi_links = 8, chiplets = 8;

/// All ones is the driver's mark for a figure that the GPU lacks.
class TableBytes {
 public:
  explicit TableBytes(std::string_view bytes) : bytes_{bytes} {
    bytes_ = bytes.substr(0, static_cast<std::size_t>(at<std::uint16_t>(0, true).value_or(0)));
  }

  template <class Number>
  [[nodiscard]] Reading at(std::size_t offset, bool exists) const {
    Number number{};
    if (!exists) return Missing::NotSupported;
    if (offset + sizeof number > bytes_.size()) return Missing::ReadFailed;
    bytes_.copy(reinterpret_cast<char*>(&number), sizeof number, offset);
    return number == std::numeric_limits<Number>::max() ? Reading{Missing::NotSupported}
                                                        : static_cast<double>(number);
  }

  /// One of several that follow each other.
  template <class Number = std::uint16_t>
  [[nodiscard]] Reading field(std::size_t offset, std::size_t place = 0) const {
    return at<Number>(offset + (place * sizeof(Number)), offset != 0);
  }

  /// Of those that the GPU has.
  template <class Number>
  [[nodiscard]] Rollup fields(std::size_t offset, std::size_t count) const {
    Rollup all;
    if (field<Number>(offset, count - 1) == Missing::ReadFailed) return all;
    for (std::size_t place = 0; place < count; ++place) {
      if (const Reading value = field<Number>(offset, place)) all.add(*value, Seconds{1});
    }
    return all;
  }

  [[nodiscard]] Rollup fields(const TaggedField& tagged) const {
    if (tagged.count == 0) return {};
    switch (tagged.width) {
      case 1: return fields<std::uint8_t>(tagged.offset, tagged.count);
      case 2: return fields<std::uint16_t>(tagged.offset, tagged.count);
      case 4: return fields<std::uint32_t>(tagged.offset, tagged.count);
      default: return fields<std::uint64_t>(tagged.offset, tagged.count);
    }
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

Reading sum_of(const Rollup& all) {
  return all.empty() ? Missing::NotSupported : Reading{std::round(*all.mean() * all.covered().count())};
}

// Version 1.3 has 16 bits each for power, current and heat. Radeon RX 7000 sets a bit of heat at any
// temperature.
Reading throttle_in(const TableBytes& table) {
  const Reading power = table.field(112);
  const Reading current = table.field(112, 1);
  const Reading heat = table.field(112, 2);
  if (const Reading all = power + current + heat; !all) return all;
  const bool is_hot = *heat != 0 && table.fields<std::uint16_t>(4, 6).max().value_or(0) >= 80;
  return throttle_from_mask((*power + *current != 0 ? throttle_bit("power-cap") : 0) |
                            (is_hot ? throttle_bit("software-thermal") : 0));
}

void count_links(const Rollup& states, GpuReadings& readings) {
  if (states.max().value_or(2) > 1) return;
  readings.links_up = sum_of(states);
  readings.links_down = states.covered().count() - *sum_of(states);
}

void read_xgmi(const TableBytes& table, const Layout& layout, MetricsTable& result) {
  const auto traffic = [&](std::size_t direction) {
    const std::size_t offset =
        layout.xgmi == 0 ? 0 : layout.xgmi + (direction * xgmi_links * sizeof(std::uint64_t));
    return sum_of(table.fields<std::uint64_t>(offset, xgmi_links)).times(kibibyte);
  };
  result.xgmi_read_bytes = traffic(0);
  result.xgmi_written_bytes = traffic(1);
  count_links(table.fields<std::uint16_t>(layout.link_states, xgmi_links), result.readings);
}

void read_tagged(const TableBytes& table, MetricsTable& result) {
  auto places = find_tagged_fields(table.bytes());
  const auto all = [&](Tag tag) { return table.fields(places[tag]); };
  const auto mean = [&](Tag tag) { return all(tag).empty() ? Missing::NotSupported : all(tag).mean(); };
  GpuReadings& r = result.readings;
  r.temperature_c = mean(Tag::Hotspot);
  r.memory_temperature_c = mean(Tag::MemoryTemperature);
  r.power_w = mean(Tag::Power);
  r.busy_pct = mean(Tag::Activity);
  r.dram_pct = mean(Tag::MemoryActivity);
  r.dram_peak_bytes_per_s = mean(Tag::Bandwidth).times(1e9);
  r.energy_total_j = mean(Tag::Energy).times(1.0 / 65'536);
  r.sm_clock_mhz = mean(Tag::CoreClocks);
  r.memory_clock_mhz = mean(Tag::MemoryClock);
  r.pcie_width = mean(Tag::PcieWidth);
  r.pcie_generation = pcie_generation_of(mean(Tag::PcieSpeed).times(0.1));
  r.pcie_replays_total = mean(Tag::Replays);
  result.xgmi_read_bytes = sum_of(all(Tag::XgmiRead)).times(kibibyte);
  result.xgmi_written_bytes = sum_of(all(Tag::XgmiWritten)).times(kibibyte);
  count_links(all(Tag::LinkStates), r);
  for (int id = std::to_underlying(Tag::Ticks); auto& ticks : result.ticks)
    ticks = mean(static_cast<Tag>(id++));
  const TaggedField busy = places[Tag::ChipletBusy];
  for (std::size_t place = 0; place < std::min(busy.count, chiplets); ++place) {
    const Rollup one = table.fields({busy.offset + (place * busy.width), 1, busy.width});
    if (!one.empty()) result.chiplet_busy_pct.push_back(*one.mean());
  }
}

}  // namespace

Reading pcie_generation_of(Reading gigatransfers) {
  constexpr std::array speeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
  if (!gigatransfers) return gigatransfers;
  const auto* found =
      std::ranges::find_if(speeds, [&](double speed) { return std::abs(speed - *gigatransfers) < 0.05; });
  return found != speeds.end() ? Reading{1.0 + static_cast<double>(found - speeds.begin())}
                               : Missing::OutOfRange;
}

MetricsTable read_metrics_table(const KernelFile& file) {
  const TableBytes table{file.text()};
  const Reading format = table.field<std::uint8_t>(2);
  const auto* layout = std::ranges::find(layouts, table.field<std::uint8_t>(3).value_or(0), &Layout::version);
  const bool is_known = format == 1.0 && layout != layouts.end();
  const Missing reason = format ? Missing::NotSupported : file.reason();
  MetricsTable result{.readings = missing_gpu_readings(reason),
                      .is_of_apu = format.value_or(0) > 1,
                      .is_of_mi300 = format == 1.0 && table.field<std::uint8_t>(3).value_or(0) > 3,
                      .xgmi_read_bytes = reason,
                      .xgmi_written_bytes = reason};
  result.ticks.fill(reason);
  result.partition_busy_pct.fill(reason);
  if (format == 1.0 && table.field<std::uint8_t>(3) == 9.0) read_tagged(table, result);
  if (!is_known) return result;

  GpuReadings& r = result.readings;
  r.temperature_c = table.field(layout->hotspot);
  r.memory_temperature_c = table.field(layout->hotspot, 1);
  r.power_w = table.field(layout->power);
  r.busy_pct = table.field(layout->activity);
  (result.is_of_mi300 ? r.dram_pct : r.memory_busy_pct) = table.field(layout->activity, 1);
  r.energy_total_j = table.field<std::uint64_t>(layout->energy).times(1.0 / 65'536);
  r.sm_clock_mhz = table.field(layout->core_clock);
  r.memory_clock_mhz = table.field(layout->memory_clock);
  r.pcie_width = table.field(layout->pcie_width);
  r.pcie_generation = pcie_generation_of(table.field(layout->pcie_width, 1).times(0.1));
  r.pcie_replays_total = table.field<std::uint64_t>(layout->replays);
  r.dram_peak_bytes_per_s = table.field<std::uint64_t>(layout->bandwidth).times(1e9);
  // MI300 writes a constant 0 into the mask of versions 1.4 and 1.5.
  if (!result.is_of_mi300) r.throttle = throttle_in(table);
  read_xgmi(table, *layout, result);
  for (std::size_t place = 0; auto& ticks : result.ticks)
    ticks = table.field<std::uint32_t>(layout->ticks, place++);
  // The size of a partition's part has changed within a version, so the whole table's must agree.
  const std::size_t size =
      layout->partitions + (result.partition_busy_pct.size() * layout->partition_size) + 8;
  if (layout->partitions == 0 || table.at<std::uint16_t>(0, true) != static_cast<double>(size)) return result;
  for (std::size_t place = 0; auto& busy : result.partition_busy_pct) {
    const Rollup all =
        table.fields<std::uint32_t>(layout->partitions + (place++ * layout->partition_size), chiplets);
    if (!all.empty()) busy = plausible(all.mean(), Unit::Percent);
  }
  return result;
}

Reading MetricsTable::busy_pct_of(std::size_t partition, std::size_t partitions) const {
  if (chiplet_busy_pct.empty() || chiplet_busy_pct.size() % partitions != 0)
    return partition_busy_pct.at(partition);
  // Each partition has an equal run of the chiplets.
  const std::size_t size = chiplet_busy_pct.size() / partitions;
  Rollup own;
  for (const double busy : std::span{chiplet_busy_pct}.subspan(partition * size, size))
    own.add(busy, Seconds{1});
  return plausible(own.mean(), Unit::Percent);
}

Reading throttle_between(const MetricsTable& before, const MetricsTable& after) {
  constexpr auto reasons = std::to_array<std::string_view>(
      {"hardware-thermal", "power-cap", "software-thermal", "software-thermal", "software-thermal"});
  const Reading passed = growth(before.ticks.front(), after.ticks.front());
  if (passed.value_or(0) == 0) return passed ? Missing::IntervalTooShort : passed;
  std::uint64_t mask = 0;
  for (std::size_t place = 1; const auto reason : reasons) {
    const Reading held = growth(before.ticks.at(place), after.ticks.at(place));
    if (!held) return held;
    if (*held >= *passed / 100) mask |= throttle_bit(reason);
    ++place;
  }
  return throttle_from_mask(mask);
}

}  // namespace gpusol::amd
