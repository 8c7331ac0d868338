#include "base/strings.hpp"
#include "cli/agent_options.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"
#include "os/machine.hpp"

namespace gpusol::cli {
namespace {

constexpr std::chrono::days usual_span{14};

constexpr auto plan_options = std::to_array<Option>({
    {"by", "WHAT", "workload (default), namespace, user, job or node"},
    {"kind", "KIND", "serving, training or dev, in place of what is inferred"},
    setting("network-limit", "RATE",
            "What a node's network can carry, such as 100Gb/s (default: its links' speed)"),
    setting("storage-limit", "RATE", "What a node's storage can carry, such as 2GB/s"),
    {"check", "PLAN.json", "Say whether to go on, hold or roll back after a step of that plan"},
    {"json", "", "Print the plan as JSON"},
    {"csv", "", "Print a row for each workload and resource"},
    {"html", "FILE", "Also write it as one offline page"},
});

template <class Enum>
auto named_in(const auto& names) {
  std::vector<std::pair<std::string_view, Enum>> choices;
  choices.reserve(names.size());
  for (const std::string_view name : names) choices.emplace_back(name, static_cast<Enum>(choices.size()));
  return one_of<Enum>(std::move(choices));
}

// In MB/s. The case tells bits from bytes.
Result<double> parse_rate(std::string_view text) {
  const double number = take_number(text).value_or(0);
  const auto unit = one_of<double>(
      {{"MB/s", 1}, {"GB/s", 1e3}, {"Mb/s", 0.125}, {"Gb/s", 125}, {"Mbit/s", 0.125}, {"Gbit/s", 125}})(
      trim(text));
  if (!unit || !std::isfinite(number) || number <= 0)
    return failure("give a rate such as 500MB/s, 2GB/s or 100Gb/s");
  return number * *unit;
}

Result<> choose_span(Request& request) {
  Selection& selection = request.selection;
  const TimeBound end = selection.to.value_or(wall_clock_now());
  if (!request.files.empty() || !std::holds_alternative<Time>(end)) return {};
  if (!selection.from) selection.from = std::get<Time>(end) - usual_span;
  if (auto& fleet = request.prometheus) {
    fleet->from = std::get<Time>(selection.from.value_or(end));
    fleet->step = planning::slot_length;
    fleet->for_sizing = true;
    return {};
  }
  AgentOptions& agent = request.live.agent;
  if (agent.use != AgentOptions::Use::Frames)
    return failure("a plan needs days of data. Name a log, a history, an agent or --prometheus");
  return ask_for_history(selection, agent).transform([&] { agent.request += "&step=5m"; });
}

Result<> complete_plan(const Arguments& arguments, Request& request) {
  if (arguments.has("csv") && arguments.has("json"))
    return failure("--json and --csv exclude each other. Choose one");
  for (const auto* other : {"csv", "html", "by"}) {
    if (arguments.has("check") && arguments.has(other))
      return failure("--{} does not go with --check. Leave it out", other);
  }
  if (arguments.has("csv")) request.format = Format::Csv;
  request.job.html_file = arguments.value_or("html", "");
  request.earlier_plan = arguments.value_or("check", "");
  return first_error(
      {read_option(arguments, "by", named_in<planning::GroupBy>(planning::group_by_names), request.plan.by),
       read_option(arguments, "kind", named_in<planning::Kind>(planning::kind_names), request.plan.kind),
       read_option(arguments, "network-limit", parse_rate, request.plan.network_limit),
       read_option(arguments, "storage-limit", parse_rate, request.plan.storage_limit),
       choose_span(request)});
}

}  // namespace

Command plan_command() {
  return {.name = "plan",
          .summary = "Say how much hardware is needed, and how to get there safely",
          .examples =
              "  gpusol plan --price 2.50                the local agent's last 14 days\n"
              "  gpusol plan gpu.csv --kind serving --html plan.html\n"
              "  gpusol plan --prometheus http://prometheus:9090 --json > plan.json\n"
              "  gpusol plan --prometheus http://prometheus:9090 --check plan.json",
          .options = plan_options,
          .uses_agents = true,
          .uses_prometheus = true,
          .complete = complete_plan,
          .run = run_plan};
}

}  // namespace gpusol::cli
