#include "agent/fleet/prometheus_fleet.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "analysis/fleet/recent_means.hpp"
#include "base/strings.hpp"
#include "os/heap.hpp"
#include "os/machine.hpp"
#include "sources/prometheus/name_pattern.hpp"
#include "sources/prometheus/prometheus_source.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// A rate needs two scrapes, and a minute between them is common.
constexpr std::chrono::seconds present_step = 2min;

// VictoriaMetrics gives the points of the last 30 s the value of the point before them.
constexpr auto scrape_delay = 31s;

constexpr Seconds usual_refresh = 60s, refresh_after_failure = 5s;
constexpr std::chrono::seconds longest_refresh = 30s;

// A node that has been gone for longer is taken to have been retired.
constexpr std::chrono::hours lost_node_memory{24};

static_assert(partial_answer_note == PrometheusSource::partial_note);

// A superset will do, and the ends of the names keep the query short. Series without the label pass.
std::string any_of_pattern(const std::set<std::string>& names, std::size_t max_length) {
  std::vector<std::string> patterns;
  patterns.reserve(names.size());
  for (const std::string& name : names)
    patterns.push_back(prometheus::pattern_for(name.substr(name.size() - std::min(name.size(), max_length))));
  return fmt::format("|.*({})", fmt::join(patterns, "|"));
}

void ask_only_for(const PastQuery& query, PrometheusOptions& options) {
  // More would pass the 8 kB that proxies allow a request.
  constexpr std::size_t max_named_gpus = 128;
  constexpr std::size_t max_named_nodes = 32;
  const auto is_ascii = [](const std::string& name) {
    return std::ranges::all_of(name, [](char c) { return c > 0; });
  };
  if (!query.gpus.empty() && query.gpus.size() <= max_named_gpus &&
      std::ranges::all_of(query.gpus, is_ascii)) {
    options.matchers += fmt::format(R"({0}UUID=~"{1}",uuid=~"{1}")", options.matchers.empty() ? "" : ",",
                                    any_of_pattern(query.gpus, 6));
  }
  if (!query.nodes.empty() && query.nodes.size() <= max_named_nodes &&
      std::ranges::all_of(query.nodes, is_ascii))
    options.own_matchers = fmt::format(R"(node=~"{}")", any_of_pattern(query.nodes, 40));
}

// The words of a reply might repeat the credentials, and the address's path might be one.
std::string public_problem(std::string_view error, const Url& url) {
  if (const auto at = error.find(url.text()); at != std::string_view::npos)
    error.remove_prefix(at + url.text().size());
  take_until(error, ':');
  std::string cause{trim(error)};
  if (std::string_view rest = cause; take_prefix(rest, "HTTP status ")) {
    const int status = to_integer(take_while(rest, is_digit)).value_or(0);
    cause = fmt::format("it {} with HTTP status {}",
                        status == 401 || status == 403 ? "refuses access" : "answers", status);
  } else if (!error.starts_with(" it") && !error.starts_with(" the ") && !error.starts_with(" no host") &&
             !equals_ignoring_case(word_at(error, 0), "connection")) {
    cause = "it gives no usable answer";
  }
  return fmt::format("Prometheus at {} cannot be read: {}. The log of `gpusol serve` has more.",
                     url.authority(), cause.substr(0, cause.find(" (")));
}

std::string_view public_note(std::string_view id) {
  if (id != partial_answer_note) return "Prometheus did not answer for some figures, so those are missing.";
  return "The answer is partial, since Prometheus left something out. What is missing counts as no data, not "
         "as idle.";
}

/// One node over the steps that were read.
struct NodeSteps {
  Frame latest;
  std::map<std::string, Gpu> earlier_gpus;
};

SharedNode present_node(NodeSteps steps, LiveAnalyzer& analyzer, Time window_start) {
  NodeState node{.name = steps.latest.node, .frame = std::move(steps.latest), .is_health_checked = false};
  node.assessment = analyzer.assess(node.frame);
  for (Finding& finding : node.assessment.findings) {
    if ((finding.id == "idle-allocated" || finding.id == "hung") && finding.span.from <= window_start)
      finding.summary += " That is as far back as this view looks.";
  }
  RecentMeans means;
  means.add(node.frame);
  node.gpus = means.gpus_of(node.frame);
  for (auto& [id, gpu] : steps.earlier_gpus) {
    if (std::ranges::contains(node.gpus, id, &Gpu::id)) continue;
    gpu.state = GpuState::Stalled;
    node.gpus.push_back(std::move(gpu));
  }
  std::ranges::stable_sort(node.gpus, {}, &Gpu::index);
  return std::make_shared<NodeState>(std::move(node));
}

SharedNode silent_node(const Frame& last, NodeStatus status = NodeStatus::Down) {
  return absent_node({.name = last.node, .gpus = last.gpus}, status, last.time,
                     status == NodeStatus::Down
                         ? "Prometheus has no samples of its GPUs any more. The node or its exporter is down."
                         : "Prometheus's answer is partial, and lacks this node.");
}

