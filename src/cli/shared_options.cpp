#include "cli/shared_options.hpp"

#include <array>

#include "base/strings.hpp"
#include "cli/judging_options.hpp"
#include "cli/serving_options.hpp"
#include "cli/values.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"
#include "sources/logs/layout.hpp"

namespace gpusol::cli {
namespace {

constexpr auto any_source_options = std::to_array<Option>({
    setting("devices", "LIST", "Only these GPUs: indices, UUIDs or PCI addresses, with commas"),
    setting("interval", "SPAN",
            "Time between frames, or between the samples of a log without times (default 1s; 200ms for a "
            "live run or report)"),
    setting("timezone", "ZONE",
            "For showing times, and for logs that name no zone (default: this machine's)"),
});

constexpr auto program_options = std::to_array<Option>({
    setting("log", "FILE", "Write gpusol's own messages here, not to standard error"),
    setting("log-level", "LEVEL", "error, warning, info (default) or debug"),
    {"config", "FILE", "The settings file (default ~/.config/gpusol/config.toml)"},
});

constexpr auto live_options = std::to_array<Option>({
    {.name = "watch",
     .value = "PID|CGROUP",
     .help = "Also follow a workload that has no GPU. Can be repeated",
     .repeats = true},
    setting("counters", "ROUTE", "auto (default), gpm, dcgm, pm-sampling or none"),
    setting("dcgm-url", "URL", "This machine's dcgm-exporter, such as localhost:9400"),
    setting("cupti", "PATH", "Take CUPTI, for PM sampling, from this file or folder"),
    setting("nvml", "FILE", "Load this libnvidia-ml.so.1"),
    setting("driver-timeout", "SPAN", "How long to wait for the driver to start (default 8s)"),
    setting("procfs", "FOLDER", "Where /proc is mounted"),
    setting("sysfs", "FOLDER", "Where /sys is mounted"),
    setting("kernel-log", "FILE", "Where to look for Xid errors (default /dev/kmsg)"),
    setting("kubelet-logs", "FOLDER",
            "Has the kubelet's pods/ and containers/, for pods' names (default /var/log)"),
});

constexpr auto finding_options = std::to_array<Option>({
    {.name = "threshold",
     .value = "NAME=N",
     .help = "Change what a rule goes by, as in hung_s=30. Can be repeated",
     .repeats = true,
     .is_setting = true},
    {.name = "silence",
     .value = "LIST",
     .help = "Leave out these findings or health checks",
     .repeats = true,
     .is_setting = true},
    setting("price", "AMOUNT", "What a GPU-hour costs, in any currency"),
});

constexpr auto file_options = std::to_array<Option>({
    {"from", "TIME", "Start at a time, at -2h before now, or at 90s into the log"},
    {"to", "TIME", "End there"},
    {"columns", "LIST", "nvidia-smi's field names, for a CSV without a header"},
    {.name = "map",
     .value = "COLUMN=FIELD[:UNIT]",
     .help = "Read a column of any table. Can be repeated",
     .repeats = true},
    {"gpus-per-sample", "N", "How many GPUs the rows go round, in a log without a GPU column"},
    {"date-order", "ORDER", "dmy, mdy or ymd, for dates such as 01/02/2026"},
    {"decimal", "MARK", "comma or point, for numbers such as 1,094"},
});

constexpr auto groups =
    std::to_array<OptionGroup>({{"For any source", any_source_options},
                                {"For findings", finding_options},
                                {"For this machine", live_options},
                                {"For inference servers", server_options},
                                {"For ceilings and MFU", model_options, OptionGroup::Scope::Models},
                                {"For files", file_options, OptionGroup::Scope::Files},
                                {"For gpusol itself", program_options, OptionGroup::Scope::All}});

// The kernel counts CPU time in steps of 10 ms.
constexpr Seconds shortest_live_interval{0.01};

Result<std::string> parse_folder(std::string_view text) {
  std::string path{text};
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (!exists(path + "/.")) return failure("there is no such folder. Check the path");
  return path;
}

Result<> read_nvidia_options(const Arguments& arguments, nvidia::Options& options) {
  const auto route = one_of<std::optional<SolSource>>({{"auto", std::nullopt},
                                                       {"gpm", SolSource::Gpm},
                                                       {"dcgm", SolSource::Dcgm},
                                                       {"pm-sampling", SolSource::PmSampling},
                                                       {"none", SolSource::None}});
  const auto exporter = [](std::string_view text) {
    return parse_url(text, {"localhost", 9400, "/metrics"});
  };
  options.nvml = arguments.value_or("nvml", "");
  auto read = first_error({read_option(arguments, "counters", route, options.route),
                           read_option(arguments, "dcgm-url", exporter, options.dcgm_url),
                           read_option(arguments, "cupti", parse_existing_path, options.cupti)});
  if (read && options.route == SolSource::Dcgm && !options.dcgm_url)
    return failure("--counters dcgm needs the exporter's address. Add --dcgm-url localhost:9400");
  return read;
}

Result<> read_live_options(const Arguments& arguments, Request& request) {
  for (const auto& option : file_options) {
    if (arguments.has(option.name) && option.name != "from" && option.name != "to")
      return failure("--{} is for files. Name one, or - for standard input", option.name);
  }
  LiveOptions& live = request.live;
  live.watch = arguments.all("watch");
  live.nvidia.devices = request.selection.devices;
  live.interval = std::min(request.logs.interval, request.selection.duration.value_or(Seconds::max()));
  if (live.interval < shortest_live_interval)
    return failure("this machine cannot be read more often than every 10ms. Give a longer span");
  return first_error({read_nvidia_options(arguments, live.nvidia),
                      read_server_options(arguments, live.serving),
                      read_option(arguments, "driver-timeout", parse_span, live.driver_timeout),
                      read_option(arguments, "procfs", parse_folder, live.roots.procfs),
                      read_option(arguments, "procfs", parse_folder, live.nvidia.procfs),
                      read_option(arguments, "sysfs", parse_folder, live.roots.sysfs),
                      read_option(arguments, "kernel-log", parse_existing_path, live.roots.kernel_log),
                      read_option(arguments, "kubelet-logs", parse_folder, live.roots.kubelet_logs)});
}

Result<> read_file_options(const Arguments& arguments, Request& request) {
  if (arguments.has("watch"))
    return failure("--watch is for this machine, and cannot go with a file. Leave one of them out");
  if (std::ranges::count(request.files, "-") > 1)
    return failure("standard input can be read only once. Give - once");
  LogOptions& logs = request.logs;
  logs.columns = list_in(arguments.value_or("columns", ""));
  for (const auto& text : arguments.all("map")) {
    auto mapping = parse_mapping(text);
    if (!mapping) return error_of(mapping);
    logs.mappings.push_back(std::move(*mapping));
  }
  const auto order = one_of<DateOrder>(
      {{"dmy", DateOrder::DayFirst}, {"mdy", DateOrder::MonthFirst}, {"ymd", DateOrder::YearFirst}});
  return first_error(
      {check_given_columns(logs),
       read_option(arguments, "gpus-per-sample", parse_gpu_count, logs.gpus_per_round),
       read_option(arguments, "date-order", order, logs.date_order),
       read_option(arguments, "decimal", one_of<char>({{"comma", ','}, {"point", '.'}}), logs.decimal_mark)});
}

}  // namespace

std::span<const OptionGroup> shared_options() { return groups; }

Result<Request> read_request(const Arguments& arguments) {
  Request request{.files = arguments.sources,
                  .format = arguments.has("json") ? Format::Json : Format::Text,
                  .words = arguments.words};
  request.selection.devices = list_in(arguments.value_or("devices", ""));
  const auto bound = [&](std::string_view text) {
    return parse_time_bound(text, request.logs, wall_clock_now());
  };
  const auto read = first_error(
      {read_option(arguments, "interval", parse_span, request.logs.interval),
       read_option(arguments, "duration", parse_span, request.selection.duration),
       read_judging_options(arguments, request), read_model_options(arguments, request),
       read_option(arguments, "timezone", TimeZone::named, request.logs.zone),
       request.files.empty() ? read_live_options(arguments, request) : read_file_options(arguments, request),
       read_option(arguments, "from", bound, request.selection.from),
       read_option(arguments, "to", bound, request.selection.to)});
  if (!read) return error_of(read);
  return request;
}

Result<Log> open_log(const Arguments& arguments) {
  const auto levels = one_of<LogLevel>({{"error", LogLevel::Error},
                                        {"warning", LogLevel::Warning},
                                        {"warn", LogLevel::Warning},
                                        {"info", LogLevel::Info},
                                        {"debug", LogLevel::Debug}});
  LogLevel level = LogLevel::Info;
  return read_option(arguments, "log-level", levels, level).and_then([&] {
    return Log::open(arguments.value_or("log", ""), level);
  });
}

}  // namespace gpusol::cli
