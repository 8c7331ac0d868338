#include "sources/live/nvidia/gauges.hpp"

#include <climits>
#include <utility>

#include "model/throttle.hpp"

namespace gpusol::nvidia {
namespace {

Reading read_temperature(const Nvml& nvml, nvmlDevice_t device) {
  nvmlTemperature_t request{.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
  if (nvml.temperature(device, &request) == NVML_SUCCESS) return request.temperature;
  return read_number(nvml.temperature_v1, device, NVML_TEMPERATURE_GPU);
}

Reading read_throttle(const Nvml& nvml, nvmlDevice_t device) {
  unsigned long long mask = 0;
  const auto code =
      nvml.clock_events ? nvml.clock_events(device, &mask) : nvml.clock_events_v1(device, &mask);
  return code == NVML_SUCCESS ? throttle_from_mask(mask) : reason_for(code);
}

// NVML states every kind of memory's clock so that the bus moves data twice in each cycle.
Reading dram_peak(Reading bus_bits, Reading clock_mhz) {
  const double peak = bus_bits.value_or(0) / 8 * 2 * clock_mhz.value_or(0) * 1e6;
  return peak > 0 ? Reading{peak} : Missing::NotSupported;
}

Reading read_engine(const auto& function, nvmlDevice_t device) {
  unsigned percent = 0;
  unsigned period_us = 0;
  const auto code = function(device, &percent, &period_us);
  return code == NVML_SUCCESS ? Reading{static_cast<double>(percent)} : reason_for(code);
}

// Small swings of the load are usual, and move none of the slow figures.
bool shows_change(const GpuReadings& before, const GpuReadings& now) {
  constexpr std::array exact{&GpuReadings::memory_used_bytes,   &GpuReadings::throttle,
                             &GpuReadings::pcie_width,          &GpuReadings::last_xid,
                             &GpuReadings::ecc_corrected_total, &GpuReadings::ecc_uncorrected_total};
  return has_moved(before.busy_pct, now.busy_pct, 10) ||
         has_moved(before.power_w, now.power_w, before.power_w.value_or(0) / 10) ||
         std::ranges::any_of(exact, [&](GpuField field) { return before.*field != now.*field; });
}

}  // namespace

void read_memory(const Nvml& nvml, nvmlDevice_t device, GpuReadings& readings) {
  const auto bytes = [](unsigned long long count) {
    return plausible(static_cast<double>(count), Unit::Bytes);
  };
  nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
  auto code = nvml.memory(device, &memory);
  readings.memory_reserved_bytes = bytes(memory.reserved);
  if (code != NVML_SUCCESS && reason_for(code) == Missing::NotSupported) {
    nvmlMemory_t old{};  // It cannot tell the driver's reserve from what is used.
    code = nvml.memory_v1(device, &old);
    memory = {.total = old.total, .free = old.free};
    readings.memory_reserved_bytes = Missing::NotSupported;
  }
  if (code == NVML_SUCCESS && memory.total == 0) code = NVML_ERROR_NOT_SUPPORTED;
  if (code != NVML_SUCCESS) {
    readings.memory_total_bytes = readings.memory_free_bytes = readings.memory_reserved_bytes =
        readings.memory_used_bytes = reason_for(code);
    return;
  }
  readings.memory_total_bytes = bytes(memory.total);
  readings.memory_free_bytes = bytes(memory.free);
  // The header contradicts itself on whether `used` includes the reserve.
  readings.memory_used_bytes = bytes(memory.total - memory.free - memory.reserved);
}

Gauges::Gauges(const Nvml& nvml, nvmlDevice_t device)
    : nvml_{&nvml},
      device_{device},
      constants_{.power_default_limit_w = read_number(nvml.power_default_limit, device).times(1e-3),
                 .sm_clock_max_mhz = read_number(nvml.max_clock, device, NVML_CLOCK_SM),
                 .pcie_max_generation = read_number(nvml.pcie_max_generation, device),
                 .pcie_max_width = read_number(nvml.pcie_max_width, device),
                 .chip_uncorrected_total = Missing::NotSupported,
                 .xgmi_rx_bytes_per_s = Missing::NotSupported,
                 .xgmi_tx_bytes_per_s = Missing::NotSupported},
      memory_bus_bits_{read_number(nvml.memory_bus_width, device)},
      errors_{nvml, device} {}

GpuReadings Gauges::read(std::span<int> xids) {
  const auto now = std::chrono::steady_clock::now();
  const Seconds elapsed = now - std::exchange(read_at_, now);
  GpuReadings readings = constants_;
  has_changed_ = false;
  read_activity(readings);
  read_memory(*nvml_, device_, readings);
  read_fields(readings, elapsed);
  read_power(readings, elapsed);
  errors_.read(readings, xids);
  readings.throttle = read_throttle(*nvml_, device_);
  readings.pcie_width = read_number(nvml_->pcie_width, device_);
  has_changed_ = has_changed_ || xids.front() != 0 || shows_change(at_last_change_, readings);
  if (has_changed_) at_last_change_ = readings;
  read_slow_gauges(readings);
  for (const auto& metric : gpu_metrics)
    readings.*metric.field = plausible(readings.*metric.field, metric.unit);
  return readings;
}

void Gauges::read_slow_gauges(GpuReadings& readings) {
  const Nvml& nvml = *nvml_;
  const auto number = [this](SlowGauge& gauge, const auto& function, auto... arguments) {
    return gauge.read(has_changed_, [&] { return read_number(function, device_, arguments...); });
  };
  readings.sm_clock_mhz = number(sm_clock_, nvml.clock, NVML_CLOCK_SM);
  readings.memory_clock_mhz = number(memory_clock_, nvml.clock, NVML_CLOCK_MEM);
  readings.dram_peak_bytes_per_s = dram_peak(memory_bus_bits_, readings.memory_clock_mhz);
  readings.fan_pct = number(fan_, nvml.fan);
  readings.pcie_generation = number(pcie_generation_, nvml.pcie_generation);
  if (!readings.power_limit_w) readings.power_limit_w = number(power_limit_, nvml.power_limit).times(1e-3);
  readings.temperature_c = temperature_.read(has_changed_, [&] { return read_temperature(nvml, device_); });
  readings.encoder_pct = encoder_.read(has_changed_, [&] { return read_engine(nvml.encoder, device_); });
  readings.decoder_pct = decoder_.read(has_changed_, [&] { return read_engine(nvml.decoder, device_); });
}

// The samples taken since the last call, each with the same weight.
std::expected<Rollup, Missing> Gauges::read_samples(SampleStream& stream) {
  sample_buffer_.resize(256);  // The driver keeps about 120 at most.
  auto count = static_cast<unsigned>(sample_buffer_.size());
  nvmlValueType_t type = NVML_VALUE_TYPE_COUNT;
  const auto since_us = stream.newest_us;
  const auto code = nvml_->samples(device_, stream.type, since_us, &type, &count, sample_buffer_.data());
  if (code == NVML_ERROR_NOT_FOUND) return std::unexpected{Missing::IntervalTooShort};
  if (code != NVML_SUCCESS) return std::unexpected{reason_for(code)};

  Rollup rollup;
  for (const auto& sample :
       std::span{sample_buffer_}.first(std::min<std::size_t>(count, sample_buffer_.size()))) {
    stream.newest_us = std::max(stream.newest_us, sample.timeStamp);
    const Reading value = plausible(value_in(sample.sampleValue, type).times(stream.scale), stream.unit);
    if (value && sample.timeStamp > since_us) rollup.add(*value, Seconds{1});
  }
  if (since_us == 0) return std::unexpected{Missing::WarmingUp};  // Those were from before the interval.
  if (rollup.empty()) return std::unexpected{Missing::IntervalTooShort};
  return rollup;
}

void Gauges::read_activity(GpuReadings& readings) {
  nvmlUtilization_t utilization{};
  const auto code = nvml_->utilization(device_, &utilization);
  readings.busy_pct = code == NVML_SUCCESS ? Reading{static_cast<double>(utilization.gpu)} : reason_for(code);
  readings.memory_busy_pct =
      code == NVML_SUCCESS ? Reading{static_cast<double>(utilization.memory)} : reason_for(code);

  // The call above covers as little as the last sixth of a second. The samples cover the interval.
  const auto samples = read_samples(busy_samples_);
  readings.busy_min_pct = samples ? samples->min() : samples.error();
  readings.busy_max_pct = samples ? samples->max() : samples.error();
  if (samples && samples->covered() > Seconds{1}) readings.busy_pct = samples->mean();
}

void Gauges::read_power(GpuReadings& readings, Seconds elapsed) {
  // Older drivers do not have these among their fields.
  if (!readings.power_w) readings.power_w = read_number(nvml_->power, device_).times(1e-3);
  if (!readings.energy_total_j)
    readings.energy_total_j = read_number<unsigned long long>(nvml_->energy, device_).times(1e-3);
  // The power reading covers a second at most. Over a longer interval, energy gives the true mean.
  const Reading mean_w = plausible(energy_.update(readings.energy_total_j, elapsed), Unit::Watts);
  if (elapsed > Seconds{1.9} && mean_w.value_or(0) > 0) readings.power_w = mean_w;

  const auto samples = read_samples(power_samples_);
  readings.power_min_w = samples ? samples->min() : samples.error();
  readings.power_max_w = samples ? samples->max() : samples.error();
}

// A 32-bit byte counter can wrap several times in an interval, and then its growth means nothing.
Reading Gauges::pcie_rate(Reading& last, const nvmlFieldValue_t& field, Seconds elapsed) {
  const Reading total = reading_in(field);
  const Reading grown = growth(last, total);
  const bool wrapped_early = grown == Missing::CounterReset && *last <= UINT_MAX;
  pcie_counters_narrow_ =
      pcie_counters_narrow_ || wrapped_early || (total && field.valueType == NVML_VALUE_TYPE_UNSIGNED_INT);
  last = total;
  return pcie_counters_narrow_ ? Missing::NotSupported : grown.times(1 / elapsed.count());
}

void Gauges::read_fields(GpuReadings& readings, Seconds elapsed) {
  constexpr unsigned all_links = UINT_MAX;
  std::array fields{field_request(NVML_FI_DEV_MEMORY_TEMP),
                    field_request(NVML_FI_DEV_ECC_SBE_VOL_TOTAL),
                    field_request(NVML_FI_DEV_ECC_DBE_VOL_TOTAL),
                    field_request(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, all_links),
                    field_request(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, all_links),
                    field_request(NVML_FI_DEV_PCIE_COUNT_RX_BYTES),
                    field_request(NVML_FI_DEV_PCIE_COUNT_TX_BYTES),
                    field_request(NVML_FI_DEV_PCIE_L0_TO_RECOVERY_COUNTER),
                    field_request(NVML_FI_DEV_POWER_AVERAGE),
                    field_request(NVML_FI_DEV_POWER_INSTANT),
                    field_request(NVML_FI_DEV_POWER_CURRENT_LIMIT),
                    field_request(NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION)};
  read_field_values(*nvml_, device_, fields);
  const auto& [temperature, corrected, uncorrected, nvlink_rx, nvlink_tx, pcie_rx, pcie_tx, retrainings,
               mean_power, power, power_limit, energy] = fields;
  // A100 and older have no mean. nvmlDeviceGetPowerUsage chooses in the same way.
  readings.power_w = reading_in(mean_power).or_else(reading_in(power)).times(1e-3);
  readings.power_limit_w = reading_in(power_limit).times(1e-3);
  readings.energy_total_j = reading_in(energy).times(1e-3);
  // A PCIe link changes its speed only by training again.
  if (std::exchange(pcie_retrainings_, reading_in(retrainings)) != reading_in(retrainings))
    has_changed_ = true;
  // Boards without the sensor answer 0.
  readings.memory_temperature_c =
      reading_in(temperature) == 0.0 ? Missing::NotSupported : reading_in(temperature);
  readings.ecc_corrected_total = reading_in(corrected);
  readings.ecc_uncorrected_total = reading_in(uncorrected);
  readings.nvlink_rx_bytes_per_s = nvlink_rx_.update(reading_in(nvlink_rx), elapsed).times(kibibyte);
  readings.nvlink_tx_bytes_per_s = nvlink_tx_.update(reading_in(nvlink_tx), elapsed).times(kibibyte);
  readings.pcie_rx_bytes_per_s = pcie_rate(pcie_rx_total_, pcie_rx, elapsed);
  readings.pcie_tx_bytes_per_s = pcie_rate(pcie_tx_total_, pcie_tx, elapsed);
}

}  // namespace gpusol::nvidia
