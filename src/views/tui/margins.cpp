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
  if (page.scene.is_fleet || (page.scene.timeline != nullptr && page.scene.timeline->node_count() > 1)) {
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
  const Scene& scene = page.scene;
  Line line;
  if (!scene.recording.empty()) line.add(Line{" ● REC", Ink::Critical}.lead_to({Action::Record}));
  if (scene.now == nullptr) return line;
  const Frame& frame = page.frame();
  if (find_source(frame, "simulated") != nullptr) line.add(" SIMULATED", Ink::Warning);
  if (scene.is_paused && !scene.speed) line.add(" PAUSED", Ink::Warning);
  line.add(" ").add(page.width >= 110 ? frame_time(frame.time, frame.clock, page.format)
                                      : page.time_of_day(frame.time));
  return line.add(" ");
}

std::vector<Line> hints_of(const Page& page) {
  const Scene& scene = page.scene;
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
  if (view == View::Processes && scene.is_this_machine) add({Action::Signal});
  hints.push_back(hint(Action::Pause, scene.is_paused ? "go on" : ""));
  if (scene.timeline != nullptr && scene.timeline->node_count() > 1) add({Action::NextNode});
  if (scene.is_this_machine)
    hints.push_back(hint(Action::Record, scene.recording.empty() ? "" : "end recording"));
  if (scene.speed) add({Action::Faster, Action::Slower});
  if (view != View::Processes) add({Action::ZoomOut, Action::ZoomIn});
  add({Action::Earlier, Action::Later, Action::ToEnd});
  if (scene.is_this_machine) add({Action::NextRoute});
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
  Line left = Line{" gpusol ", Ink::Strong}.add(tabs(page));
  if (page.scene.now != nullptr) left.add(" ").add(page.frame().node, Ink::Strong);
  return spread(std::move(left), status(page), page.width);
}

Line time_bar(const Page& page) {
  const Scene& scene = page.scene;
  const Frame& frame = page.frame();
  Line state = Line{scene.is_paused ? " ┃┃" : " ▶ ", Ink::Key}.lead_to({Action::Pause});
  if (scene.speed) state.add(Line{fmt::format(" ×{:g}", *scene.speed)}.fit(7));
  state.add(" ");

  std::string place = scene.is_seeking ? "seeking…" : "measuring…";
  if (!scene.is_seeking && !scene.whole.empty()) {
    place = scene.speed ? fmt::format("{} of {}", duration(frame.time - scene.whole.from),
                                      duration(scene.whole.length()))
                        : duration(scene.whole.to - frame.time) + " ago";
  }
  Line right = Line{place}.fit_right(25).add(" ");
  if (!scene.source.empty())
    right.add(Line{scene.source, Ink::Dim}.fit(std::min(page.width / 4, Line{scene.source}.width())))
        .add(" ");
  if (!scene.remarks->warnings.empty()) right.add("! lines left out ", Ink::Warning);

  const int width = page.width - state.width() - right.width();
  const double done =
      scene.whole.length() > Seconds::zero() ? (frame.time - scene.whole.from) / scene.whole.length() : 0;
  const auto here = std::lround(done * (width - 1));
  for (int x = 0; x < width; ++x) {
    const Line cell = x <= here ? Line{x == here ? "●" : "━", Ink::Key} : Line{"─", Ink::Frame};
    state.add(Line{cell}.lead_to({Action::PickTime, x * time_bar_steps / std::max(width - 1, 1)}));
  }
  return spread(std::move(state), std::move(right), page.width);
}

Line bottom_line(const Page& page) {
  const ProcessChoices& processes = page.choices.processes;
  if (processes.is_typing) {
    return Line{" Filter: ", Ink::Key}
        .add(processes.filter)
        .add(Line{" "}.choose(true))
        .add("  Enter keeps it, Escape clears it", Ink::Dim);
  }
  if (!page.scene.notice.empty()) return Line{" "}.add(page.scene.notice, Ink::Strong);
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
  Line more = scroll < total - shown ? Line{"▼ more ", Ink::Key}.lead_to({Action::PageDown})
                                     : Line{"▲ top ", Ink::Key}.lead_to({Action::PageUp});
  // A frame has its focus in the middle.
  return ftxui::vbox(
      {with_height(shown,
                   std::move(content) | ftxui::focusPosition(0, scroll + ((shown - 1) / 2)) | ftxui::yframe),
       page.painter.text({std::move(more.fit_right(page.width))})});
}

}  // namespace gpusol::tui
