#include "views/text/health.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/utf8.hpp"
#include "views/text/not_checked.hpp"
#include "views/text/sentences.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace {

std::string health_line(const Frame& frame, const NodeHealth& health, const RunSeries& series) {
  if (health.is_unchecked()) return "not checked: no check of a GPU could run\n";
  std::vector<std::string> reasons;
  for (const FaultGroup& group : group_faults(health.faults))
    reasons.push_back(group.latest->label() +
                      (group.gpus.empty() ? "" : " on " + name_gpus(series, group.gpus)));
  if (reasons.empty())
    reasons.push_back(fmt::format("no fault was found in {}", counted(frame.gpus.size(), "GPU")));
  return shortened(fmt::format("{}: {}", name_of(health_status_of(health.faults)), fmt::join(reasons, "; ")),
                   page_width) +
         '\n';
}

std::string health_table(const Frame& frame, const NodeHealth& health) {
  TextTable table{{{"GPU"},
                   {"Name", TextTable::Kind::Name},
                   {"Status", TextTable::Kind::Name},
                   {"Passed"},
                   {"Not checked"},
                   {"Faults", TextTable::Kind::Name}}};
  for (const auto& [gpu, checks] : std::views::zip(frame.gpus, health.gpus)) {
    auto own = health.faults | std::views::filter([&](const Fault& fault) { return fault.gpu == gpu.id; }) |
               std::views::transform(&Fault::label);
    table.add_row({gpu_label(gpu.index, gpu.id), std::string{short_gpu_name(gpu.name)},
                   std::string{own.empty() && checks.passed.empty()
                                   ? "-"
                                   : name_of(health_status_of(worst_fault(health.faults, gpu.id)))},
                   fmt::to_string(checks.passed.size()), fmt::to_string(checks.not_checked.size()),
                   fmt::to_string(fmt::join(own, ", "))});
  }
  return table.render();
}

// By reason, and then by the GPUs that it holds for.
std::vector<NotChecked> unchecked_of(const Frame& frame, const NodeHealth& health, const RunSeries& series) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<std::string>> places;
  for (const NotChecked& entry : health.node.not_checked) places[{entry.reason, entry.id}];
  for (const auto& [gpu, checks] : std::views::zip(frame.gpus, health.gpus)) {
    for (const NotChecked& entry : checks.not_checked) places[{entry.reason, entry.id}].push_back(gpu.id);
  }
  std::vector<NotChecked> entries;
  for (const auto& [key, gpus] : places) {
    const bool is_some = !gpus.empty() && gpus.size() < frame.gpus.size();
    entries.emplace_back(
        key.second,
        fmt::format("{}{}", key.first, is_some ? fmt::format(" ({})", name_gpus(series, gpus)) : ""));
  }
  return entries;
}

}  // namespace

std::string faults_text(std::span<const Fault> faults, const RunSeries& series, Clock clock,
                        const TimeFormat& format) {
  std::string text;
  for (const FaultGroup& group : group_faults(faults)) {
    const Fault& fault = *group.latest;
    const std::string indent(9, ' ');
    text += wrapped(fmt::format("{:<9}", name_of(fault.status)),
                    fmt::format("{} ({})", fault.id, circumstances_of(group, series, clock, format)));
    text += wrapped(indent, fault.summary) + wrapped(indent + "→ ", fault.action);
  }
  return text;
}

std::string health_text(const Frame& frame, const NodeHealth& health, const RunSeries& series,
                        const TimeFormat& format, bool explains) {
  std::string text = health_line(frame, health, series);
  const std::string earlier = faults_text(health.cleared, series, frame.clock, format);
  for (const auto& section :
       {health_table(frame, health), faults_text(health.faults, series, frame.clock, format),
        earlier.empty() ? earlier : "Earlier\n" + earlier,
        not_checked_text(unchecked_of(frame, health, series), explains || health.is_unchecked())}) {
    if (!section.empty()) text.append("\n").append(section);
  }
  return text;
}

}  // namespace gpusol
