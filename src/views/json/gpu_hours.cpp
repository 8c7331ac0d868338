#include "views/json/gpu_hours.hpp"

#include <fmt/format.h>

namespace gpusol {
namespace {

void write_hour_parts(JsonWriter& json, const GpuHours& hours, std::string_view unit, bool owns_gpus) {
  const auto write = [&](std::string_view name, double value) {
    json.key(fmt::format("{}{}", name, unit)).number(value);
  };
  if (owns_gpus) {
    write("installed", hours.installed());
    write("unallocated", hours.unallocated);
  }
  write("allocated", hours.allocated());
  write("busy", hours.busy);
  write("idle", hours.idle);
  write("unmeasured", hours.unmeasured);
}

}  // namespace

void write_hour_shares(JsonWriter& json, const GpuHours& hours) {
  json.key("shares").object([&] {
    for (const auto& [key, part] : {std::pair{"unallocated_pct", hours.unallocated},
                                    {"allocated_pct", hours.allocated()},
                                    {"busy_pct", hours.busy},
                                    {"idle_pct", hours.idle},
                                    {"unmeasured_pct", hours.unmeasured}})
      json.key(key).number(hours.installed() > 0 ? Reading{100 * part / hours.installed()} : Reading{});
  });
}

void write_gpu_hours(JsonWriter& json, const LedgerSum& sum, bool owns_gpus) {
  write_hour_parts(json, sum.hours, "_gpu_hours", owns_gpus);
  json.key("busy_pct").number(sum.hours.busy_pct());
  json.key("delivered").object([&] {
    json.key("compute_pct").number(sum.compute.pct());
    json.key("memory_pct").number(sum.memory.pct());
    json.key("counted_gpu_hours").number(std::max(sum.compute.busy_hours, sum.memory.busy_hours));
  });
  if (const auto cost = sum.cost()) {
    json.key("cost").object([&] { write_hour_parts(json, *cost, "", owns_gpus); });
  } else {
    json.key("cost").null();
  }
}

}  // namespace gpusol
