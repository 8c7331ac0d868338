#include "commands/options/source_options.hpp"

#include "commands/options/values.hpp"
#include "os/fs/file.hpp"
#include "sources/logs/tables/table_header.hpp"

namespace gpusol {
namespace {

// The kernel counts CPU time in steps of 10 ms.
constexpr Seconds shortest_live_interval{0.01};

Result<std::string> parse_folder(std::string_view text) {
  std::string path{text};
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (!exists(path + "/.")) return failure("there is no such folder. Check the path");
  return path;
}

Result<Url> parse_exporter_url(std::string_view text) {
  return parse_url(text, {"localhost", 9400, "/metrics"});
}

void read_nvidia_options(OptionReader& options, nvidia::Options& nvidia) {
  nvidia.nvml = options.text("nvml");
  options.read_choice("counters",
                      {{"auto", std::nullopt},
                       {"gpm", SolSource::Gpm},
                       {"dcgm", SolSource::Dcgm},
                       {"pm-sampling", SolSource::PmSampling},
                       {"none", SolSource::None}},
                      nvidia.route);
  options.read("dcgm-url", parse_exporter_url, nvidia.dcgm_url);
  options.read("cupti", parse_existing_path, nvidia.cupti);
  if (nvidia.route == SolSource::Dcgm && !nvidia.dcgm_url)
    options.reject("--counters dcgm needs the exporter's address. Add --dcgm-url localhost:9400");
}

void read_server_options(OptionReader& options, ServingOptions& serving) {
  for (const std::string& text : options.entries("server")) {
    auto url = parse_url(text, {"localhost", 8000, ""});
    if (!url || url->path.contains('?')) {
      options.reject("--server: " + url.error_or("give an address without a query"));
      return;
    }
    // People paste the address that their client or their Prometheus has.
    for (const std::string_view end : {"/", "/metrics", "/prometheus", "/v1"}) {
      if (url->path.ends_with(end)) url->path.resize(url->path.size() - end.size());
    }
    serving.named.push_back(std::move(*url));
  }
  serving.key = options.read_secret("server-key-file", "GPUSOL_SERVER_KEY");
  serving.discovers = !options.read_switch("no-discovery");
}

}  // namespace

void read_live_options(OptionReader& options, SourceOptions& source) {
  for (const auto& option : file_options) {
    if (options.has(option.name))
      options.reject(fmt::format("--{} is for files. Name a file, or - for standard input", option.name));
  }
  LiveOptions& live = source.live;
  for (const std::string& workload : options.all("watch")) live.watch.push_back(workload);
  live.nvidia.devices = source.selection.devices;
  live.interval = std::min(source.logs.interval, source.selection.duration.value_or(Seconds::max()));
  if (live.interval < shortest_live_interval)
    options.reject(
        "this machine cannot be read more often than every 10ms. Give a longer --interval or --duration");
  read_nvidia_options(options, live.nvidia);
  read_server_options(options, live.serving);
  options.read("driver-timeout", parse_span, live.driver_timeout);
  options.read("procfs", parse_folder, live.roots.procfs);
  options.read("procfs", parse_folder, live.nvidia.procfs);
  options.read("sysfs", parse_folder, live.roots.sysfs);
  options.read("kernel-log", parse_existing_path, live.roots.kernel_log);
  options.read("kubelet-logs", parse_folder, live.roots.kubelet_logs);
  options.read("kubelet-dir", parse_folder, live.roots.kubelet);
}

void read_file_options(OptionReader& options, SourceOptions& source) {
  if (options.has("watch"))
    options.reject("--watch is for this machine, and cannot go with a file. Leave one of them out");
  if (std::ranges::count(source.files, "-") > 1)
    options.reject("standard input can be read only once. Give - once");
  LogOptions& logs = source.logs;
  logs.interval_given = options.has("interval");
  logs.columns = list_in(options.text("columns"));
  for (const std::string& text : options.all("map")) {
    if (auto mapping = parse_mapping(text)) {
      logs.mappings.push_back(std::move(*mapping));
    } else {
      options.reject(mapping.error());
    }
  }
  if (const auto checked = check_given_columns(logs); !checked) options.reject(checked.error());
  options.read("gpus-per-sample", parse_gpu_count, logs.gpus_per_round);
  options.read_choice(
      "date-order",
      {{"dmy", DateOrder::DayFirst}, {"mdy", DateOrder::MonthFirst}, {"ymd", DateOrder::YearFirst}},
      logs.date_order);
  options.read_choice("decimal", {{"comma", ','}, {"point", '.'}}, logs.decimal_mark);
}

}  // namespace gpusol
