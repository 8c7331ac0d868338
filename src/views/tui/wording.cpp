#include "views/tui/wording.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "model/sol.hpp"
#include "views/text/servers.hpp"

namespace gpusol::tui {
namespace {

Line in_few_words(const Finding& finding) {
  constexpr std::array signs{"✓ ", "! ", "!! "};
  constexpr std::array styles{Style::Good, Style::Warning, Style::Critical};
  const auto level = std::to_underlying(finding.severity);
  const bool is_praise = finding.id == "compute-bound" || finding.id == "memory-bound";
  const bool is_note = finding.severity == Severity::Info && !is_praise;
  return {fmt::format("{}{}{}", is_note ? "· " : signs.at(level), finding.title, finding.sure ? "" : "?"),
          is_note ? Style::Plain : styles.at(level)};
}

Line in_few_words(const Fault& fault) {
  const bool fails = fault.status == HealthStatus::Fail;
  return {fmt::format("{} {}", fails ? "!!" : "!", fault.label()), fails ? Style::Critical : Style::Warning};
}

Line with_gpus(Line title, const Frame& frame, std::span<const std::string> gpus) {
  const auto labels = gpus | std::views::transform([&](const auto& id) { return label_of(frame, id); });
  if (gpus.size() > 4) {
    const auto cards = std::ranges::count_if(frame.gpus, [&](const Gpu& gpu) {
      return std::ranges::any_of(gpus, [&](const std::string& id) { return gpu.has(id); });
    });
    return title.add(fmt::format(" ({})", counted(cards, "GPU")), Style::Dim);
  }
  return gpus.empty() ? title : title.add(fmt::format(" (GPU {})", fmt::join(labels, ", ")), Style::Dim);
}

std::string holders_of(const Frame& frame, const std::string& id) {
  std::set<std::string> holders;
  const auto add = [&](const std::string& user, const std::string& workload) {
    if (user.empty() && workload.empty()) return;
    holders.insert(user.empty() || workload.empty() ? user + workload
                                                    : fmt::format("{} ({})", user, workload));
  };
  for (const Process& process : frame.processes) {
    for (const GpuUse& use : process.gpus) {
      if (id == (use.instance_id ? slice_id(use.id, *use.instance_id) : use.id))
        add(process.user, process.workload);
    }
  }
  for (const Workload& workload : frame.workloads) {
    if (holders.empty() && std::ranges::contains(workload.gpus, id)) add(workload.user, workload.id);
  }
  return holders.empty() ? "someone" : fmt::to_string(fmt::join(holders, " and "));
}

}  // namespace

bool concerns(const Finding& finding, const Gpu& gpu) {
  return std::ranges::any_of(finding.gpus, [&](const std::string& id) { return gpu.has(id); });
}

Line condition_of(const Page& page, const Gpu& gpu) {
  if (gpu.state == GpuState::Lost) return {"!! lost", Style::Critical};
  if (gpu.state == GpuState::Stalled)
    return {gpu.reading_age ? "!! silent for " + duration(*gpu.reading_age) : "!! silent", Style::Critical};
  const Snapshot& now = page.now();
  const Fault* fault = worst_fault(now.faults, gpu.id);
  if (health_status_of(fault) == HealthStatus::Fail) return in_few_words(*fault);
  const auto hold = std::ranges::find(now.idle, gpu.id, &IdleHold::id);
  // The findings are of the last minute, which may have had work.
  if (hold != now.idle.end()) return {"! held but idle", Style::Warning};
  const auto finding =
      std::ranges::find_if(now.findings, [&](const Finding& other) { return concerns(other, gpu); });
  if (finding != now.findings.end() && (fault == nullptr || finding->severity != Severity::Info))
    return in_few_words(*finding);
  if (fault != nullptr) return in_few_words(*fault);
  if (!effective_busy(gpu.readings)) return {};
  if (!is_at_work(gpu)) return {"idle", Style::Dim};
  return {has_counters(gpu.readings) ? "" : "no counters", Style::Dim};
}

Line headline_line(const Frame& frame) {
  // By the role of a part.
  constexpr std::array styles{Style::Strong, Style::Plain, Style::Strong, Style::Compute, Style::Memory};
  Line line;
  for (const auto& [role, text] : headline_of(frame).parts)
    line.add(text, styles.at(std::to_underlying(role)));
  return line;
}

Line finding_title(const Frame& frame, const Finding& finding) {
  return with_gpus(in_few_words(finding), frame, finding.gpus);
}

void add_finding(Lines& lines, const Frame& frame, const Finding& finding, int width) {
  Line title = finding_title(frame, finding).add(" ");
  constexpr int title_width = 33;
  if (width < 3 * title_width || title.width() > title_width) {
    lines.push_back(std::exchange(title, Line{"  "}));
  } else {
    title.fit(title_width);
  }
  wrap_into(lines, title, finding.summary, Style::Plain, width);
  wrap_into(lines, Line{}.fit(title.width()).add("→ ", Style::Key), finding.advice, Style::Plain, width);
}

Line server_line(const Page& page, const Server& server) {
  const ServerReadings& r = server.readings;
  const auto labels =
      server.gpus | std::views::transform([&](const auto& id) { return label_of(page.frame(), id); });
  Line line{server.engine.empty() ? "Server" : server.engine, Style::Key};
  line.add(
      labels.empty() ? fmt::format(" {}  ", server.id) : fmt::format(" GPU {}  ", fmt::join(labels, ",")),
      Style::Dim);
  if (!server.problem.empty()) return line.add("! ", Style::Warning).add(server.problem);
  line.add(figure(rounded(r.output_tokens_per_s), Style::Strong)).add(" tokens/s", Style::Dim);
  const ServerCeiling* ceiling = ceiling_for(server, page.now().ceilings);
  if (ceiling != nullptr && ceiling->attained_pct())
    line.add(", " + percent(ceiling->attained_pct())).add(" of ceiling", Style::Dim);
  const auto add = [&](std::string_view name, const std::string& value) {
    if (value != "-" && line.width() + std::ssize(name) + std::ssize(value) + 4 <= page.width)
      line.add(fmt::format("  {} ", name), Style::Dim).add(value);
  };
  add("running", rounded(r.running_requests));
  add("waiting", rounded(r.waiting_requests));
  add("KV", percent(r.kv_cache_pct));
  if (ceiling != nullptr) {
    add("MFU", percent(ceiling->mfu_pct));
    add("MBU", percent(ceiling->mbu_pct));
  }
  add("first token", with_unit(r.time_to_first_token_s, Unit::Duration));
  add("each", with_unit(r.time_per_token_s, Unit::Duration));
  if (!server.model_name.empty()) add("model", server.model_name);
  return line;
}

Line idle_line(const Page& page) {
  const Frame& frame = page.frame();
  struct Holding {
    std::vector<std::string> labels;
    const IdleHold* shortest = nullptr;
  };
  std::map<std::string, Holding> by_holder;
  for (const IdleHold& hold : page.now().idle) {
    Holding& holding = by_holder[holders_of(frame, hold.id)];
    holding.labels.push_back(label_of(frame, hold.id));
    if (holding.shortest == nullptr || hold.span.from > holding.shortest->span.from) holding.shortest = &hold;
  }
  std::vector<std::pair<std::string, Holding>> largest_first{by_holder.begin(), by_holder.end()};
  std::ranges::stable_sort(largest_first, std::greater{},
                           [](const auto& entry) { return entry.second.labels.size(); });
  Line line;
  for (const auto& [holder, holding] : largest_first) {
    const IdleHold& hold = *holding.shortest;
    line.add(line.width() == 0 ? "Idle  " : "; ", Style::Warning)
        .add(fmt::format("{} holds GPU {} since {}{}", holder, fmt::join(holding.labels, ", "),
                         hold.began_unseen ? "before " : "", page.time_of_day(hold.span.from)))
        .add(fmt::format(" ({}{})", hold.began_unseen ? "over " : "", duration(hold.span.length())),
             Style::Dim);
  }
  return line;
}

void add_fault(Lines& lines, const Page& page, const Fault& fault, int width) {
  wrap_into(lines,
            in_few_words(fault).add(fmt::format(" since {} ", page.time_of_day(fault.span.from)), Style::Dim),
            fault.summary, Style::Plain, width);
  wrap_into(lines, {"  → ", Style::Key}, fault.action, Style::Plain, width);
}

Lines problem_lines(const Page& page, int width) {
  const Frame& frame = page.frame();
  Lines lines;
  for (const FaultGroup& group : group_faults(page.now().faults)) {
    // The sources below say that.
    if (group.latest->id == "driver") continue;
    wrap_into(lines, with_gpus(in_few_words(*group.latest), frame, group.gpus).add(" "),
              group.latest->summary, Style::Plain, width);
  }
  for (const SourceStatus& source : frame.sources) {
    if (source.is_fault()) wrap_into(lines, {"! ", Style::Warning}, source.detail + '.', Style::Plain, width);
  }
  return lines;
}

}  // namespace gpusol::tui
