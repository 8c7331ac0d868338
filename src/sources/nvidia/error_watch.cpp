#include "sources/nvidia/error_watch.hpp"

namespace gpusol::nvidia {
namespace {

constexpr std::chrono::seconds counts_lifetime{10};
constexpr int most_events_at_once = 64;

}  // namespace

ErrorWatch::ErrorWatch(const Nvml& nvml, nvmlDevice_t device) : nvml_{&nvml}, device_{device} {
  auto code = nvml.create_events(&events_);
  if (code == NVML_SUCCESS) code = nvml.register_events(device, nvmlEventTypeXidCriticalError, events_);
  is_registered_ = code == NVML_SUCCESS;
  last_xid_ = is_registered_ ? Missing::NoneSeen : reason_for(code);
}

ErrorWatch::~ErrorWatch() {
  if (events_ != nullptr) nvml_->free_events(events_);
}

void ErrorWatch::read(GpuReadings& readings) {
  nvmlEventData_t event{};
  for (int count = 0; is_registered_ && count < most_events_at_once &&
                      nvml_->wait_for_event(events_, &event, 0U) == NVML_SUCCESS;
       ++count) {
    last_xid_ = static_cast<double>(event.eventData);
    counts_due_at_ = {};
  }
  if (steady_now() >= counts_due_at_) {
    counts_ = {field_request(NVML_FI_DEV_PCIE_REPLAY_COUNTER), field_request(NVML_FI_DEV_REMAPPED_COR),
               field_request(NVML_FI_DEV_REMAPPED_UNC), field_request(NVML_FI_DEV_REMAPPED_FAILURE)};
    read_field_values(*nvml_, device_, counts_);
    counts_due_at_ = steady_now() + counts_lifetime;
  }
  const auto& [replays, corrected, uncorrected, failed] = counts_;
  readings.pcie_replays_total = reading_in(replays);
  readings.remapped_corrected_total = reading_in(corrected);
  readings.remapped_uncorrected_total = reading_in(uncorrected);
  readings.remap_failed = reading_in(failed);
  readings.last_xid = last_xid_;
}

}  // namespace gpusol::nvidia
