#include "sources/live/amd/kfd.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "model/metric.hpp"

namespace gpusol::amd {

std::vector<KfdNode> find_kfd_nodes(const std::string& sysfs, const Card& card) {
  const std::string nodes = sysfs + "/class/kfd/kfd/topology/nodes/";
  auto numbers = list_directory(nodes);
  std::ranges::sort(numbers, {}, [](const std::string& number) { return to_integer(number); });
  std::vector<KfdNode> found;
  for (const auto& number : numbers) {
    const KernelFile facts{nodes + number + "/properties"};
    const auto fact = [&](std::string_view name) {
      return to_integer<unsigned>(trim(rest_of_line(facts.text(), name).value_or(""))).value_or(0);
    };
    // A partition's number stands in the place of the PCI function, or in the highest bits.
    const unsigned place = fact("location_id ");
    const auto device =
        fmt::format("{:04x}:{:02x}:{:02x}.", fact("domain "), (place >> 8U) & 0xffU, (place >> 3U) & 0x1fU);
    const std::string id{trim(KernelFile{nodes + number + "/gpu_id"}.text())};
    if (is_digits(id) && id != "0" &&
        (card.pci_address == device + '0' || card.pci_address == fmt::format("{}{}", device, place & 7U)))
      found.emplace_back(id, KernelFile{nodes + number + "/mem_banks/0/properties"}.number("size_in_bytes "));
  }
  return found;
}

Reading add_kfd_processes(const std::string& sysfs, const KfdNode& node, std::optional<int> partition,
                          GpuMessage& message) {
  const std::string folder = sysfs + "/class/kfd/kfd/proc/";
  if (!exists(folder)) return Missing::NotVisible;
  Reading sum = 0.0;
  for (const auto& name : list_directory(folder)) {
    const auto pid = to_integer(name);
    const Reading memory =
        plausible(KernelFile{fmt::format("{}{}/vram_{}", folder, name, node.gpu_id)}.number(), Unit::Bytes);
    // ROCm opens every GPU, and a process that has none of its memory does not use it.
    if (pid <= 0 || memory.value_or(0) == 0) continue;
    sum = sum + memory;
    if (message.process_count == max_processes) return Missing::OutOfRange;
    message.processes.at(message.process_count++) = {pid.value_or(0), memory, Missing::NotSupported,
                                                     partition};
  }
  return sum;
}

}  // namespace gpusol::amd
