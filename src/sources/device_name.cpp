#include "sources/device_name.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// Tools write the PCI domain with four digits, with eight, or not at all.
std::string short_pci_address(std::string_view address) {
  auto rest = address;
  if (std::ranges::count(address, ':') < 2) return "0:" + lower_case(address);
  const auto domain = to_integer<unsigned>(take_until(rest, ':'), 16);
  return fmt::format("{:x}:{}", domain.value_or(0), lower_case(rest));
}

}  // namespace

bool names_gpu(std::string_view name, const Gpu& gpu) {
  if (name == gpu.id) return true;
  if (const auto index = to_integer(name)) return index == gpu.index;
  if (name.contains(':')) return short_pci_address(name) == short_pci_address(gpu.pci_address);
  return name.size() > 4 && equals_ignoring_case(name, std::string_view{gpu.id}.substr(0, name.size()));
}

bool names_gpu(std::string_view name, const Gpu& gpu, const Frame& frame) {
  const auto workload = std::ranges::find(frame.workloads, name, &Workload::id);
  if (workload == frame.workloads.end()) return names_gpu(name, gpu);
  return std::ranges::any_of(workload->gpus, [&](const std::string& id) { return gpu.has(id); });
}

}  // namespace gpusol