/// Replaces the known nodes by those that are `present`. The others stay for a while, as down.
void keep_lost_nodes(std::map<std::string, SharedNode>& known, std::map<std::string, SharedNode> present,
                     Time now) {
  // A GPU whose exporter has a new name is not on a node that is down.
  std::set<std::string_view> gpus_up;
  for (const SharedNode& node : present | std::views::values) {
    if (node->status == NodeStatus::Up) gpus_up.insert_range(node->gpus | std::views::transform(&Gpu::id));
  }
  for (const auto& [name, node] : known) {
    const SharedNode lost = node->status == NodeStatus::Up ? silent_node(node->frame) : node;
    const bool has_moved =
        std::ranges::any_of(lost->gpus, [&](const Gpu& gpu) { return gpus_up.contains(gpu.id); });
    if (!has_moved && now - lost->since < lost_node_memory) present.try_emplace(name, lost);
  }
  known = std::move(present);
}

}  // namespace

PrometheusFleet::PrometheusFleet(Options options, const Log& log)
    : options_{std::move(options)},
      log_{&log},
      overdue_at_{steady_now() + to_duration(longest_refresh)},
      thread_{std::bind_front(&PrometheusFleet::watch, this)} {}

Time PrometheusFleet::now() const { return std::min(options_.last.value_or(Time::max()), wall_clock_now()); }

void PrometheusFleet::log_once(const std::string& message) {
  std::unique_lock lock{mutex_};
  const bool is_new = std::exchange(logged_, message) != message;
  lock.unlock();
  if (is_new && !message.empty()) log_->write(LogLevel::Warning, message);
}

Result<Notices> PrometheusFleet::fetch(PrometheusOptions options, const PastFrameHandler& use) {
  options.call.stop = stop_.get_token();
  const auto source =
      PrometheusSource::open(options, [this](const std::string& query, const prometheus::Steps& steps) {
        log_->write(LogLevel::Debug, fmt::format("query from {} for {} steps: {}", to_rfc3339(steps.first),
                                                 steps.count, query));
      });
  Result<bool> found = source ? Result<bool>{true} : error_of(source);
  for (Frame frame; found.value_or(false);) {
    found = (*source)->next(frame);
    frame.sources.clear();
    if (found.value_or(false)) found = use(frame);
  }
  if (!found && !found.error().contains("has no GPU")) {
    if (!stop_requested()) log_once(found.error());
    return std::unexpected{public_problem(found.error(), options.call.url)};
  }
  Notices notices = (*source)->notices();
  std::string logged;
  for (Note& note : notices.notes) {
    if (note.id != "prometheus-steps") logged = std::exchange(note.message, public_note(note.id));
  }
  log_once(logged);
  return notices;
}

Result<PrometheusFleet::Nodes> PrometheusFleet::read_present(Time end, Notices& notices) {
  // A GPU must have been idle for the rule's time, and a load is judged from 12 steps.
  const Seconds needed = std::clamp<Seconds>(Seconds{options_.limits.idle_s}, 24min, 2h);
  PrometheusOptions options = options_.prometheus;
  options.call.timeout = longest_refresh;
  options.step = present_step;
  options.starts_at_from = true;
  options.to = std::chrono::floor<std::chrono::seconds>(end);
  options.from = options.to - (std::llround(std::ceil(needed / present_step) + 1) * present_step);

  LiveAnalyzer analyzer{options_.limits};
  std::map<std::string, NodeSteps> seen;
  Time newest;
  auto read = fetch(options, [&](Frame& frame) {
    analyzer.add(frame);
    newest = std::max(newest, frame.time);
    NodeSteps& steps = seen[frame.node];
    for (const Gpu& gpu : frame.gpus) {
      if (!steps.earlier_gpus.contains(gpu.id)) steps.earlier_gpus[gpu.id] = {{gpu.id, gpu.name}, gpu.index};
    }
    steps.latest = std::move(frame);
    return true;
  });
  if (!read) return error_of(read);
  notices = std::move(*read);
  const bool is_partial = std::ranges::contains(notices.notes, partial_answer_note, &Note::id);
  // A query frontend may move the steps to round times, which leaves the last one empty for all.
  const Time current = std::max(newest, options.to - present_step);
  Nodes nodes;
  for (auto& [name, steps] : seen) {
    nodes[name] = steps.latest.time >= current
                      ? present_node(std::move(steps), analyzer, options.from)
                      : silent_node(steps.latest, is_partial ? NodeStatus::Unknown : NodeStatus::Down);
  }
  return nodes;
}

// It finds the nodes that went down before the start.
PrometheusFleet::Nodes PrometheusFleet::read_lost_nodes() {
  PrometheusOptions options = options_.prometheus;
  options.call.timeout = longest_refresh;
  options.step = 30min;
  options.for_hours = options.for_sizing = true;
  options.to = now();
  options.from = options.to - lost_node_memory;
  std::map<std::string, Frame> latest;
  std::ignore = fetch(options, [&](Frame& frame) {
    std::swap(latest[frame.node], frame);
    return true;
  });
  Nodes nodes;
  for (const auto& [name, frame] : latest) nodes[name] = silent_node(frame);
  return nodes;
}

