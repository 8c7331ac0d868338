#pragma once

#include "analysis/usage/frame_usage.hpp"
#include "views/text/format.hpp"
#include "views/tui/painter.hpp"
#include "views/tui/screen_data.hpp"

// The views, and the parts that several of them have. Each is a function of the page.
namespace gpusol::tui {

enum class View : std::uint8_t { Overview, Gpu, Processes, Help, Fleet };

/// A cursor in a list whose rows move.
struct RowCursor {
  int row = 0;
  std::string id;  ///< What was in that row. Empty after the user moved the cursor.
  int first_shown = 0;
};

struct ProcessTableState {
  Grouping grouping = Grouping::Process;
  int sort_column = 0;
  bool reversed = false;
  std::string filter;
  bool is_typing = false;
  RowCursor cursor;
  std::optional<Process> chosen;  ///< As it was last drawn.
  std::string chosen_gpu;
};

struct FleetState {
  bool by_workload = false;
  RowCursor cursor;
  std::string chosen_node, chosen_gpu;  ///< Of the row that was last drawn under the cursor.
};

struct SignalChoice {
  std::string_view name, meaning;
  int number;
};

/// The question before a signal is sent.
struct SignalPrompt {
  Process process;
  int choice = 0;
};

std::span<const SignalChoice> signal_choices();

/// What the user has chosen. Drawing brings it within what there is.
struct UiState {
  View view = View::Overview;
  int gpu = 0, first_gpu_shown = 0;
  int scroll = 0;
  Seconds window{};  ///< Of the charts.
  ProcessTableState processes;
  FleetState fleet;
  std::optional<SignalPrompt> prompt;
  bool shows_stacks = false;
};

struct Page {
  Painter& painter;
  const ScreenData& data;
  UiState& choices;
  const TimeFormat& format;
  int width, height;

  [[nodiscard]] const Snapshot& now() const { return *data.now; }
  [[nodiscard]] const Frame& frame() const { return data.now->frame; }
  [[nodiscard]] int inner_width() const { return width - Painter::panel_width; }

  /// "10:00:01", or as far into a log without dates.
  [[nodiscard]] std::string time_of_day(Time time) const;
};

Element overview(const Page& page);
Element gpu_detail(const Page& page);
Element fleet(const Page& page);
Element help(const Page& page);

Line top_line(const Page& page);
Line time_bar(const Page& page);
Line bottom_line(const Page& page);
Element signal_prompt(const Page& page, const SignalPrompt& prompt);
Element stack_panel(const Page& page, const StackView& view);

/// The time bar's clicks are numbered from 0 to this.
inline constexpr int time_bar_steps = 10'000;

/// At most `height` rows each.
Element gpu_table(const Page& page, int height);
Element process_table(const Page& page, int height, bool has_cursor);

/// How many columns `process_table` can be sorted by.
int process_sort_count();

/// Side by side: both SOLs, or without counters what else there is. Then memory in use and power.
Element work_charts(const Page& page, const Gpu& gpu);
Element resource_charts(const Page& page, const Gpu& gpu);

/// A panel for each server on that GPU or on none that is known. Without a GPU, for all.
Element server_panels(const Page& page, const Gpu* gpu);

/// One line, or in a panel if `is_roomy`. Null without any figure.
Element host_strip(const Page& page, bool is_roomy);

/// Content of any height, of which the page shows the part that the user has scrolled to.
Element scrolled(const Page& page, Element content);

}  // namespace gpusol::tui
