#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/ceiling/roofline.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/thresholds.hpp"
#include "sources/live/live_options.hpp"
#include "sources/logs/options.hpp"

#include "sources/prometheus/options.hpp"
#include "views/tui/appearance.hpp"

namespace gpusol {

/// A time, or a span since the first frame.
using TimeBound = std::variant<Time, Seconds>;

/// The part of a source that is wanted.
struct Selection {
  std::vector<std::string> devices;  ///< Empty for all.
  std::optional<TimeBound> from, to;
  std::optional<Seconds> duration;
  std::optional<std::uint64_t> count;
};

struct VerifyOptions {
  double tolerance = 2;  ///< In points.
  bool force = false;
  Seconds duration{2};
  Seconds dcgm_refresh{30};
  std::string cublas;  ///< A file or folder. Empty to search.
};

/// What `run` and `report` read beside the frames, and write beside their text.
struct JobOptions {
  bool relays_output = false;
  std::string log, pattern;
  std::string report_file, html_file;
  std::vector<std::pair<std::string, double>> floors;
  Reading sequence_length;  ///< With a model, for the MFU of training.
  Reading price;            ///< For a GPU-hour.
};

/// What `ceiling` is asked about.
struct CeilingOptions {
  std::string gpu;
  Deployment deployment;  ///< But for the model and the GPU.
  Traffic traffic;
  std::optional<Storage> kv;
  bool explains = false;
  Reading training_tokens_per_s;
};

/// How `serve` is reached, and what it keeps.
struct ServeOptions {
  Url address;
  bool is_open = false;  ///< Anyone may read it, on any address.
  std::string certificate_file, key_file;
  std::vector<std::string> host_names;
  bool shows_arguments = false;
  bool has_dcgm_names = false;
  std::string history;  ///< Empty for none.
  bool history_is_named = false;
  double history_bytes = 500e6;
  std::optional<gid_t> pause_group;
};

struct ScreenOptions {
  tui::Appearance appearance;
  double speed = 0;  ///< Of a replay. 0 to go by the file's interval.
};

enum class Format : std::uint8_t { Text, Json, Csv };

/// What a command was asked to do.
struct Request {
  std::vector<std::string> files;  ///< Empty for this machine.
  LiveOptions live;
  LogOptions logs;
  std::optional<PrometheusOptions> prometheus;  ///< In place of files or this machine.
  Selection selection;
  Format format = Format::Text;
  std::string output;  ///< Empty for standard output.
  std::string chip;    ///< That `doctor` is to plan for.
  VerifyOptions verify;
  std::vector<std::string> words;  ///< `run`'s command, or `mark`'s name.
  JobOptions job;
  ScreenOptions screen;
  CeilingOptions ceiling;
  planning::PlanOptions plan;  ///< But for the price, the time and the zone.
  std::string earlier_plan;    ///< The file that --check names.
  ServeOptions serve;
  Seconds pause{};  ///< Zero takes the counters back.
  std::optional<NamedModel> model;
  Thresholds thresholds;
  bool is_strict = false;  ///< A warning fails `health` too.

  [[nodiscard]] bool is_of_this_machine() const {
    return files.empty() && !prometheus && live.agent.remotes.empty();
  }

  /// Whether it asks an agent for its history.
  [[nodiscard]] bool looks_back() const {
    return files.empty() && !prometheus && (selection.from || selection.to);
  }

  /// Whether the source goes on until it is interrupted, so that Ctrl-C is its normal end.
  [[nodiscard]] bool is_open_ended() const { return files.empty() || std::ranges::contains(files, "-"); }
};

}  // namespace gpusol
