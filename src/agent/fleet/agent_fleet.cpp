#include "agent/fleet/agent_fleet.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <ranges>

#include <sys/resource.h>
#include <future>
#include "agent/fleet/assessment_parser.hpp"
#include "analysis/fleet/recent_means.hpp"
#include "base/strings.hpp"
#include "model/frame_json.hpp"
#include "os/fs/line_reader.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr double max_asked_per_s = 100;
constexpr std::size_t max_open_histories = 8;
constexpr auto max_history_time = 5min;

// The words of a refusal are left out, since whatever answers there might repeat the token.
std::string agent_problem(const HttpCall& call, const HttpResult& reply) {
  const auto cause = [&]() -> std::string {
    if (failed_with(reply, HttpError::Kind::UntrustedCertificate))
      return reply.error().message + ". Name its certificate's authority with --tls-ca";
    if (!reply) return reply.error().message;
    if (reply->status == 200) return "it sends no frames that this gpusol can read. Check the address";
    if (reply->status == 401)
      return call.token.empty() ? "it wants a token. Give it with --agent-token-file"
                                : "it refuses the token. Check --agent-token-file";
    if (reply->status == 403) return "it refuses that name. Start it with --allow-host NAME";
    if (reply->status == 503 && call.url.path.ends_with("/frame"))
      return "it has no current frame, since it is starting or the driver holds it up";
    if (reply->status == 404 && call.url.path.contains("/recording?")) return "it keeps no history";
    return fmt::format("it answers with HTTP status {}", reply->status);
  };
  return fmt::format("The agent at {} cannot be read: {}.", agent_name(call), cause());
}

// An agent's own ceilings are not read back. Those of one frame stand in for them.
std::vector<ServerCeiling> ceilings_in(const Frame& frame, const Thresholds& limits) {
  if (frame.servers.empty()) return {};
  RunSeries series{limits, true};
  series.add(frame);
  return ceilings_of(series, true);
}

/// Returns why the history is not whole, or nothing. `use` takes each frame until it returns false.
std::string read_agent_history(HttpCall call, const PastQuery& query, const PastFrameHandler& use) {
  call.url.path += fmt::format("/api/v1/recording?from={}&to={}&step={}s", to_rfc3339(query.span.from),
                               to_rfc3339(query.span.to), std::ceil(std::max(1.0, query.step.count())));
  const Deadline deadline = steady_now() + max_history_time;
  FrameParser parser;
  std::string unread;
  bool has_enough = false;
  call.receive = [&](std::string_view bytes) {
    for (Frame frame; bytes.contains('\n'); unread.clear()) {
      unread += take_until(bytes, '\n');
      if (unread.empty()) continue;
      if (!parser.parse(unread, frame)) return false;
      has_enough = !use(frame);
      if (has_enough) return false;
    }
    return unread.append(bytes).size() <= LineReader::longest_line && steady_now() < deadline;
  };
  const HttpResult reply = http_call(call);
  if (steady_now() >= deadline)
    return agent_problem(call, std::unexpected{HttpError{.message = "it is too slow"}});
  return has_enough || (reply && reply->status == 200 && unread.empty()) ? "" : agent_problem(call, reply);
}

}  // namespace

AgentFleet::AgentFleet(const AgentOptions& options, std::optional<Seconds> period, Thresholds limits,
                       const Log& log)
    : period_{period.value_or(
          Seconds{std::max(2.0, static_cast<double>(options.remotes.size()) / max_asked_per_s)})},
      limits_{std::move(limits)},
      log_{&log} {
  std::set<std::string> addresses;
  for (const HttpCall& call : options.calls("")) {
    if (!addresses.insert(call.url.text()).second) continue;
    members_.emplace_back(call, absent_node({.name = agent_name(call)}, NodeStatus::Unknown, wall_clock_now(),
                                            "Its first answer is on its way."));
  }
  // Each agent that is silent holds two descriptors.
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1024 + (3 * members_.size())));
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  for (Member& member : members_)
    threads_.emplace_back([this, &member](const std::stop_token& stop) { watch(member, stop); });
}

// Two machines can have one name, and containers often do.
std::string AgentFleet::claim_name(Member& member, const std::string& node) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(member.has_name, true)) return member.node->name;
  if (node.empty()) return agent_name(member.call);
  return names_.insert(node).second ? node : fmt::format("{} ({})", node, agent_name(member.call));
}

