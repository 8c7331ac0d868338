#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gpusol::tui {

enum class Action : std::uint8_t {
  None,
  ShowOverview,
  ShowGpu,
  ShowProcesses,
  ShowHelp,
  ShowFleet,
  Up,
  Down,
  PageUp,
  PageDown,
  NextGpu,
  PreviousGpu,
  Open,
  Back,
  ZoomIn,
  ZoomOut,
  Sort,
  Reverse,
  Filter,
  Group,
  Signal,

  // Only the mouse has these, and they come with a number.
  PickGpu,
  PickRow,
  PickFleetRow,
  PickColumn,
  PickSignal,
  PickTime,

  // These are for whoever feeds the screen.
  Pause,
  Earlier,
  Later,
  MuchEarlier,
  MuchLater,
  ToStart,
  ToEnd,
  Slower,
  Faster,
  NextNode,
  Record,
  NextRoute,
  Redraw,
  Quit,
  SendSignal,
  SampleStacks,
};

struct Binding {
  Action action;
  std::string_view keys;  ///< Their names, with spaces between.
  std::string_view word;  ///< For the bottom line.
  std::string_view help;
};

/// Every key, for handling it, for the bottom line and for the help.
inline constexpr auto bindings = std::to_array<Binding>({
    {Action::ShowOverview, "1", "Overview", "All GPUs"},
    {Action::ShowGpu, "2", "GPU", "One GPU in detail"},
    {Action::ShowProcesses, "3", "Processes", "The processes on the GPUs"},
    {Action::ShowFleet, "0", "Fleet",
     "Several machines, or with g their workloads, ranked by the GPUs that they leave unused"},
    {Action::ShowHelp, "? h F1", "Help", "This page"},
    {Action::Up, "Up k", "up", "Choose the row above, or scroll up"},
    {Action::Down, "Down j", "down", "Choose the row below, or scroll down"},
    {Action::PageUp, "PageUp", "", "A page up"},
    {Action::PageDown, "PageDown", "", "A page down"},
    {Action::NextGpu, "Tab", "next GPU", "Choose the next GPU"},
    {Action::PreviousGpu, "S-Tab", "", "Choose the GPU before"},
    {Action::Open, "Enter", "detail", "Open the chosen GPU, or the chosen process's"},
    {Action::Back, "Escape", "back", "Clear the filter, or go back to the overview"},
    {Action::Pause, "Space p", "pause",
     "Hold the picture, or go on. Live sampling and recording do not stop"},
    {Action::Earlier, "Left", "earlier", "A little back in time"},
    {Action::Later, "Right", "later", "A little forward"},
    {Action::MuchEarlier, "[", "", "Back by half a chart"},
    {Action::MuchLater, "]", "", "Forward by half a chart"},
    {Action::ToStart, "Home", "", "To the start"},
    {Action::ToEnd, "End", "end", "To the present, or the end of the file"},
    {Action::ZoomOut, "-", "zoom out", "Charts of a longer time, up to 30 days"},
    {Action::ZoomIn, "+ =", "in", "Charts of a shorter time, down to a minute"},
    {Action::Slower, "<", "slower", "Replay at half the speed"},
    {Action::Faster, ">", "faster", "Replay at twice the speed"},
    {Action::NextNode, "n", "node", "The next machine, in a log of several"},
    {Action::Record, "r", "record", "Start or end a recording, in the current folder"},
    {Action::NextRoute, "c", "counters", "Read the counters by another route, or leave them to a profiler"},
    {Action::Sort, "s", "sort", "Sort the processes by the next column"},
    {Action::Reverse, "S", "reverse", "Sort them the other way"},
    {Action::Filter, "/", "filter", "Show only those whose command, user, workload or PID has some text"},
    {Action::Group, "g", "group", "Group them by workload, by user, or not at all"},
    {Action::Signal, "x", "signal", "Send the chosen process a signal. It asks first"},
    {Action::SampleStacks, "w", "where",
     "Sample the Python stacks of the chosen process or GPU with py-spy, to see where the GPU waits"},
    {Action::Redraw, "C-l", "", "Draw the whole screen again"},
    {Action::Quit, "q", "quit", "Quit"},
});

/// What a key or a click asks for.
struct Target {
  Action action = Action::None;
  int number = 0;
};

}  // namespace gpusol::tui
