#include "sources/live/host/ports.hpp"

#include <fmt/format.h>

#include "sources/live/host/kernel_files.hpp"

namespace gpusol {

std::vector<Port> read_ports(const std::string& sysfs) {
  std::vector<Port> ports;
  const std::string adapters = sysfs + "/class/infiniband";
  for (const auto& adapter : list_directory(adapters)) {
    for (const auto& number : list_directory(fmt::format("{}/{}/ports", adapters, adapter))) {
      const auto file = [&](std::string_view name) {
        return KernelFile{fmt::format("{}/{}/ports/{}/{}", adapters, adapter, number, name)};
      };
      const KernelFile state = file("state");
      const KernelFile cable = file("phys_state");
      const Reading downs = file("counters/link_downed").number();
      const bool is_up = state.text().contains("ACTIVE");
      const bool was_used = is_up || cable.text().contains("LinkUp") || downs.value_or(0) > 0 ||
                            file("counters/port_rcv_data").number().value_or(0) > 0;
      if (!state || !was_used || cable.text().contains("Disabled")) continue;
      ports.emplace_back(
          fmt::format("{}/{}", adapter, number), is_up,
          downs + file("counters/symbol_error").number() + file("counters/port_rcv_errors").number());
    }
  }
  std::ranges::sort(ports, {}, &Port::name);
  return ports;
}

}  // namespace gpusol