void PrometheusFleet::publish(const Nodes& nodes, const Notices& notices, const std::string& failure,
                              Seconds next_in) {
  const std::scoped_lock lock{mutex_};
  state_ = {.nodes{std::from_range, nodes | std::views::values}, .problem = failure, .notices = notices};
  has_failed_ = !failure.empty();
  if (!has_failed_ && nodes.empty())
    state_.problem =
        "Prometheus has no GPU of gpusol or dcgm-exporter now. Check --select, and that it scrapes them.";
  overdue_at_ = steady_now() + to_duration(next_in);
  changed_.notify_all();
}

void PrometheusFleet::watch(const std::stop_token& stop) {
  const Seconds period = options_.period.value_or(usual_refresh);
  Nodes nodes;
  for (bool knows_lost_nodes = false; !stop.stop_requested() && !stop_requested();) {
    const Deadline began_at = steady_now();
    Notices notices;
    auto present = read_present(options_.last ? now() : now() - scrape_delay, notices);
    // A new Prometheus has only samples of the last seconds.
    if (present && present->empty() && !options_.last) present = read_present(now(), notices);
    const Seconds took = steady_now() - began_at;
    Seconds rest = present && !present->empty() ? period : std::min(period, refresh_after_failure);
    // An engine that is slow gets time for others.
    if (present) rest = std::max(rest, 4 * took);
    const Seconds next_in = rest + (3 * took) + longest_refresh;
    const std::string failure = present.error_or("");
    if (present) keep_lost_nodes(nodes, std::move(*present), now());
    publish(nodes, notices, failure, next_in);
    if (failure.empty() && !std::exchange(knows_lost_nodes, true)) {
      Nodes lost = read_lost_nodes();
      keep_lost_nodes(lost, std::move(nodes), now());
      nodes = std::move(lost);
      publish(nodes, notices, failure, began_at + took + next_in - steady_now());
    }
    return_free_memory();
    std::unique_lock lock{mutex_};
    std::condition_variable_any{}.wait_until(lock, stop, began_at + to_duration(took + rest),
                                             [] { return false; });
  }
}

void PrometheusFleet::await_start() {
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, started_at_ + 5s, [this] { return !state_.is_loading; });
}

SourceFacts PrometheusFleet::facts() {
  const Seconds period = options_.period.value_or(usual_refresh);
  return {.kind = SourceKind::Prometheus,
          .name = options_.prometheus.call.url.authority(),
          .refresh = std::clamp(period / 4, Seconds{2}, Seconds{15}),
          .now = now(),
          .first = options_.first,
          .finest_step = present_step,
          .max_steps = 2500,
          .max_gpu_steps = 300'000,
          .answer_life = std::max(period, Seconds{10})};
}

FleetState PrometheusFleet::state() {
  std::unique_lock lock{mutex_};
  FleetState state = state_;
  state.time = now();
  const bool is_overdue = steady_now() > overdue_at_;
  if (!has_failed_ && !is_overdue) return state;
  if (!has_failed_)
    state.problem =
        fmt::format("Prometheus at {} is slow to answer.", options_.prometheus.call.url.authority());
  lock.unlock();
  state.notices = {};
  for (SharedNode& node : state.nodes)
    node = absent_node(*node, NodeStatus::Unknown,
                       node->status == NodeStatus::Up ? node->frame.time : node->since, state.problem);
  return state;
}

Result<Notices> PrometheusFleet::read(const PastQuery& query, const PastFrameHandler& use) {
  using Need = PastQuery::Need;
  if (const std::scoped_lock lock{mutex_}; has_failed_) return std::unexpected{state_.problem};
  PrometheusOptions options = options_.prometheus;
  options.step =
      std::max<std::chrono::seconds>(present_step, std::chrono::ceil<std::chrono::minutes>(query.step));
  options.from = query.span.from;
  // The step that has the span's end may end after it.
  options.to = std::min(query.span.to + options.step - 1s, now());
  options.for_hours = query.need == Need::Hours || query.need == Need::Holders;
  options.for_sizing = query.need == Need::Sizing || query.need == Need::Holders;
  options.label = query.label;
  ask_only_for(query, options);
  if (options.from >= options.to) return Notices{};
  if (query.need == Need::Holders) {
    // These steps are long, and must leave out neither end.
    options.starts_at_from = true;
    options.to = std::chrono::floor<std::chrono::seconds>(std::min(query.span.to + present_step, now()));
    options.from =
        options.to -
        (std::llround(std::ceil(Seconds{options.to - query.span.from} / options.step)) * options.step);
    return fetch(options, use);
  }
  return fetch(options, [&](Frame& frame) { return !query.wants(frame) || use(frame); });
}

}  // namespace gpusol
