#include "views/tui/page.hpp"

namespace gpusol::tui {
namespace {

using Entry = std::pair<std::string_view, std::string_view>;

constexpr auto figures = std::to_array<Entry>({
    {"Compute SOL",
     "How much of the chip's top speed of arithmetic is used: its busiest pipe, such as the tensor cores. "
     "Good training reaches 45% and more. SOL is the speed of light."},
    {"Memory SOL",
     "The same for moving data: the busiest of the memory and its two caches. From about 60%, bandwidth is "
     "the limit, and low Compute SOL is no fault."},
    {"Busy",
     "The share of time with any kernel running, however small. It is what nvidia-smi calls utilization. Its "
     "distance from both SOLs is what is lost. Charts draw it as a line."},
    {"┃ on a meter", "The ceiling: what this model can attain on this GPU at its present load."},
    {"Servers",
     "Tokens/s are those generated. KV is the share of the attention cache in use. MFU and MBU are the "
     "shares of peak arithmetic and bandwidth that those tokens need, which takes no counters."},
    {"GiB, W, °C", "Memory in use and installed, power and its limit, and the chip's temperature."},
    {"↓", "Power or heat holds the clock back. At the power limit, that is normal."},
    {"Finding",
     "What limits the GPU over the last minute. It takes 5 s to form. ✓ is well used, ! a warning, !! "
     "critical, and ? not sure."},
    {"Idle", "Someone holds over 1 GiB, or a scheduler's allocation, and nothing runs."},
    {"The peak",
     "Where it went: idle (no kernel ran), unfilled (only some SMs, the chip's processors, had work), "
     "waiting (they held work but stalled), clock (it was lowered), and delivered."},
    {"Pipes", "The units for each kind of arithmetic. Special is for exponentials and roots."},
    {"Activity",
     "SMs active: the share that held work. Occupancy: how full they were of threads. Issue slots: "
     "instructions started. Memory busy: time with any access, which is not bandwidth."},
    {"Bursts", "The lowest and highest of the driver's samples between two readings."},
    {"Links", "PCIe leads to the host, and NVLink to other GPUs."},
    {"Processes",
     "Compute, Memory and Busy are a process's part of its GPU's figures, and a group's are means over its "
     "GPUs. Cores is CPU time per second, and RAM the host's memory."},
    {"≈", "An estimate. Counters cannot tell processes apart, so a shared GPU's are split by busy time."},
    {"≥", "At least: a pipe that could be busier was not read."},
    {"-", "Missing, which is not 0. The GPU's view has the reason, and `gpusol doctor` the fix."},
});

constexpr auto reasons = std::to_array<Entry>({
    {"not-supported", "This GPU, its driver or this way of reading the counters does not have it."},
    {"no-permission", "It needs rights that gpusol lacks."},
    {"in-use", "Another program holds the counters."},
    {"not-in-source", "The log, or this way of reading the counters, does not have it."},
    {"warming-up", "It needs a second reading."},
    {"turned-off", "The counters are left alone. The key c changes that."},
    {"stalled", "The driver does not answer for this GPU."},
});

constexpr int name_width = 15;

Element glossary(const Page& page, std::string_view title, std::span<const Entry> entries, int width) {
  Lines lines;
  for (const auto& [name, meaning] : entries)
    wrap_into(lines, Line{name, Style::Strong}.fit(name_width), meaning, Style::Plain, width);
  return page.painter.panel({{title, Style::Strong}}, std::move(lines));
}

Element key_list(const Page& page, int width) {
  Lines lines;
  for (const Binding& binding : bindings)
    wrap_into(lines, Line{binding.keys, Style::Key}.fit(name_width), binding.help, Style::Plain, width);
  wrap_into(
      lines, Line{"Mouse", Style::Key}.fit(name_width),
      "Click a tab, row, heading, key or the time bar, and scroll with the wheel. Hold Shift to select text",
      Style::Plain, width);
  return page.painter.panel({{"Keys", Style::Strong}}, std::move(lines));
}

}  // namespace

Element help(const Page& page) {
  const bool is_wide = page.width >= 140;
  const int width = (is_wide ? page.width / 2 : page.width) - Painter::panel_width;
  Element meanings = glossary(page, "Figures", figures, width);
  Element keys = key_list(page, width);
  Element missing = glossary(page, "Why a figure is missing", reasons, width);
  if (!is_wide) return scrolled(page, ftxui::vbox({meanings, keys, missing}));
  return scrolled(page, ftxui::hbox({ftxui::vbox({meanings, missing}) | ftxui::xflex, keys}));
}

}  // namespace gpusol::tui
