#include "commands/top/feed.hpp"
#include "base/utf8.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace gpusol {
namespace {

constexpr std::chrono::seconds notice_time{5};

std::string_view why_not(tui::Action action) {
  switch (action) {
    case tui::Action::Signal:
      return "A signal needs a single process that runs on this machine and is visible from here";
    case tui::Action::Record:
      return "Only this machine is recorded. `gpusol stream --output` converts a file";
    case tui::Action::NextRoute: return "Only this machine has routes to choose from";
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
  complete(data);
  if (data.now != nullptr) node = data.now->frame.node;
  draw(data);
}

void Feed::handle(const tui::UiCommand& command) {
  const std::scoped_lock lock{mutex};
  notice_ends_ = {};
  if (command.action == tui::Action::NextNode && timeline) {
    node = command.node.empty() ? timeline->node_after(node) : command.node;
  } else if (!carry_out(command)) {
    tell(std::string{why_not(command.action)});
  }
}

CommandResult<Notices> Feed::outcome() {
  const std::scoped_lock lock{mutex};
  return result_;
}

Deadline Feed::notice_ends() {
  const std::scoped_lock lock{mutex};
  return steady_now() < notice_ends_ ? notice_ends_ : Deadline::max();
}

void Feed::tell(std::string notice) {
  if (notice.empty()) return;
  notice_ = std::move(notice);
  notice_ends_ = steady_now() + notice_time;
  news_.notify();
}

void Feed::set_result(CommandResult<Notices> outcome) {
  if (result_ && !stop_requested()) result_ = std::move(outcome);
  news_.notify();
}

std::string source_name(const Request& request) {
  if (request.prometheus) return request.prometheus->call.url.authority();
  if (request.files.empty())
    return fmt::to_string(
        fmt::join(request.live.agent.remotes | std::views::transform(&Url::authority), ", "));
  const auto names = request.files | std::views::transform([](const std::string& path) {
                       return path == "-" ? "standard input" : std::string{base_name(path)};
                     });
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace gpusol
