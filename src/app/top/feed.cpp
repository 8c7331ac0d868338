#include "app/top/feed.hpp"
#include "model/text.hpp"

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

void Feed::show(const std::function<void(const tui::Scene&)>& draw) {
  const std::scoped_lock lock{mutex};
  if (!outcome_) return;
  tui::Scene scene{.timeline = timeline.get(), .remarks = &*outcome_};
  if (steady_now() < notice_ends_) scene.notice = notice_;
  complete(scene);
  if (scene.now != nullptr) node = scene.now->frame.node;
  draw(scene);
}

void Feed::obey(const tui::Order& order) {
  const std::scoped_lock lock{mutex};
  notice_ends_ = {};
  if (order.action == tui::Action::NextNode && timeline) {
    node = order.node.empty() ? timeline->node_after(node) : order.node;
  } else if (!carry_out(order)) {
    tell(std::string{why_not(order.action)});
  }
}

Outcome<Remarks> Feed::outcome() {
  const std::scoped_lock lock{mutex};
  return outcome_;
}

Deadline Feed::notice_ends() {
  const std::scoped_lock lock{mutex};
  return steady_now() < notice_ends_ ? notice_ends_ : Deadline::max();
}

void Feed::tell(std::string notice) {
  if (notice.empty()) return;
  notice_ = std::move(notice);
  notice_ends_ = steady_now() + notice_time;
  news_.ring();
}

void Feed::conclude(Outcome<Remarks> outcome) {
  if (outcome_ && !stop_requested()) outcome_ = std::move(outcome);
  news_.ring();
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
