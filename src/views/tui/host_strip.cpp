#include "views/tui/page.hpp"

namespace gpusol::tui {
namespace {

// "210M", which in a strip of bytes a second needs no more.
std::string short_rate(Reading bytes_per_s) {
  std::string text = byte_rate(bytes_per_s);
  if (const auto space = text.find(' '); space != std::string::npos)
    text = text.substr(0, space) + text[space + 1];
  return text;
}

}  // namespace

Element host_strip(const Page& page, bool is_roomy) {
  const HostReadings& host = page.frame().host;
  if (!host.cpu_total_cores && !host.memory_total_bytes) return nullptr;
  const bool is_wide = page.width >= 130;
  const int meter_width = is_wide ? std::min((page.width - 124) / 2, 30) : 0;
  Line line;
  const auto use = [&](std::string_view name, Reading used, Reading total, std::string_view unit) {
    line.add(name, Style::Dim)
        .add(meter(share_of(used, total), meter_width, Style::Busy))
        .add(is_wide ? " " : "");
    line.add(figure(fixed(used, used.value_or(0) < 99.95 ? 1 : 0)))
        .add(fmt::format("/{}{}", fixed(total, 0), unit), Style::Dim);
  };
  const auto traffic = [&](std::string_view name, Reading in, std::string_view in_word, Reading out,
                           std::string_view out_word) {
    const auto rate = [&](Reading bytes_per_s) {
      return figure(is_wide ? byte_rate(bytes_per_s) : short_rate(bytes_per_s));
    };
    line.add(name, Style::Dim)
        .add(rate(in))
        .add(in_word, Style::Dim)
        .add(rate(out))
        .add(out_word, Style::Dim);
  };
  use("CPU ", host.cpu_used_cores, host.cpu_total_cores, is_wide ? " cores" : "");
  use("  RAM ", host.memory_used_bytes.times(1 / gibibyte), host.memory_total_bytes.times(1 / gibibyte),
      " GiB");
  traffic(is_wide ? "  Network " : "  Net ", host.rx_bytes_per_s, " in ", host.tx_bytes_per_s, " out");
  traffic(is_wide ? "  Storage " : "  Disk ", host.read_bytes_per_s, is_wide ? " read " : " r ",
          host.write_bytes_per_s, is_wide ? " written" : " w");
  if (!is_roomy) return page.painter.text({Line{" "}.add(std::move(line))});

  Line waits;
  for (const auto& [name, share] : {std::pair{"CPU", host.cpu_pressure_pct},
                                    {"memory", host.memory_pressure_pct},
                                    {"storage", host.storage_pressure_pct}}) {
    if (share)
      waits.add(fmt::format("{}{} {}", waits.width() == 0 ? "waiting for " : ", ", name, percent(share)),
                Style::Dim);
  }
  return page.painter.panel({{"Host", Style::Strong}, std::move(waits)}, Lines{std::move(line)});
}

}  // namespace gpusol::tui
