#include "views/csv/frame_csv.hpp"

#include <fmt/ranges.h>

#include "base/csv.hpp"
#include "model/catalogue.hpp"
#include "model/throttle.hpp"

namespace gpusol {

namespace {

std::string number_cells(const auto& metrics, const auto& readings) {
  std::string cells;
  for (const auto& metric : metrics) cells.append(",").append(number_cell(readings.*metric.field));
  return cells;
}

std::string throttle_cell(Reading throttle) {
  if (!throttle) return {};
  return *throttle == 0 ? "none" : fmt::to_string(fmt::join(throttle_names(throttle), " "));
}

}  // namespace

std::string csv_header() {
  std::string header = "time,node,gpu,index,instance_id,name,state,sol.source,throttle";
  for (const auto& metric : gpu_metrics) header.append(",").append(metric.key);
  for (const auto& metric : host_metrics) header.append(",host.").append(metric.key);
  return header + '\n';
}

std::string csv_rows(const Frame& frame) {
  const auto start =
      fmt::format("{},{}",
                  frame.clock == Clock::Utc ? to_rfc3339(frame.time)
                                            : fmt::to_string(Seconds{frame.time.time_since_epoch()}.count()),
                  text_cell(frame.node));
  const auto host = number_cells(host_metrics, frame.host);
  if (frame.gpus.empty())
    return fmt::format("{},,,,,,,{}{}\n", start, number_cells(gpu_metrics, GpuReadings{}), host);

  std::string rows;
  for (const auto& gpu : frame.gpus) {
    const auto add_row = [&](const Device& device, std::string_view instance_id) {
      rows +=
          fmt::format("{},{},{},{},{},{},{},{}{}{}\n", start, text_cell(gpu.id),
                      gpu.index ? fmt::to_string(*gpu.index) : "", instance_id, text_cell(device.name),
                      name_of(gpu.state), name_of(device.sol_source), throttle_cell(device.readings.throttle),
                      number_cells(gpu_metrics, device.readings), host);
    };
    add_row(gpu, "");
    for (const auto& slice : gpu.slices) add_row(slice, fmt::to_string(slice.instance_id));
  }
  return rows;
}

}  // namespace gpusol
