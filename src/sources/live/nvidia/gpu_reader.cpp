#include "sources/live/nvidia/gpu_reader.hpp"

#include "model/sol.hpp"

namespace gpusol::nvidia {
namespace {

template <std::size_t Size>
void read_text(const auto& function, nvmlDevice_t device, FixedText<Size>& text) {
  FixedText<Size> read;
  if (function(device, read.bytes.data(), unsigned{Size}) == NVML_SUCCESS) text = read;
}

Reading read_mig_mode(const Nvml& nvml, nvmlDevice_t device) {
  unsigned mode = NVML_DEVICE_MIG_DISABLE;
  unsigned pending_mode = 0;
  const auto code = nvml.mig_mode(device, &mode, &pending_mode);
  return code == NVML_SUCCESS ? Reading{static_cast<double>(mode)} : reason_for(code);
}

}  // namespace

const GpuMessage& GpuReader::identify() {
  const auto code = nvml_->handle(static_cast<unsigned>(message_.index), &device_);
  message_.refused = reason_for(code) == Missing::NoPermission;
  // A GPU that fell off the bus earlier gives "unknown error" here as often as "lost".
  message_.lost = code != NVML_SUCCESS && code != NVML_ERROR_RESET_REQUIRED;
  if (code == NVML_ERROR_RESET_REQUIRED) message_.readings = missing_gpu_readings(Missing::NeedsReset);
  if (code != NVML_SUCCESS) {
    device_ = nullptr;
    return message_;
  }
  read_text(nvml_->uuid, device_, message_.uuid);
  read_text(nvml_->name, device_, message_.name);
  if (nvmlPciInfo_t pci{}; nvml_->pci_info(device_, &pci) == NVML_SUCCESS) {
    message_.pci_address.assign({pci.busId, ::strnlen(pci.busId, sizeof pci.busId)});
  }
  return message_;
}

const GpuMessage& GpuReader::read(std::uint32_t tick) {
  if (device_ == nullptr) identify();
  message_.tick = tick;
  message_.slice_count = 0;
  message_.xids = {};
  if (device_ == nullptr) return message_;

  if (!gauges_) gauges_.emplace(*nvml_, device_);
  GpuReadings& readings = message_.readings = gauges_->read(message_.xids);
  message_.lost = std::ranges::any_of(
      gpu_metrics, [&](const auto& metric) { return readings.*metric.field == Missing::GpuLost; });
  if (std::ranges::any_of(gpu_metrics,
                          [&](const auto& metric) { return readings.*metric.field == Missing::NeedsReset; }))
    readings.recovery_action = std::max(1.0, readings.recovery_action.value_or(0));
  if (message_.lost) {
    gauges_.reset();
    sessions_.clear();
    message_.process_count = 0;
    device_ = nullptr;
    return message_;
  }

  const bool has_changed = gauges_->has_changed();
  if (mig_mode_.read(has_changed, [this] { return read_mig_mode(*nvml_, device_); }) ==
      double{NVML_DEVICE_MIG_ENABLE}) {
    // The card's total is worked out later, if the slices' sizes are known. Whoever may not read the
    // card's memory may not see every slice either.
    const bool sees_all = readings.memory_total_bytes != Missing::NoPermission;
    drop_counters(readings, sees_all ? Missing::NoKnownPeak : Missing::NotVisible);
    if (readings.links_down.value_or(0) > 0) readings.links_up = readings.links_down = Missing::TurnedOff;
    read_slices();
  } else {
    read_counters(std::nullopt, readings);
    read_processes(has_changed);
    read_shared_memory();
  }
  return message_;
}

void GpuReader::read_counters(std::optional<unsigned> instance_id, GpuReadings& readings) {
  if (use_gpm_) {
    sessions_.try_emplace(instance_id, *nvml_, device_, instance_id).first->second.read(readings);
  } else {
    drop_counters(readings, Missing::TurnedOff);
  }
}

// The message keeps its processes from frame to frame. One that comes or goes changes the memory in use.
void GpuReader::read_processes(bool has_changed) {
  const bool is_listed =
      list_timer_.is_due(has_changed || !message_.readings.memory_used_bytes || !message_.processes_listed);
  if (is_listed) {
    message_.process_count = 0;
    message_.processes_listed = processes_.add_processes(device_, message_);
  }
  if (!busy_timer_.is_due(is_listed)) return;
  processes_.add_busy_time(device_, message_);
  if (std::ranges::contains(std::span{message_.processes}.first(message_.process_count),
                            Reading{Missing::WarmingUp}, &ProcessMessage::busy_pct))
    busy_timer_.hurry();
}

// Handles are used again after the slices change, so they are looked up anew each time.
void GpuReader::read_slices() {
  const auto slices = [this] { return std::span{message_.slices}.first(message_.slice_count); };
  const auto is_listed = [&](unsigned id) {
    return std::ranges::contains(slices(), static_cast<int>(id), &SliceMessage::instance_id);
  };
  const Reading slots = read_number(nvml_->mig_slots, device_);
  message_.process_count = 0;
  message_.processes_listed = slots;
  list_timer_.hurry();
  for (unsigned slot = 0; slot < std::min(slots.value_or(0), 64.0); ++slot) {
    nvmlDevice_t device = nullptr;
    unsigned id = 0;
    if (nvml_->mig_handle(device_, slot, &device) != NVML_SUCCESS ||
        nvml_->gpu_instance_id(device, &id) != NVML_SUCCESS) {
      continue;
    }
    // The card's own list needs privileges, and a slice's does not.
    const auto earlier = message_.process_count;
    if (const Reading listed = processes_.add_processes(device, message_); !listed)
      message_.processes_listed = listed;
    for (auto& process : std::span{message_.processes}.first(message_.process_count).subspan(earlier))
      process.instance_id = static_cast<int>(id);
    // Compute instances of one GPU instance share its memory and counters.
    if (is_listed(id) || message_.slice_count == max_slices) continue;
    SliceMessage& slice = message_.slices.at(message_.slice_count++);
    slice = {.instance_id = static_cast<int>(id)};
    slice.readings.busy_pct = Missing::NotSupported;
    read_text(nvml_->name, device, slice.name);
    read_memory(*nvml_, device, slice.readings);
    read_counters(id, slice.readings);
  }
  std::erase_if(sessions_, [&](const auto& entry) { return !entry.first || !is_listed(*entry.first); });
}

// A GPU without memory of its own uses what its processes hold of the host's.
void GpuReader::read_shared_memory() {
  message_.memory_shared = message_.readings.memory_total_bytes == Missing::NotSupported;
  if (!message_.memory_shared) return;
  Reading sum = message_.processes_listed.times(0);
  bool any_known = message_.process_count == 0;
  for (const auto& process : std::span{message_.processes}.first(message_.process_count)) {
    sum = sum + process.memory_bytes.value_or(0);
    any_known = any_known || process.memory_bytes;
  }
  message_.readings.memory_used_bytes = any_known ? sum : Missing::NotSupported;
}

}  // namespace gpusol::nvidia
