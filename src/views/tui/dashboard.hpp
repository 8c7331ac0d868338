#pragma once

#include "views/tui/page.hpp"

namespace gpusol::tui {

/// What the screen asks of whoever feeds it.
struct UiCommand {
  Action action = Action::None;
  Seconds step{};    ///< For Later, which every step in time becomes. One back is negative.
  double place = 0;  ///< For PickTime: from 0 at the start to 1 at the end.
  std::string node;  ///< For NextNode: the one to turn to, if not the next.
  Process process;   ///< For SendSignal and SampleStacks.
  SignalChoice signal{};
};

/// The screen: it draws the data that it is given, and keeps what the user has chosen. No clock and no I/O.
class Dashboard {
 public:
  explicit Dashboard(TimeFormat format) : format_{std::move(format)} {}

  void draw(Canvas& canvas, const ScreenData& data);

  /// Both act on what was drawn last. A key's name is as in `bindings`.
  UiCommand press(std::string_view key);
  UiCommand click(int x, int y) { return act(painter_.target_at(x, y)); }

 private:
  UiCommand act(Target target);
  UiCommand answer_prompt(Target target, SignalPrompt& prompt);
  bool act_on_processes(Target target);
  std::optional<UiCommand> act_on_fleet(Target target);
  UiCommand ask_for_stacks();
  void type(std::string_view key);
  void move(int rows);
  void show(View view);
  void settle(const ScreenData& data);

  Painter painter_;
  TimeFormat format_;
  UiState state_;
  std::vector<std::string> gpu_ids_;
  std::optional<Process> main_process_;  ///< Of the chosen GPU: the one that holds the most memory.
  int page_rows_ = 1;
  bool can_signal_ = false, has_fleet_ = false, has_begun_ = false;
  std::string wanted_gpu_;  ///< To be chosen, once its node is shown.
};

}  // namespace gpusol::tui
