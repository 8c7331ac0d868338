#pragma once

#include "model/frame.hpp"
#include "sources/live/amd/card.hpp"

// The text files of a card. Each function sets its own figures and leaves the rest, and each can wake the
// GPU.
namespace gpusol::amd {

/// The highest clock, and the best link that the slot allows.
void read_limits(const Card& card, GpuReadings& readings);

/// Busy time, power, temperatures, clocks, the fan and the link.
void read_sensors(const Card& card, GpuReadings& readings);

/// RAS counts, bad pages and PCIe replays.
void read_errors(const Card& card, GpuReadings& readings);

/// The one that leaves a GPU asleep. An APU has little memory of its own, and takes the rest from the host.
void read_memory(const Card& card, bool is_apu, GpuReadings& readings);

}  // namespace gpusol::amd
