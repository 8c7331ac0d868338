#include "views/json/usage.hpp"
#include "base/strings.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "os/fs/output.hpp"
#include "os/machine.hpp"
#include "sources/slurm/sacct.hpp"
#include "sources/source_log.hpp"
#include "views/csv/usage_csv.hpp"
#include "views/html/saved_page.hpp"
#include "views/text/usage.hpp"

namespace gpusol {
namespace {

constexpr auto usage_options = std::to_array<Option>({
    {"by", "WHAT",
     "Group the hours by user, account, namespace, workload, job, node, gpu-model or label:NAME"},
    {"month", "YYYY-MM",
     "Count that month, with the one before beside it (default: all of a file, or the last 30 days)"},
    price_option,
    currency_option,
    {"sacct", "FILE", "Take users, accounts and allocations from this output of Slurm's `sacct --parsable2`"},
    {"run-sacct", "", "Run sacct to get them"},
    {"json", "", "Print the hours as JSON"},
    {"csv", "", "Print a row of CSV for each group"},
    {"html", "FILE", "Also write the hours as a web page that works offline"},
    log_interval_option,
});

constexpr std::chrono::days default_usage_span{30};

struct UsageRequest {
  SourceOptions source;
  UsageOptions usage;
  std::string sacct_file;
  bool runs_sacct = false;
  std::string html_file;
  OutputFormat format = OutputFormat::AsText;
};

Result<std::chrono::year_month> parse_month(std::string_view text) {
  const int year = to_integer(take_until(text, '-')).value_or(0);
  const unsigned month = to_integer<unsigned>(text).value_or(0);
  if (year < 1971 || year > 2199 || month < 1 || month > 12) return failure("give a month such as 2026-11");
  return std::chrono::year{year} / std::chrono::month{month};
}

UsageMonth month_in_zone(std::chrono::year_month month, TimeZone zone) {
  const auto start_of = [&](std::chrono::year_month own) {
    return zone.to_instant(std::chrono::local_days{own / 1}, std::chrono::sys_days{own / 1});
  };
  return {fmt::format("{}-{:02}", int{month.year()}, unsigned{month.month()}),
          {start_of(month), start_of(month + std::chrono::months{1})}};
}

void read_usage_grouping(OptionReader& options, UsageOptions& usage) {
  const std::string text = options.text("by");
  std::string_view label = text;
  if (!take_prefix(label, "label:")) {
    if (const auto by = options.choose("by", usage_by_names)) usage.by = static_cast<UsageBy>(*by);
    return;
  }
  if (label.empty() || is_digit(label.front()))
    options.reject("--by label:NAME needs a name, as in label:team");
  usage.by = UsageBy::Label;
  usage.label = label;
  // As Prometheus spells a Kubernetes label such as app.kubernetes.io/name.
  std::ranges::replace_if(usage.label, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
}

void read_usage_month(OptionReader& options, UsageRequest& request) {
  std::optional<std::chrono::year_month> month;
  options.read("month", parse_month, month);
  if (!month) return;
  SourceOptions& source = request.source;
  if (options.has("from") || options.has("to"))
    options.reject("--month cannot go with --from or --to. Leave them out");
  const Span own = request.usage.month.emplace(month_in_zone(*month, source.logs.zone)).span;
  request.usage.month_before = month_in_zone(*month - std::chrono::months{1}, source.logs.zone);
  if (source.files.empty() && own.from > wall_clock_now())
    options.reject(fmt::format("--month {}: it has not begun. Give an earlier one", options.text("month")));
  source.selection.from = request.usage.month_before.span.from;
  // A sample that ends in the next month may begin in this one.
  source.selection.to = own.to + std::chrono::hours{1};
  if (source.prometheus) source.prometheus->to = std::min(own.to, wall_clock_now());
}

UsageRequest read_usage_request(OptionReader& options, const SharedOptions& shared) {
  UsageRequest request{.source = shared.source,
                       .usage = {.prices = shared.analysis.prices(), .limits = shared.analysis.thresholds},
                       .sacct_file = options.text("sacct"),
                       .runs_sacct = options.has("run-sacct"),
                       .html_file = options.text("html"),
                       .format = read_output_format(options)};
  if (request.runs_sacct && options.has("sacct")) options.reject("give either --sacct or --run-sacct");
  if (request.sacct_file == "-" && std::ranges::contains(request.source.files, "-"))
    options.reject("standard input can be read only once. Give - once");
  read_usage_grouping(options, request.usage);
  request.source.logs.label = request.usage.label;
  read_usage_month(options, request);
  ask_for_periods(options, request.source, default_usage_span, std::chrono::minutes{5},
                  "usage needs data from the past, which a direct reading of this machine does not have");
  if (auto& fleet = request.source.prometheus) {
    fleet->for_hours = request.usage.by != UsageBy::Job;
    fleet->label = request.usage.label;
  }
  return request;
}

// A file's times are known only once it is read, so sacct is asked when its first frame has come.
Result<SlurmRecords> slurm_records_for(const UsageRequest& request, const Frame& first, ReadIssues& issues) {
  if (!request.runs_sacct && request.sacct_file.empty()) return {};
  if (request.runs_sacct && first.clock != Clock::Utc)
    return failure("--run-sacct needs a source with dates. Give sacct's output with --sacct FILE");
  const TimeBound bound = request.source.selection.to.value_or(wall_clock_now());
  const Time end = std::holds_alternative<Time>(bound) ? std::get<Time>(bound) : wall_clock_now();
  const auto& fleet = request.source.prometheus;
  const Time start = fleet ? fleet->from : first.time - to_duration(first.interval);
  auto jobs = request.runs_sacct ? run_sacct(start, std::max(end, first.time), issues)
                                 : read_sacct_file(request.sacct_file, request.source.logs, issues);
  if (!jobs) return error_of(jobs);
  return SlurmRecords{std::move(*jobs)};
}

CommandResult<> print_usage(const UsageRequest& request, const UsageReport& report, const Log& log) {
  const TimeFormat format = request.source.logs.zone.formatter();
  JsonWriter json;
  const Result<> saved =
      request.html_file.empty()
          ? Result<>{}
          : replace_file(request.html_file,
                         saved_page(usage_page_start, usage_json(json, report, max_page_groups),
                                    request.source.logs.zone.name()));
  std::string text;
  if (request.format == OutputFormat::AsJson) {
    text = usage_json(json, report);
  } else if (request.format == OutputFormat::AsCsv) {
    for (const Note& caveat : report.caveats) log.write(LogLevel::Warning, caveat.message);
    log_notices(log, report.notices);
    text = usage_csv(report);
  } else {
    text = usage_text(report, format);
  }
  if (auto printed = print_result(text); !printed) return printed;
  return with_exit_code(ExitCode::Failed, saved);
}

CommandResult<> run_usage(const UsageRequest& request, const Log& log) {
  const auto checked =
      request.html_file.empty() ? Result<>{} : check_replaceable(request.html_file, usage_page_start);
  if (!checked) return with_exit_code(ExitCode::BadInput, checked);
  ReadIssues sacct_issues{request.runs_sacct ? "sacct" : request.sacct_file};
  std::optional<UsageCounter> counter;
  auto notices = for_each_frame(request.source, log, true, [&](Frame& frame) -> CommandResult<> {
    if (!counter) {
      auto slurm = slurm_records_for(request, frame, sacct_issues);
      if (!slurm) return error_of(request.runs_sacct ? ExitCode::Failed : ExitCode::BadInput, slurm);
      counter.emplace(request.usage, std::move(*slurm));
    }
    counter->add(frame);
    return {};
  });
  if (!notices) return error_of(notices);
  sacct_issues.add_to(*notices);
  const UsageReport report = counter ? counter->finish(std::move(*notices)) : UsageReport{};
  if (report.span.empty()) {
    return fail(ExitCode::BadInput, "the source has no GPU-hours{}",
                request.usage.month ? " in that month. Check --month and --timezone"
                                    : ". Name one that has samples of GPUs");
  }
  return print_usage(request, report, log);
}

}  // namespace

constexpr Command usage_command{
    .name = "usage",
    .task = Task::Save,
    .summary = "Say who held the GPUs, and how many of those hours were used",
    .description =
        "Divides all GPU-hours into busy, idle and unallocated, and adds them up for each user, team or job. "
        "It reads the past: a log, an agent's history or Prometheus.",
    .examples =
        "  gpusol usage --by user                  the local agent's last 30 days\n"
        "  gpusol usage node1.db node2.db --by account --sacct jobs.txt\n"
        "  gpusol usage --prometheus http://prometheus:9090 --by job --csv\n"
        "  gpusol usage --prometheus http://prometheus:9090 --by label:team \\\n"
        "      --month 2026-11 --price H100=4,L4=0.80 --currency EUR --html bill.html",
    .groups = {{{"Options", usage_options}}},
    .unlisted = "local",
    .reads_only_past = true,
    .uses_agents = true,
    .uses_prometheus = true,
    .run = read_and_run<read_usage_request, run_usage>};

}  // namespace gpusol
