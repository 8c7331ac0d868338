#pragma once

#include <algorithm>
#include <array>

#include "commands/options/option_reader.hpp"
#include "sources/live/live_options.hpp"
#include "sources/logs/options.hpp"
#include "sources/prometheus/options.hpp"
#include "sources/selection.hpp"

namespace gpusol {

inline constexpr auto any_source_options = std::to_array<Option>({
    setting("devices", "LIST",
            "Only these GPUs: indices, UUIDs, PCI addresses, or a workload such as slurm/4411"),
    setting("interval", "SPAN",
            "Time between frames, or between the samples of a log without times (default 1s; 200ms for a "
            "live run or report)"),
    setting("timezone", "ZONE",
            "For showing times, and for logs that name no zone (default: this machine's)"),
    setting("token-in-clear", "", "Let a token, key or password cross the network without TLS"),
});

inline constexpr auto live_options = std::to_array<Option>({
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
    setting("kubelet-dir", "FOLDER",
            "Has the kubelet's device-plugins/, for pods' GPUs (default /var/lib/kubelet)"),
});

inline constexpr auto server_options = std::to_array<Option>({
    {.name = "server",
     .value = "URL",
     .help = "Also read this inference server. Can be repeated",
     .repeats = true,
     .is_setting = true},
    setting("no-discovery", "", "Do not look for servers among the GPUs' processes"),
    setting("server-key-file", "FILE",
            "The key for servers that want one. GPUSOL_SERVER_KEY can hold it instead"),
});

inline constexpr auto file_options = std::to_array<Option>({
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

/// Where a command's frames come from, and which of them are wanted.
struct SourceOptions {
  std::vector<std::string> files;  ///< Empty for this machine or agents.
  LiveOptions live;
  LogOptions logs;
  std::optional<PrometheusOptions> prometheus;  ///< In place of files or this machine.
  Selection selection;

  /// Whether it is this machine, read directly or through its agent.
  [[nodiscard]] bool is_this_machine() const {
    return files.empty() && !prometheus && live.agent.remotes.empty();
  }

  [[nodiscard]] bool reads_agent_history() const {
    return files.empty() && !prometheus && (selection.from || selection.to);
  }

  /// Whether it is this machine or an agent, as it is now.
  [[nodiscard]] bool is_live() const { return files.empty() && !prometheus && !reads_agent_history(); }

  /// Whether the source goes on until it is interrupted, so that Ctrl-C is its normal end.
  [[nodiscard]] bool is_open_ended() const { return files.empty() || std::ranges::contains(files, "-"); }
};

/// Reads the options for this machine and its inference servers, once the interval and the duration are
/// known.
void read_live_options(OptionReader& options, SourceOptions& source);

/// Reads the options for files, but for --from and --to.
void read_file_options(OptionReader& options, SourceOptions& source);

}  // namespace gpusol
