#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace gpusol::amd {

/// The kernel's ids for the fields of gpu_metrics 1.9.
enum class Tag : std::uint8_t {
  Hotspot = 0,
  MemoryTemperature = 1,
  Power = 3,
  Activity = 4,
  MemoryActivity = 5,
  Bandwidth = 6,
  Energy = 7,
  Ticks = 9,  ///< The five counters of throttling follow it.
  PcieWidth = 16,
  PcieSpeed = 17,
  Replays = 25,
  XgmiRead = 29,
  XgmiWritten = 30,
  LinkStates = 31,
  CoreClocks = 33,
  MemoryClock = 37,
  ChipletBusy = 40,
};

/// Where a field's values lie in the table.
struct TaggedField {
  std::size_t offset = 0, count = 0, width = 0;
};

/// The fields of a table in which each has a tag before its values. It stops where the table is cut or
/// damaged.
std::map<Tag, TaggedField> find_tagged_fields(std::string_view table);

}  // namespace gpusol::amd
