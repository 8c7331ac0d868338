#include "commands/top/feed.hpp"

#include <fmt/ranges.h>

#include "base/utf8.hpp"

namespace gpusol {
namespace {

constexpr std::chrono::seconds notice_time{5};

std::string_view why_unavailable(tui::Action action) {
  switch (action) {
    case tui::Action::Signal:
      return "A signal needs a single process that runs on this machine and is visible from here";
    case tui::Action::SampleStacks:
      return "Stacks need a single process that runs on this machine and is visible from here";
    case tui::Action::Record:
      return "Only this machine can be recorded. `gpusol stream --output` converts a file";
    case tui::Action::NextRoute: return "The way to read the counters can be chosen only for this machine";
    case tui::Action::Slower:
    case tui::Action::Faster: return "Only the replay of a file has a speed";
    default: return {};
  }
}

}  // namespace

void Feed::show(const std::function<void(const tui::ScreenData&)>& draw) {
  const std::scoped_lock lock{mutex};
  if (!result_) return;
  tui::ScreenData data{.timeline = timeline.get(), .notices = &*result_};
  if (steady_now() < notice_ends_) data.notice = notice_;
  fill_screen_data(data);
  if (data.now != nullptr) node = data.now->frame.node;
  draw(data);
}

void Feed::handle(const tui::UiCommand& command) {
  const std::scoped_lock lock{mutex};
  notice_ends_ = {};
  if (command.action == tui::Action::NextNode && timeline) {
    node = command.node.empty() ? timeline->node_after(node) : command.node;
  } else if (!apply(command)) {
    show_notice(std::string{why_unavailable(command.action)});
  }
}

CommandResult<Notices> Feed::result() {
  const std::scoped_lock lock{mutex};
  return result_;
}

Deadline Feed::notice_ends() {
  const std::scoped_lock lock{mutex};
  return steady_now() < notice_ends_ ? notice_ends_ : Deadline::max();
}

void Feed::show_notice(std::string notice) {
  if (notice.empty()) return;
  notice_ = std::move(notice);
  notice_ends_ = steady_now() + notice_time;
  updates_.notify();
}

void Feed::set_result(CommandResult<Notices> result) {
  if (result_ && !stop_requested()) result_ = std::move(result);
  updates_.notify();
}

std::string source_name(const SourceOptions& source) {
  if (source.prometheus) return source.prometheus->call.url.authority();
  std::vector<std::string> names;
  names.reserve(source.files.size() + source.live.agent.remotes.size());
  for (const std::string& path : source.files)
    names.emplace_back(path == "-" ? "standard input" : base_name(path));
  for (const Url& remote : source.live.agent.remotes) names.push_back(remote.authority());
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace gpusol
