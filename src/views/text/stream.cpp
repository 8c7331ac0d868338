#include "views/text/stream.hpp"

#include <fmt/ranges.h>

#include "base/utf8.hpp"
#include "model/sol.hpp"
#include "model/throttle.hpp"

namespace gpusol {
namespace {

std::string line_of(std::string_view time, std::string_view label, const std::array<std::string, 6>& cells,
                    std::string_view state) {
  auto line = fmt::format("{:<10} {:<6} {:>4} {:>11} {:>10} {:>7} {:>5} {:>3}  {}", time, shortened(label, 6),
                          cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], shortened(state, 15));
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

std::array<std::string, 6> cells_of(const GpuReadings& r) {
  return {percent(r.busy_pct),       compute_sol(r.compute_sol_pct, compute_is_lower_bound(r)),
          percent(r.memory_sol_pct), gibibytes(r.memory_used_bytes),
          fixed(r.power_w, 0),       fixed(r.temperature_c, 0)};
}

std::string state_of(const Gpu& gpu) {
  if (gpu.state != GpuState::Ok) return std::string{name_of(gpu.state)};
  return gpu.readings.throttle ? fmt::to_string(fmt::join(throttle_names(gpu.readings.throttle), ",")) : "";
}

}  // namespace

std::string stream_header() {
  return line_of("Time", "GPU", {"Busy", "Compute SOL", "Memory SOL", "Mem GiB", "W", "°C"}, "State");
}

std::string stream_lines(const Frame& frame, const TimeFormat& format) {
  std::string time = frame_time(frame.time, frame.clock, format);
  if (frame.clock == Clock::Utc) time = time.substr(time.find(' ') + 1, 8);
  std::string text;
  for (const auto& gpu : frame.gpus) {
    text += line_of(time, gpu_label(gpu.index, gpu.id), cells_of(gpu.readings), state_of(gpu));
    for (const auto& slice : gpu.slices)
      text += line_of(time, fmt::format("└ gi{}", slice.instance_id), cells_of(slice.readings), "");
  }
  for (const Server& server : frame.servers) {
    const ServerReadings& r = server.readings;
    text +=
        fmt::format("{:<10} {:<6} {} tokens/s, {} running, {} waiting, KV {}\n", time,
                    shortened(server.id.substr(server.id.rfind(':') + 1), 6), rounded(r.output_tokens_per_s),
                    rounded(r.running_requests), rounded(r.waiting_requests), percent(r.kv_cache_pct));
  }
  if (const auto& host = frame.host; host.cpu_total_cores) {
    text +=
        fmt::format("{:<10} host   {} cores, {} GiB, network {}, storage {}\n", time,
                    out_of(fixed(host.cpu_used_cores, 1), fixed(host.cpu_total_cores, 0)),
                    gibibytes(host.memory_used_bytes), byte_rate(host.rx_bytes_per_s + host.tx_bytes_per_s),
                    byte_rate(host.read_bytes_per_s + host.write_bytes_per_s));
  }
  return text;
}

}  // namespace gpusol
