#pragma once

#include <algorithm>
#include <array>

#include "commands/options/option_reader.hpp"
#include "sources/live/live_options.hpp"
#include "sources/logs/options.hpp"
#include "sources/prometheus/options.hpp"
#include "sources/selection.hpp"

namespace gpusol {

inline constexpr Option log_interval_option =
    setting("interval", "SPAN", "The time between the samples of a log that has no times");
inline constexpr Option one_reading_interval_option = setting(
    "interval", "SPAN",
    "How long to measure (default 150ms), or the time between the samples of a log that has no times");

inline constexpr auto any_source_options = std::to_array<Option>({
    setting(
        "devices", "LIST",
        "Use only these GPUs: indices such as 0,2, UUIDs, PCI addresses, or a workload such as slurm/4411"),
    setting("interval", "SPAN",
            "The time between readings (default 1s), or between the samples of a log that has no times"),
    setting("timezone", "ZONE",
            "Show times in this zone, and assume it for logs that name none (default: this machine's)"),
    setting("token-in-clear", "", "Let a token, key or password cross the network without TLS"),
});

inline constexpr auto live_options = std::to_array<Option>({
    {.name = "watch",
     .value = "PID|CGROUP",
     .help = "Also follow this process or cgroup, although it uses no GPU",
     .repeats = true},
    setting("counters", "ROUTE",
            "How to read the GPU's counters, which give SOL: auto (default), gpm (Hopper and newer), dcgm "
            "(from --dcgm-url), pm-sampling (through CUPTI) or none"),
    setting("dcgm-url", "URL", "Take the counters from this machine's dcgm-exporter, as in localhost:9400"),
    setting("cupti", "PATH", "Load CUPTI, NVIDIA's profiling library, from this file or folder"),
    setting("nvml", "FILE", "Load this libnvidia-ml.so.1 in place of the driver's"),
    setting("driver-timeout", "SPAN", "How long to wait for the driver to start (default 8s)"),
    setting("procfs", "FOLDER", "Where the host's /proc is mounted, as in a container"),
    setting("sysfs", "FOLDER", "Where the host's /sys is mounted, as in a container"),
    setting("kernel-log", "FILE", "Where to look for the driver's Xid errors (default /dev/kmsg)"),
    setting("kubelet-logs", "FOLDER",
            "The folder with the kubelet's pods/ and containers/, which give pods their names (default "
            "/var/log)"),
    setting("kubelet-dir", "FOLDER",
            "The folder with the kubelet's device-plugins/, which says which pod has which GPU (default "
            "/var/lib/kubelet)"),
});

inline constexpr auto server_options = std::to_array<Option>({
    {.name = "server",
     .value = "URL",
     .help = "Also read the inference server at this address, as in localhost:8000",
     .repeats = true,
     .is_setting = true},
    setting("no-discovery", "", "Do not look for inference servers among the GPUs' processes"),
    setting("server-key-file", "FILE",
            "The API key, for servers that ask for one. GPUSOL_SERVER_KEY can hold it instead"),
});

inline constexpr auto time_span_options = std::to_array<Option>({
    {"from", "TIME",
     "Start at this time: '2026-01-05 10:00', -2h for two hours ago, or 90s for that far into a log"},
    {"to", "TIME", "End at this time, which is given in the same way"},
});

inline constexpr auto file_options = std::to_array<Option>({
    {"columns", "LIST", "Name the columns of a CSV that has no header, with nvidia-smi's field names"},
    {.name = "map",
     .value = "COLUMN=FIELD[:UNIT]",
     .help = "Say what a column of your own table holds, as in used=memory.used_bytes:MiB",
     .repeats = true},
    {"gpus-per-sample", "N", "For a log without a GPU column: its rows take turns among N GPUs"},
    {"date-order", "ORDER", "How to read a date such as 01/02/2026: dmy, mdy or ymd"},
    {"decimal", "MARK", "How to read a number such as 1,094: the decimal mark is a comma or a point"},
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

/// Reads the options for files.
void read_file_options(OptionReader& options, SourceOptions& source);

}  // namespace gpusol
