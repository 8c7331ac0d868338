#pragma once

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "sources/logs/joined_logs.hpp"
#include "support/printing.hpp"

// Writes small logs and reads them back. Results are short texts, so that a failure shows every figure.
namespace gpusol::log_test {

using R = GpuReadings;
using testing::HasSubstr;

/// Ten digits hide the rounding of a conversion of units. A missing value is a dash.
inline std::string text_of(Reading value) { return value ? fmt::format("{:.10g}", *value) : "-"; }

/// One GPU in all the frames that have it.
struct LoggedGpu {
  std::string node;
  std::vector<Gpu> samples;

  [[nodiscard]] const Gpu& first() const { return samples.front(); }

  /// The field's value in each sample.
  [[nodiscard]] std::string values(GpuField field) const {
    std::string text;
    for (const Gpu& sample : samples) text += text_of(sample.readings.*field) + ' ';
    text.pop_back();
    return text;
  }

  /// The seconds that each sample stands for.
  [[nodiscard]] std::string intervals() const {
    std::string text;
    for (const Gpu& sample : samples) text += text_of(sample.interval.count()) + ' ';
    text.pop_back();
    return text;
  }

  [[nodiscard]] Rollup rollup(GpuField field) const {
    Rollup all;
    for (const Gpu& sample : samples) {
      if (const Reading value = sample.readings.*field) all.add(*value, sample.interval);
    }
    return all;
  }
};

struct ReadLog {
  std::vector<Frame> frames;
  std::vector<LoggedGpu> gpus;  ///< In the order of their first samples.
  Notices notices;
  std::string refusal;

  void add(const Frame& frame) {
    frames.push_back(frame);
    for (const Gpu& gpu : frame.gpus) {
      std::size_t at = 0;
      while (at < gpus.size() && gpus[at].first().id != gpu.id) ++at;
      if (at == gpus.size()) gpus.push_back({.node = frame.node});
      gpus[at].samples.push_back(gpu);
    }
  }

  [[nodiscard]] std::string start() const { return to_rfc3339(frames.at(0).time); }

  [[nodiscard]] double duration_s() const {
    const Time from = frames.at(0).time;
    return Seconds{frames.back().time - from}.count();
  }

  /// For each GPU, the count of its samples and its mean busy time: "20 at 47.5%, 20 at 100%".
  [[nodiscard]] std::string busy() const {
    std::vector<std::string> parts;
    parts.reserve(gpus.size());
    for (const LoggedGpu& gpu : gpus)
      parts.push_back(fmt::format("{} at {}%", gpu.samples.size(), text_of(gpu.rollup(&R::busy_pct).mean())));
    return fmt::to_string(fmt::join(parts, ", "));
  }

  /// The warnings, each with its count and first line: "1 gap from line 12".
  [[nodiscard]] std::string left_out() const {
    std::vector<std::string> parts;
    parts.reserve(notices.warnings.size());
    for (const Warning& warning : notices.warnings)
      parts.push_back(fmt::format("{} {} from line {}", warning.count, warning.id, warning.first_line));
    return fmt::to_string(fmt::join(parts, ", "));
  }

  /// Empty if there is no such note.
  [[nodiscard]] std::string note(std::string_view id) const {
    for (const Note& each : notices.notes) {
      if (each.id == id) return each.message;
    }
    return {};
  }

  /// Every time, name and reading, to compare two logs that must say the same.
  [[nodiscard]] std::string everything() const {
    std::string text;
    for (const Frame& frame : frames) {
      for (const Gpu& gpu : frame.gpus) {
        text += fmt::format("{} {} '{}' '{}' {} '{}' {} s", name_of(frame.clock), to_rfc3339(frame.time),
                            frame.node, gpu.id, gpu.index.value_or(-1), gpu.name, gpu.interval.count());
        for (const auto& metric : gpu_metrics) {
          if (const Reading value = gpu.readings.*metric.field; value != Reading{})
            text += fmt::format(" {}={}", metric.key, text_of(value));
        }
        text += '\n';
      }
    }
    return text;
  }
};

struct LogText {
  std::string name, content;
};

inline ReadLog read_paths(const std::vector<std::string>& paths, const LogOptions& options) {
  const auto logs = JoinedLogs::open(paths, options);
  if (!logs) return {.refusal = logs.error()};
  ReadLog log;
  for (Frame frame;;) {
    const auto found = (*logs)->next(frame);
    if (!found) return {.refusal = found.error()};
    if (!*found) break;
    log.add(frame);
  }
  log.notices = (*logs)->notices();
  return log;
}

inline ReadLog try_reading(const std::vector<LogText>& files, LogOptions options = {},
                           std::string_view zone = "UTC") {
  const std::string folder = fmt::format("{}gpusol-logs-{}/", testing::TempDir(), ::getpid());
  std::filesystem::create_directories(folder);
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const LogText& file : files) std::ofstream{paths.emplace_back(folder + file.name)} << file.content;
  options.zone = TimeZone::named(zone).value();
  ReadLog log = read_paths(paths, options);
  std::filesystem::remove_all(folder);
  return log;
}

/// A refusal fails the test.
inline ReadLog read_logs(const std::vector<LogText>& files, const LogOptions& options = {},
                         std::string_view zone = "UTC") {
  ReadLog log = try_reading(files, options, zone);
  EXPECT_EQ(log.refusal, "");
  return log;
}

inline ReadLog read_log(const std::string& content, const LogOptions& options = {}) {
  return read_logs({{"log.csv", content}}, options);
}

/// Empty if the log is read.
inline std::string refusal_of(const std::string& content, const LogOptions& options = {}) {
  return try_reading({{"log.csv", content}}, options).refusal;
}

/// The options that one --map for each text gives.
inline LogOptions mapped(std::initializer_list<std::string_view> mappings) {
  LogOptions options;
  for (const auto text : mappings) options.mappings.push_back(parse_mapping(text).value());
  return options;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

inline const std::string smi_header =
    "timestamp, index, name, utilization.gpu [%], memory.used [MiB], power.draw [W]\n";

/// nvidia-smi's spelling of that many seconds after 2026-01-25 10:00:00.
inline std::string stamp(double seconds) {
  const std::string text = to_rfc3339(Time{to_duration(Seconds{1'769'335'200 + seconds})});
  return replaced(text.substr(0, 10), "-", "/") + ' ' + text.substr(11, 12);
}

inline std::string smi_row(double seconds, int busy, int gpu = 0) {
  return fmt::format("{}, {}, NVIDIA A100, {} %, {} MiB, {:.2f} W\n", stamp(seconds), gpu, busy, 1000 + busy,
                     100.5 + busy);
}

/// A row for each second from `from` up to, but not including, `to`.
inline std::string smi_rows(int from, int to, int busy) {
  std::string rows;
  for (int second = from; second < to; ++second) rows += smi_row(second, busy);
  return rows;
}

/// Two GPUs for 20 s: the first is 0, 5, … 95% busy, and the second always 100%.
inline std::string clean_log() {
  std::string text = smi_header;
  for (int second = 0; second < 20; ++second)
    text += smi_row(second, 5 * second) + smi_row(second + 0.004, 100, 1);
  return text;
}

/// One line of a scrape of dcgm-exporter.
inline std::string dcgm_series(std::string_view name, std::string_view value, int gpu = 0,
                               std::string_view labels = "") {
  return fmt::format("DCGM_FI_{0}{{gpu=\"{1}\",UUID=\"GPU-{1}\",Hostname=\"n1\"{2}}} {3}\n", name, gpu,
                     labels, value);
}

}  // namespace gpusol::log_test
