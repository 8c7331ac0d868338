#include "agent/own_node.hpp"

#include "store/history_reader.hpp"

namespace gpusol {
namespace {

Result<Notices> read_history(const std::string& path, const PastQuery& query, const PastFrameHandler& use) {
  ReadIssues issues{"history"};
  // A row is stored under its end, so the one that has the span's end may lie an hour past it.
  const auto reader =
      HistoryReader::open(path, {query.span.from, query.span.to + tiers.back().length, query.step}, issues);
  if (!reader) return failure("The history cannot be read: {}", reader.error());
  for (Frame frame; !stop_requested();) {
    const auto found = (*reader)->next(frame);
    if (!found) return failure("The history cannot be read: {}", found.error());
    if (!*found || (query.wants(frame) ? !use(frame) : frame.time > query.span.to)) break;
  }
  Notices notices;
  issues.add_to(notices);
  return notices;
}

}  // namespace

SourceFacts OwnNode::facts() {
  const bool is_machine = settings_->input == AgentInput::Machine;
  const auto [name, first] = broadcaster_->node_and_start();
  return {.kind = is_machine ? SourceKind::Machine : SourceKind::File,
          .name = name,
          .has_past = history_ != nullptr || settings_->read_files,
          .has_tiers = history_ != nullptr,
          .refresh = std::max(Seconds{2}, is_machine ? settings_->interval : Seconds{}),
          .now = broadcaster_->now(),
          .first = is_machine ? std::nullopt : first};
}

FleetState OwnNode::state() {
  FleetState state{.time = broadcaster_->now()};
  if (SharedNode node = broadcaster_->node_state()) state.nodes.push_back(std::move(node));
  state.is_loading = state.nodes.empty();
  if (settings_->input == AgentInput::Files && !state.is_loading)
    state.notices.notes.emplace_back("end-of-file",
                                     "These are the last figures of a file, and not the present.");
  return state;
}

Result<Notices> OwnNode::read(const PastQuery& query, const PastFrameHandler& use) {
  if (history_ != nullptr) {
    history_->flush();
    return read_history(settings_->history.path, query, use);
  }
  return settings_->read_files([&](Frame& frame) {
    if (!settings_->access.shows_arguments) hide_job_command(frame);
    return !stop_requested() && (!query.wants(frame) || use(frame));
  });
}

}  // namespace gpusol
