#include "sources/live/nvidia/error_reader.hpp"

#include <algorithm>
#include <vector>

namespace gpusol::nvidia {
namespace {

constexpr int max_events_at_once = 64;
constexpr unsigned long long unknown_xid = 999;

constexpr std::array error_fields{&GpuReadings::pcie_replays_total,
                                  &GpuReadings::remapped_corrected_total,
                                  &GpuReadings::remapped_uncorrected_total,
                                  &GpuReadings::remap_failed,
                                  &GpuReadings::remap_pending,
                                  &GpuReadings::retired_pages_total,
                                  &GpuReadings::recovery_action,
                                  &GpuReadings::links_up,
                                  &GpuReadings::links_down,
                                  &GpuReadings::link_crc_errors_total,
                                  &GpuReadings::link_retries_total};

// A GPU remaps rows, from Ampere on, or else retires pages. Returns the number of its NVLinks.
Reading read_counts(const Nvml& nvml, nvmlDevice_t device, GpuReadings& counts) {
  std::array fields{field_request(NVML_FI_DEV_PCIE_REPLAY_COUNTER),
                    field_request(NVML_FI_DEV_REMAPPED_COR),
                    field_request(NVML_FI_DEV_REMAPPED_UNC),
                    field_request(NVML_FI_DEV_REMAPPED_FAILURE),
                    field_request(NVML_FI_DEV_REMAPPED_PENDING),
                    field_request(NVML_FI_DEV_RETIRED_SBE),
                    field_request(NVML_FI_DEV_RETIRED_DBE),
                    field_request(NVML_FI_DEV_RETIRED_PENDING),
                    field_request(NVML_FI_DEV_GET_GPU_RECOVERY_ACTION),
                    field_request(NVML_FI_DEV_NVLINK_LINK_COUNT)};
  read_field_values(nvml, device, fields);
  const auto& [replays, corrected, uncorrected, failed, pending, single_bit, double_bit, retiring, action,
               links] = fields;
  counts.pcie_replays_total = reading_in(replays);
  counts.remapped_corrected_total = reading_in(corrected);
  counts.remapped_uncorrected_total = reading_in(uncorrected);
  counts.remap_failed = reading_in(failed);
  counts.remap_pending = reading_in(pending).or_else(reading_in(retiring));
  counts.retired_pages_total = reading_in(single_bit) + reading_in(double_bit);
  counts.recovery_action = reading_in(action);
  return reading_in(links);
}

// Blackwell counts symbol errors and failed recoveries in place of the older three.
constexpr std::array link_fields{
    NVML_FI_DEV_NVLINK_GET_STATE,           NVML_FI_DEV_NVLINK_ERROR_DL_CRC,
    NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY,     NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY,
    NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS};
using LinkValues = std::array<Reading, link_fields.size()>;

std::vector<LinkValues> read_link_values(const Nvml& nvml, nvmlDevice_t device, unsigned links) {
  std::vector<nvmlFieldValue_t> fields;
  for (unsigned link = 0; link < links; ++link) {
    for (const int id : link_fields) fields.push_back(field_request(id, link));
  }
  if (links > 0) read_field_values(nvml, device, fields);
  std::vector<LinkValues> values(links);
  for (std::size_t at = 0; at < fields.size(); ++at)
    values[at / link_fields.size()].at(at % link_fields.size()) = reading_in(fields[at]);
  return values;
}

void read_links(const Nvml& nvml, nvmlDevice_t device, Reading links, GpuReadings& counts) {
  Reading none = links ? Missing::ReadFailed : links;
  if (links == 0.0) none = Missing::NotSupported;
  counts.links_up = counts.links_down = counts.link_crc_errors_total = counts.link_retries_total = none;
  std::vector<Reading*> partial;
  const auto count = static_cast<unsigned>(std::clamp(links.value_or(0), 0.0, 2.0 * NVML_NVLINK_MAX_LINKS));
  for (const auto& [state, crc, replays, recoveries, symbols, failures] :
       read_link_values(nvml, device, count)) {
    const double down = state == double{NVML_NVLINK_STATE_INACTIVE} ? 1 : 0;
    const auto add = [&](Reading& sum, Reading more) {
      if (!more && down == 0) partial.push_back(&sum);
      sum = more ? sum.value_or(0) + *more : more.or_else(sum);
    };
    add(counts.links_down, state.times(0) + down);
    add(counts.links_up, state.times(0) + (1 - down));
    add(counts.link_crc_errors_total, crc.or_else(symbols));
    add(counts.link_retries_total, (replays + recoveries).or_else(failures));
  }
  // A sum that lacks a link would jump when that is read again. A link that is down is news all the same.
  const bool any_down = counts.links_down.value_or(0) > 0;
  for (Reading* sum : partial) {
    const bool is_news = any_down && (sum == &counts.links_up || sum == &counts.links_down);
    if (*sum && !is_news) *sum = Missing::ReadFailed;
  }
}

}  // namespace

ErrorReader::ErrorReader(const Nvml& nvml, nvmlDevice_t device) : nvml_{&nvml}, device_{device} {
  auto code = nvml.create_events(&events_);
  if (code == NVML_SUCCESS) code = nvml.register_events(device, nvmlEventTypeXidCriticalError, events_);
  is_registered_ = code == NVML_SUCCESS;
  last_xid_ = is_registered_ ? Missing::NoneSeen : reason_for(code);
}

ErrorReader::~ErrorReader() {
  if (events_ != nullptr) nvml_->free_events(events_);
}

void ErrorReader::read(GpuReadings& readings, std::span<int> xids) {
  nvmlEventData_t event{};
  for (int count = 0; is_registered_ && count < max_events_at_once &&
                      nvml_->wait_for_event(events_, &event, 0U) == NVML_SUCCESS;
       ++count) {
    const auto xid = static_cast<int>(std::min(event.eventData, unknown_xid));
    const auto place = std::ranges::find_if(xids, [xid](int other) { return other == xid || other == 0; });
    if (place != xids.end()) *place = xid;
    last_xid_ = xid;
    slow_timer_.hurry();
  }
  if (slow_timer_.is_due()) read_links(*nvml_, device_, read_counts(*nvml_, device_, counts_), counts_);
  for (const auto field : error_fields) readings.*field = counts_.*field;
  readings.last_xid = last_xid_;
}

}  // namespace gpusol::nvidia
