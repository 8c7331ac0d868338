#pragma once

#include <string>
#include <vector>

#include "sources/live/host/kernel_files.hpp"

namespace gpusol::amd {

/// A GPU of the amdgpu driver. Nothing that finds or names one wakes it.
struct Card {
  std::string folder;  ///< Of its PCI device, with a closing slash.
  std::string pci_address;
  unsigned device_id = 0;

  /// A file of its folder. While the driver resets the GPU, the reason is Stalled.
  [[nodiscard]] KernelFile file(std::string_view name) const;

  /// From gpusol's table of Instinct GPUs, the board, libdrm's list, or else its number.
  [[nodiscard]] std::string name() const;

  [[nodiscard]] bool is_instinct() const;
  [[nodiscard]] bool is_mi200() const;
  [[nodiscard]] bool is_asleep() const;
};

/// In the order of their PCI addresses.
std::vector<Card> find_cards(const std::string& sysfs);

}  // namespace gpusol::amd
