#include "views/tui/dashboard.hpp"

#include <ranges>

#include "base/utf8.hpp"

namespace gpusol::tui {
namespace {

using namespace std::chrono_literals;

constexpr auto windows =
    std::to_array<Seconds>({1min, 2min, 5min, 15min, 30min, 1h, 3h, 6h, 12h, 24h, 7 * 24h, 30 * 24h});
constexpr int steps_in_window = 60;
constexpr std::size_t longest_filter = 200;

Seconds window_from(Seconds length, int steps) {
  const auto place = std::ranges::lower_bound(windows, length) - windows.begin();
  return windows.at(std::clamp<std::ptrdiff_t>(place + steps, 0, std::ssize(windows) - 1));
}

Action action_of(std::string_view key) {
  if (key == "WheelUp" || key == "WheelDown") key.remove_prefix(5);
  if (key == " ") key = "Space";
  const auto* binding = std::ranges::find_if(bindings, [&](const Binding& entry) {
    return std::ranges::any_of(entry.keys | std::views::split(' '),
                               [&](auto name) { return std::string_view{name} == key; });
  });
  return binding != bindings.end() ? binding->action : Action::None;
}

std::optional<Process> main_process_on(const Frame& frame, const std::string& gpu) {
  const auto bytes_held = [&](const Process& process) {
    const auto use = std::ranges::find(process.gpus, gpu, &GpuUse::id);
    return use == process.gpus.end() ? -1 : use->memory_bytes.value_or(0);
  };
  const auto found = std::ranges::max_element(frame.processes, {}, bytes_held);
  return found != frame.processes.end() && bytes_held(*found) >= 0 ? std::optional{*found} : std::nullopt;
}

Element view_of(const Page& page) {
  if (page.choices.view == View::Help) return help(page);
  if (page.data.now == nullptr) {
    const std::string& source = page.data.source;
    return page.painter.text(
        {Line{fmt::format(" Reading {}…", source.empty() ? "the GPUs" : source), Style::Dim}});
  }
  if (page.choices.view == View::Fleet) return fleet(page);
  if (page.choices.view == View::Processes) return process_table(page, page.height, true);
  return page.choices.view == View::Gpu ? gpu_detail(page) : overview(page);
}

}  // namespace

void Dashboard::settle(const ScreenData& data) {
  can_signal_ = data.is_this_machine;
  if (!std::exchange(has_begun_, true) && data.is_fleet) state_.view = View::Fleet;
  if (data.now == nullptr) return;
  has_fleet_ = data.is_fleet || data.timeline->node_count() > 1;
  const Frame& frame = data.now->frame;
  gpu_ids_.assign_range(frame.gpus | std::views::transform(&Gpu::id));
  if (const auto wanted = std::ranges::find(gpu_ids_, std::exchange(wanted_gpu_, {}));
      wanted != gpu_ids_.end())
    state_.gpu = static_cast<int>(wanted - gpu_ids_.begin());
  state_.gpu = std::max(0, std::min(state_.gpu, static_cast<int>(gpu_ids_.size()) - 1));
  main_process_ = gpu_ids_.empty() ? std::nullopt : main_process_on(frame, gpu_ids_[state_.gpu]);
  // A log's intervals wobble, and must not tip the choice.
  if (state_.window == 0s) state_.window = window_from(data.interval * steps_in_window * 0.8, 0);
}

void Dashboard::draw(Canvas& canvas, const ScreenData& data) {
  settle(data);
  const Page whole{painter_, data, state_, format_, canvas.width(), canvas.height()};
  // In a very low terminal, the figures come before the keys.
  Lines above;
  Lines below;
  if (whole.height >= 7) above.push_back(top_line(whole));
  if (whole.height >= 10 && data.now != nullptr && (data.speed || data.is_paused))
    below.push_back(time_bar(whole));
  if (whole.height >= 8) below.push_back(bottom_line(whole));
  Page page = whole;
  page.height -= static_cast<int>(above.size() + below.size());
  page_rows_ = std::max(page.height - 4, 1);

  painter_.forget_targets();
  painter_.paint(canvas,
                 ftxui::vbox({painter_.text(std::move(above)), with_height(page.height, view_of(page)),
                              painter_.text(std::move(below))}));
  if (state_.prompt) painter_.paint(canvas, signal_prompt(page, *state_.prompt));
  if (state_.shows_stacks && data.stacks) painter_.paint(canvas, stack_panel(page, *data.stacks));
}

UiCommand Dashboard::press(std::string_view key) {
  if (state_.processes.is_typing) {
    type(key);
    return {};
  }
  if (state_.prompt && key == "y") return act({Action::SendSignal});
  return act({action_of(key)});
}

void Dashboard::type(std::string_view key) {
  ProcessTableState& processes = state_.processes;
  std::string& filter = processes.filter;
  processes.is_typing = key != "Enter" && key != "Escape";
  if (key == "Escape" || key == "C-u") filter.clear();
  if (key == "Backspace") {
    std::string_view last;
    for (std::string_view rest = filter; !rest.empty();) last = take_glyph(rest).bytes;
    filter.resize(filter.size() - last.size());
  }
  std::string_view rest = key;
  if (!rest.empty() && take_glyph(rest).width > 0 && rest.empty() && filter.size() < longest_filter)
    filter += key;
}

void Dashboard::show(View view) {
  state_.view = view;
  state_.scroll = 0;
}

void Dashboard::move(int rows) {
  RowCursor& cursor = state_.processes.cursor;
  switch (state_.view) {
    case View::Overview: state_.gpu += rows; break;
    case View::Processes: cursor = {.row = cursor.row + rows, .first_shown = cursor.first_shown}; break;
    case View::Fleet: state_.fleet.cursor.row += rows; break;
    default: state_.scroll += rows;
  }
}

UiCommand Dashboard::answer_prompt(Target target, SignalPrompt& prompt) {
  const int last = static_cast<int>(signal_choices().size()) - 1;
  UiCommand command;
  switch (target.action) {
    case Action::Up: prompt.choice = std::max(prompt.choice - 1, 0); return command;
    case Action::Down: prompt.choice = std::min(prompt.choice + 1, last); return command;
    case Action::PickSignal: prompt.choice = target.number; return command;
    case Action::SendSignal:
      command = {
          .action = Action::SendSignal, .process = prompt.process, .signal = signal_choices()[prompt.choice]};
      break;
    default: break;
  }
  state_.prompt.reset();
  return command;
}

bool Dashboard::act_on_processes(Target target) {
  ProcessTableState& processes = state_.processes;
  switch (target.action) {
    case Action::Sort: target.number = (processes.sort_column + 1) % process_sort_count(); [[fallthrough]];
    case Action::PickColumn:
      processes.reversed = target.number == processes.sort_column && !processes.reversed;
      processes.sort_column = target.number;
      processes.cursor = {};
      return true;
    case Action::Reverse:
      processes.reversed = !processes.reversed;
      processes.cursor = {};
      return true;
    case Action::Group:
      processes.grouping = static_cast<Grouping>((std::to_underlying(processes.grouping) + 1) % 3);
      processes.cursor = {};
      break;
    case Action::Filter: processes.is_typing = true; break;
    case Action::PickRow:
      processes.cursor = {.row = target.number, .first_shown = processes.cursor.first_shown};
      break;
    default: return false;
  }
  show(View::Processes);
  return true;
}

std::optional<UiCommand> Dashboard::act_on_fleet(Target target) {
  FleetState& fleet = state_.fleet;
  const bool goes_up =
      target.action == Action::Back && state_.view == View::Overview && state_.processes.filter.empty();
  if (has_fleet_ && (target.action == Action::ShowFleet || goes_up)) {
    show(View::Fleet);
    return UiCommand{};
  }
  if (state_.view != View::Fleet) return std::nullopt;
  if (target.action == Action::Group) {
    fleet = {.by_workload = !fleet.by_workload};
    return UiCommand{};
  }
  if (target.action == Action::PickFleetRow &&
      std::exchange(fleet.cursor.row, target.number) != target.number)
    return UiCommand{};
  if (target.action != Action::Open && target.action != Action::PickFleetRow) return std::nullopt;
  show(View::Overview);
  wanted_gpu_ = fleet.chosen_gpu;
  return UiCommand{.action = Action::NextNode, .node = fleet.chosen_node};
}

UiCommand Dashboard::ask_for_stacks() {
  const auto& chosen = state_.view == View::Processes ? state_.processes.chosen : main_process_;
  state_.shows_stacks = can_signal_ && chosen && chosen->start_ticks;
  return {.action = Action::SampleStacks, .process = chosen.value_or(Process{})};
}

UiCommand Dashboard::act(Target target) {
  if (state_.prompt) return answer_prompt(target, *state_.prompt);
  if (std::exchange(state_.shows_stacks, false) && target.action == Action::Back) return {};
  if (target.action == Action::SampleStacks) return ask_for_stacks();
  if (auto command = act_on_fleet(target)) return *std::move(command);
  if (act_on_processes(target)) return {};
  ProcessTableState& processes = state_.processes;
  const int gpu_count = std::max(static_cast<int>(gpu_ids_.size()), 1);
  const Seconds window = state_.window;
  switch (target.action) {
    case Action::ShowOverview: show(View::Overview); break;
    case Action::ShowGpu: show(View::Gpu); break;
    case Action::ShowProcesses: show(View::Processes); break;
    case Action::ShowHelp: show(state_.view == View::Help ? View::Overview : View::Help); break;
    case Action::Up: move(-1); break;
    case Action::Down: move(1); break;
    case Action::PageUp: move(-page_rows_); break;
    case Action::PageDown: move(page_rows_); break;
    case Action::NextGpu: state_.gpu = (state_.gpu + 1) % gpu_count; break;
    case Action::PreviousGpu: state_.gpu = (state_.gpu + gpu_count - 1) % gpu_count; break;
    case Action::PickGpu:
      if (std::exchange(state_.gpu, target.number) == target.number) show(View::Gpu);
      break;
    case Action::Open:
      if (const auto gpu = std::ranges::find(gpu_ids_, processes.chosen_gpu);
          state_.view == View::Processes && gpu != gpu_ids_.end())
        state_.gpu = static_cast<int>(gpu - gpu_ids_.begin());
      show(View::Gpu);
      break;
    case Action::Back:
      if (state_.view == View::Gpu || state_.view == View::Help ||
          std::exchange(processes.filter, {}).empty())
        show(View::Overview);
      break;
    case Action::ZoomIn: state_.window = window_from(window, -1); break;
    case Action::ZoomOut: state_.window = window_from(window, 1); break;
    case Action::Signal:
      if (state_.view != View::Processes) {
        show(View::Processes);
      } else if (can_signal_ && processes.chosen && processes.chosen->start_ticks) {
        state_.prompt = {*processes.chosen};
      } else {
        return {Action::Signal};
      }
      break;
    case Action::Earlier: return {Action::Later, -window / steps_in_window};
    case Action::Later: return {Action::Later, window / steps_in_window};
    case Action::MuchEarlier: return {Action::Later, -window / 2};
    case Action::MuchLater: return {Action::Later, window / 2};
    case Action::ToStart: return {.action = Action::PickTime, .place = 0};
    case Action::PickTime:
      return {.action = Action::PickTime, .place = static_cast<double>(target.number) / time_bar_steps};
    default: return {target.action};
  }
  return {};
}

}  // namespace gpusol::tui
