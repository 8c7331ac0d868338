#include "views/tui/page.hpp"

// The lines above and below every view.
namespace gpusol::tui {
namespace {

// The left gives way to the right.
Line spread(Line left, Line right, int width) {
  return std::move(left.fit(width - right.width()).add(std::move(right)));
}

Line tabs(const Page& page) {
  constexpr std::array actions{Action::ShowOverview, Action::ShowGpu, Action::ShowProcesses,
                               Action::ShowHelp};
  Line line;
  if (page.data.is_fleet || (page.data.timeline != nullptr && page.data.timeline->node_count() > 1)) {
    line.add(Line{" "}
                 .add(hint(Action::ShowFleet))
                 .add(" ")
                 .lead_to({Action::ShowFleet})
                 .choose(page.choices.view == View::Fleet));
  }
  for (int view = 0; const Action action : actions) {
    line.add(Line{" "}
                 .add(hint(action))
                 .add(" ")
                 .lead_to({action})
                 .choose(view++ == std::to_underlying(page.choices.view)));
  }
  return line;
}

Line status(const Page& page) {
  const ScreenData& data = page.data;
  Line line;
  if (!data.recording.empty()) line.add(Line{" ● REC", Style::Critical}.lead_to({Action::Record}));
  if (data.now == nullptr) return line;
  const Frame& frame = page.frame();
  if (find_source(frame, "simulated") != nullptr) line.add(" SIMULATED", Style::Warning);
  if (data.is_paused && !data.speed) line.add(" PAUSED", Style::Warning);
  line.add(" ").add(page.width >= 110 ? frame_time(frame.time, frame.clock, page.format)
                                      : page.time_of_day(frame.time));
  return line.add(" ");
}

std::vector<Line> hints_of(const Page& page) {
  const ScreenData& data = page.data;
  const View view = page.choices.view;
  std::vector<Line> hints;
  const auto add = [&](std::initializer_list<Action> actions) {
    for (const Action action : actions) hints.push_back(hint(action));
  };
  if (view == View::Help) {
    add({Action::Down, Action::Up, Action::Back});
    return hints;
  }
  if (view == View::Fleet) {
    add({Action::Open, Action::Group, Action::Pause});
    return hints;
  }
  if (view == View::Overview) add({Action::Open});
  if (view == View::Gpu) add({Action::NextGpu, Action::Down});
  if (view == View::Processes) add({Action::Sort, Action::Filter, Action::Group});
  if (view == View::Processes && data.is_this_machine) add({Action::Signal, Action::SampleStacks});
  hints.push_back(hint(Action::Pause, data.is_paused ? "go on" : ""));
  if (data.timeline != nullptr && data.timeline->node_count() > 1) add({Action::NextNode});
  if (data.is_this_machine)
    hints.push_back(hint(Action::Record, data.recording.empty() ? "" : "end recording"));
  if (data.speed) add({Action::Faster, Action::Slower});
  if (view != View::Processes) add({Action::ZoomOut, Action::ZoomIn});
  add({Action::Earlier, Action::Later, Action::ToEnd});
  if (data.is_this_machine) add({Action::NextRoute});
  return hints;
}

}  // namespace

std::string Page::time_of_day(Time time) const {
  std::string text = frame_time(time, frame().clock, format);
  const bool is_today = frame().time - time < std::chrono::hours{20};
  if (frame().clock != Clock::Utc) return text;
  return is_today ? text.substr(11, 8) : text.substr(0, 16);
}

Line top_line(const Page& page) {
  Line left = Line{" gpusol ", Style::Strong}.add(tabs(page));
  if (page.data.now != nullptr) left.add(" ").add(page.frame().node, Style::Strong);
  return spread(std::move(left), status(page), page.width);
}

Line time_bar(const Page& page) {
  const ScreenData& data = page.data;
  const Frame& frame = page.frame();
  Line state = Line{data.is_paused ? " ┃┃" : " ▶ ", Style::Key}.lead_to({Action::Pause});
  if (data.speed) state.add(Line{fmt::format(" ×{:g}", *data.speed)}.fit(7));
  state.add(" ");

  std::string place = data.is_seeking ? "seeking…" : "measuring…";
  if (!data.is_seeking && !data.whole.empty()) {
    place = data.speed ? fmt::format("{} of {}", duration(frame.time - data.whole.from),
                                     duration(data.whole.length()))
                       : duration(data.whole.to - frame.time) + " ago";
  }
  Line right = Line{place}.fit_right(25).add(" ");
  if (!data.source.empty())
    right.add(Line{data.source, Style::Dim}.fit(std::min(page.width / 4, Line{data.source}.width())))
        .add(" ");
  if (!data.notices->warnings.empty()) right.add("! lines left out ", Style::Warning);

  const int width = page.width - state.width() - right.width();
  const double done =
      data.whole.length() > Seconds::zero() ? (frame.time - data.whole.from) / data.whole.length() : 0;
  const auto here = std::lround(done * (width - 1));
  for (int x = 0; x < width; ++x) {
    const Line cell = x <= here ? Line{x == here ? "●" : "━", Style::Key} : Line{"─", Style::Frame};
    state.add(Line{cell}.lead_to({Action::PickTime, x * time_bar_steps / std::max(width - 1, 1)}));
  }
  return spread(std::move(state), std::move(right), page.width);
}

Line bottom_line(const Page& page) {
  const ProcessTableState& processes = page.choices.processes;
  if (processes.is_typing) {
    return Line{" Filter: ", Style::Key}
        .add(processes.filter)
        .add(Line{" "}.choose(true))
        .add("  Enter keeps it, Escape clears it", Style::Dim);
  }
  if (!page.data.notice.empty()) return Line{" "}.add(page.data.notice, Style::Strong);
  Line quit = hint(Action::Quit).add(" ");
  Line line;
  for (Line& next : hints_of(page)) {
    if (line.width() + next.width() + quit.width() + 3 <= page.width)
      line.add(" ").add(std::move(next)).add(" ");
  }
  return spread(std::move(line), std::move(quit), page.width);
}

Element scrolled(const Page& page, Element content) {
  content->ComputeRequirement();
  const int total = content->requirement().min_y;
  int& scroll = page.choices.scroll;
  if (total <= page.height || page.height < 2) {
    scroll = 0;
    return with_height(page.height, std::move(content));
  }
  const int shown = page.height - 1;
  scroll = std::clamp(scroll, 0, total - shown);
  Line more = scroll < total - shown ? Line{"▼ more ", Style::Key}.lead_to({Action::PageDown})
                                     : Line{"▲ top ", Style::Key}.lead_to({Action::PageUp});
  // A frame has its focus in the middle.
  return ftxui::vbox(
      {with_height(shown,
                   std::move(content) | ftxui::focusPosition(0, scroll + ((shown - 1) / 2)) | ftxui::yframe),
       page.painter.text({std::move(more.fit_right(page.width))})});
}

}  // namespace gpusol::tui
