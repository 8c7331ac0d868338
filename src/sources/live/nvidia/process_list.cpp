#include "sources/live/nvidia/process_list.hpp"

#include <span>
#include <utility>

#include "model/metric.hpp"

namespace gpusol::nvidia {
namespace {

constexpr std::size_t widest_record = 32;  // Whatever the header says, some drivers write this much.
constexpr auto unknown_memory = static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE);
constexpr unsigned highest_pid = 1U << 22U;

// Calls until the buffer is large enough. The list can grow between two calls.
nvmlReturn_t fetch_all(unsigned& count, const auto& fetch) {
  nvmlReturn_t code = NVML_ERROR_INSUFFICIENT_SIZE;
  for (int attempt = 0; attempt < 4 && code == NVML_ERROR_INSUFFICIENT_SIZE && count <= 1U << 16U;
       ++attempt) {
    const unsigned room = count += 16;
    code = fetch();
    if (code == NVML_SUCCESS) count = std::min(count, room);
  }
  return code;
}

std::span<ProcessMessage> listed(GpuMessage& message) {
  return std::span{message.processes}.first(message.process_count);
}

}  // namespace

nvmlReturn_t ProcessList::add_list(const ProcessListFunction& list, nvmlDevice_t device,
                                   GpuMessage& message) {
  if (list.function == nullptr) return NVML_ERROR_FUNCTION_NOT_FOUND;
  unsigned count = 16;
  const auto code = fetch_all(count, [&] {
    records_.assign(count * widest_record, {});
    return list.function(device, &count, records_.data());
  });
  if (code != NVML_SUCCESS) return code;

  for (std::size_t i = 0; i < count; ++i) {
    nvmlProcessInfo_v1_t record;  // Every generation starts like the first.
    std::memcpy(&record, &records_[i * list.record_size], sizeof record);
    if (record.pid == 0 || record.pid > highest_pid) continue;
    const int pid = static_cast<int>(record.pid);
    const Reading memory = record.usedGpuMemory == unknown_memory
                               ? Missing::NotSupported
                               : plausible(static_cast<double>(record.usedGpuMemory), Unit::Bytes);
    // A process that both computes and draws is in two lists, with the same memory.
    const auto known = listed(message);
    if (const auto same = std::ranges::find(known, pid, &ProcessMessage::pid); same != known.end()) {
      same->memory_bytes = same->memory_bytes.or_else(memory);
    } else if (message.process_count == max_processes) {
      return NVML_ERROR_INSUFFICIENT_SIZE;
    } else {
      message.processes.at(message.process_count++) = {
          .pid = pid, .memory_bytes = memory, .busy_pct = Missing::NotSupported};
    }
  }
  return NVML_SUCCESS;
}

Reading ProcessList::add_processes(nvmlDevice_t device, GpuMessage& message) {
  const auto code = add_list(nvml_->compute_processes, device, message);
  add_list(nvml_->graphics_processes, device, message);
  add_list(nvml_->mps_processes, device, message);
  return code == NVML_SUCCESS ? Reading{1.0} : reason_for(code);
}

// Some cards, such as the RTX PRO 6000, answer only the newer call.
nvmlReturn_t ProcessList::read_samples(nvmlDevice_t device, unsigned long long since_us, bool is_busy) {
  unsigned count = 112;
  const auto code = fetch_all(count, [&] {
    samples_.assign(count, {});
    return nvml_->process_utilization(device, samples_.data(), &count, since_us);
  });
  samples_.resize(code == NVML_SUCCESS ? count : 0);
  const bool has_answered = code == NVML_SUCCESS || code == NVML_ERROR_NOT_FOUND;
  if (has_answered && (!is_busy || !samples_.empty())) return code;
  std::vector<nvmlProcessUtilizationInfo_v1_t> entries;
  nvmlProcessesUtilizationInfo_t request{
      .version = nvmlProcessesUtilizationInfo_v1, .processSamplesCount = 112, .lastSeenTimeStamp = since_us};
  const auto newer_code = fetch_all(request.processSamplesCount, [&] {
    entries.assign(request.processSamplesCount, {});
    request.procUtilArray = entries.data();
    return nvml_->processes_utilization(device, &request);
  });
  if (newer_code != NVML_SUCCESS) return newer_code == NVML_ERROR_NOT_FOUND ? newer_code : code;
  for (const auto& entry : std::span{entries}.first(request.processSamplesCount))
    samples_.push_back({.pid = entry.pid, .smUtil = entry.smUtil});
  return NVML_SUCCESS;
}

void ProcessList::add_busy_time(nvmlDevice_t device, GpuMessage& message) {
  if (message.process_count == 0) return;
  // The driver takes a sample as seldom as once a second, so a shorter span could be empty. It stamps them by
  // the system's clock.
  const auto now = std::chrono::floor<Time::duration>(std::chrono::system_clock::now());
  const Time since = std::min(std::exchange(asked_at_, now), now - std::chrono::seconds{1});
  const auto code = read_samples(device, since.time_since_epoch().count(), message.readings.busy_pct != 0.0);

  // Only active processes have samples. But a busy GPU without any sane sample has told nothing.
  const auto is_sample_of = [](const auto& sample, const ProcessMessage& process) {
    return std::cmp_equal(sample.pid, process.pid) && sample.smUtil <= 100;
  };
  const bool told =
      message.readings.busy_pct == 0.0 || std::ranges::any_of(samples_, [&](const auto& sample) {
        return std::ranges::any_of(listed(message),
                                   [&](const auto& process) { return is_sample_of(sample, process); });
      });
  const bool others_work = std::ranges::any_of(
      samples_, [](const auto& sample) { return sample.smUtil > 0 && sample.smUtil <= 100; });
  const Missing untold = others_work ? Missing::NotVisible : Missing::WarmingUp;
  for (auto& process : listed(message)) {
    double sum = 0;
    double taken = 0;
    for (const auto& sample : samples_) {
      if (!is_sample_of(sample, process)) continue;
      sum += sample.smUtil;
      ++taken;
    }
    if (code != NVML_SUCCESS && code != NVML_ERROR_NOT_FOUND) {
      process.busy_pct = reason_for(code);
    } else if (taken > 0) {
      process.busy_pct = sum / taken;
    } else if (std::ranges::contains(samples_, static_cast<unsigned>(process.pid),
                                     &nvmlProcessUtilizationSample_t::pid)) {
      process.busy_pct = Missing::OutOfRange;
    } else {
      process.busy_pct = told ? Reading{0.0} : untold;
    }
  }
}

}  // namespace gpusol::nvidia