void AgentFleet::watch(Member& member, const std::stop_token& stop) {
  HttpCall call = member.call;
  call.url.path += "/api/v1/frame";
  call.max_bytes = LineReader::longest_line;
  call.stop = stop;
  RecentMeans means;
  for (Time heard_at = member.node->since;;) {
    const Deadline next_at = steady_now() + to_duration(period_);
    const HttpResult reply = http_call(call);
    if (stop.stop_requested()) return;
    SharedNode node;
    if (NodeState own; reply && reply->status == 200 && FrameParser{}.parse(reply->body, own.frame)) {
      heard_at = wall_clock_now();
      own.name = own.frame.node = claim_name(member, own.frame.node);
      means.add(own.frame);
      own.gpus = means.gpus_of(own.frame);
      parse_assessment(reply->body, own);
      own.assessment.ceilings = ceilings_in(own.frame, limits_);
      node = std::make_shared<NodeState>(std::move(own));
    } else {
      node = absent_node(*member.node, NodeStatus::Down, heard_at, agent_problem(call, reply));
    }
    if (node->problem != member.node->problem && (member.was_asked || !node->problem.empty())) {
      log_->write(node->problem.empty() ? LogLevel::Info : LogLevel::Warning,
                  node->problem.empty() ? fmt::format("the agent at {} answers again", agent_name(call))
                                        : node->problem);
    }
    std::unique_lock lock{mutex_};
    member.node = std::move(node);
    member.replies = reply.has_value();
    if (!std::exchange(member.was_asked, true)) changed_.notify_all();
    std::condition_variable_any{}.wait_until(lock, stop, next_at, [] { return false; });
  }
}

void AgentFleet::await_start() {
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, started_at_ + 1500ms,
                      [this] { return std::ranges::all_of(members_, &Member::was_asked); });
}

SourceFacts AgentFleet::facts() {
  return {.kind = SourceKind::Agents,
          .name = counted(members_.size(), "agent"),
          .has_tiers = true,
          .refresh = std::max(Seconds{2}, period_),
          .now = state().time,
          // A GPU's step is about 3 kB of JSON.
          .max_steps = 5000,
          .max_gpu_steps = 20'000,
          .answer_life = std::max(5 * period_, Seconds{1})};
}

FleetState AgentFleet::state() {
  FleetState state{.time = wall_clock_now()};
  std::unique_lock lock{mutex_};
  state.nodes.assign_range(members_ | std::views::transform(&Member::node));
  state.is_loading = !std::ranges::all_of(members_, &Member::was_asked);
  lock.unlock();
  // Agents that serve files live in the time of those.
  Time newest = Time::min();
  std::size_t behind = 0;
  const auto is_behind = [&](const Frame& frame) {
    return state.time - frame.time > 5min + period_ + (3 * frame.interval);
  };
  bool is_any_current = false;
  for (const SharedNode& node : state.nodes) {
    if (node->status != NodeStatus::Up) continue;
    newest = std::max(newest, node->frame.time);
    behind += is_behind(node->frame) ? 1 : 0;
    is_any_current = is_any_current || !is_behind(node->frame);
  }
  if (behind > 0) {
    state.notices.notes.emplace_back(
        "old-figures",
        fmt::format(
            "The figures of {} are dated in the past. Such an agent serves a file, or its clock is wrong.",
            counted(behind, "node")));
    if (!is_any_current) state.time = newest;
  }
  std::ranges::sort(state.nodes, {}, &NodeState::name);
  return state;
}

Result<Notices> AgentFleet::read(const PastQuery& query, const PastFrameHandler& use) {
  std::unique_lock lock{mutex_};
  std::vector<Member> asked{std::from_range, members_ | std::views::filter([&](const Member& member) {
                                               return query.nodes.empty() ||
                                                      query.nodes.contains(member.node->name);
                                             })};
  lock.unlock();

  std::vector<std::string> problems(asked.size());
  std::atomic<std::size_t> next = 0;
  std::mutex using_frame;
  const auto read_some = [&] {
    for (std::size_t at = next++; at < asked.size() && !stop_requested(); at = next++) {
      Member& member = asked[at];
      member.call.stop = stop_.get_token();
      // One that is known to be out of reach is not waited for.
      problems[at] =
          !member.replies ? member.node->problem : read_agent_history(member.call, query, [&](Frame& frame) {
            frame.node = member.node->name;
            const std::scoped_lock one_at_a_time{using_frame};
            return !stop_requested() && use(frame);
          });
    }
  };
  std::vector<std::future<void>> readers;
  while (readers.size() < std::min(asked.size(), max_open_histories))
    readers.push_back(std::async(std::launch::async, read_some));
  for (auto& reader : readers) reader.get();

  std::vector<std::string> missing;
  for (const auto& [member, problem] : std::views::zip(asked, problems)) {
    if (!problem.empty()) missing.push_back(member.node->name);
  }
  std::erase(problems, "");
  if (missing.empty()) return Notices{};
  if (missing.size() == asked.size()) return std::unexpected{problems.front()};
  constexpr std::size_t max_named = 5;
  return Notices{.notes = {{std::string{partial_answer_note},
                            fmt::format("The answer is partial, since it lacks all or some of {}: {}{}. {}",
                                        counted(missing.size(), "node"),
                                        fmt::join(missing | std::views::take(max_named), ", "),
                                        missing.size() > max_named ? " and more" : "", problems.front())}}};
}

}  // namespace gpusol
