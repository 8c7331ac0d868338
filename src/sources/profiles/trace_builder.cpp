#include "sources/profiles/trace_builder.hpp"

#include "base/strings.hpp"

namespace gpusol::profiling {

std::uint16_t TraceBuilder::thread(std::int64_t id, std::uint32_t process) {
  const auto [entry, is_new] = threads_.try_emplace(id, static_cast<std::uint16_t>(threads_.size()));
  if (is_new) trace.thread_processes.push_back(process);
  return entry->second;
}

bool TraceBuilder::accepts(Interval time) {
  if (time.start < -max_time || time.end > max_time || time.end < time.start) {
    leave_out("bad-event", "an event without a possible time");
    return false;
  }
  trace.first_event = std::min(trace.first_event, time.start);
  return true;
}

void TraceBuilder::add(const GpuWork& work) {
  if (work.device < 0) {
    leave_out("no-gpu", "work that names no GPU");
  } else if (accepts(work.time)) {
    trace.work.push_back(work);
  }
}

void TraceBuilder::add(const CpuRange& range) {
  if (accepts(range.time)) trace.ranges.push_back(range);
}

std::uint32_t TraceBuilder::add(const Details& details) {
  if (details.dims == 0 && details.stack == 0 && details.collective == 0) return 0;
  trace.details.push_back(details);
  return static_cast<std::uint32_t>(trace.details.size() - 1);
}

void TraceBuilder::add(Device device) {
  if (device.id >= 0 && !std::ranges::contains(trace.devices, device.id, &Device::id))
    trace.devices.push_back(std::move(device));
}

void TraceBuilder::leave_out(std::string_view id, std::string_view message, std::uint64_t count,
                             std::uint64_t line) {
  if (count == 0) return;
  for (Warning& warning : trace.warnings) {
    if (warning.id != id) continue;
    warning.count += count;
    return;
  }
  trace.warnings.push_back({std::string{id}, trace.file, std::string{message}, count, line});
}

void TraceBuilder::mark_cut_off() {
  leave_out("cut-off", "the end of the file, which is cut off, with all the events that it held");
  trace.is_incomplete = true;
}

std::size_t TraceBuilder::event_count() const {
  return trace.work.size() + trace.ranges.size() + trace.totals.size() + trace.measured.size();
}

bool TraceBuilder::is_full() const {
  return event_count() > max_events || trace.names.bytes() > max_name_bytes || threads_.size() > max_threads;
}

Result<Trace> TraceBuilder::finish() && {
  if (is_full()) {
    return failure(
        "it has more than {} million events, {} MiB of distinct names or {} threads. Record fewer steps",
        max_events / 1'000'000, max_name_bytes >> 20U, max_threads);
  }
  // CUPTI gives the time 0 to a record that it could not time. PyTorch's clock is never that young.
  if (trace.format == "pytorch" && std::ranges::any_of(trace.work, [](const GpuWork& work) {
        return work.time.start > 1'000'000'000'000'000;
      })) {
    leave_out("bad-event", "an event without a possible time",
              std::erase_if(trace.work, [](const GpuWork& work) { return work.time.start <= 0; }));
  }
  std::uint64_t lost = 0;
  for (const Warning& warning : trace.warnings) {
    if (warning.id.starts_with("bad-") || warning.id == "no-gpu") lost += warning.count;
  }
  if (lost * 100 > event_count()) trace.is_incomplete = true;
  return std::move(trace);
}

Direction direction_in(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char c) { return !is_letter(c); });
  const auto has = [&](std::string_view brief, std::string_view whole) {
    return letters.contains(brief) || letters.contains(whole);
  };
  if (has("htod", "hosttodevice")) return Direction::ToDevice;
  if (has("dtoh", "devicetohost")) return Direction::ToHost;
  if (has("ptop", "peertopeer")) return Direction::Peer;
  return has("dtod", "devicetodevice") ? Direction::Within : Direction::Unknown;
}

std::uint32_t count_of(Reading count) {
  return static_cast<std::uint32_t>(std::clamp(count.value_or(0), 0.0, 2e9));
}

int device_of(Reading id) { return id && *id >= 0 && *id <= max_device_id ? static_cast<int>(*id) : -1; }

}  // namespace gpusol::profiling
