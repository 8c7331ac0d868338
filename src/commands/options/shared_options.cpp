#include "commands/options/shared_options.hpp"

#include "commands/options/values.hpp"
#include "os/machine.hpp"
#include "sources/time_bound.hpp"

namespace gpusol {

SharedOptions read_shared_options(OptionReader& options) {
  SharedOptions shared;
  SourceOptions& source = shared.source;
  source.files = options.sources();
  source.selection.devices = list_in(options.text("devices"));
  options.read("interval", parse_span, source.logs.interval);
  options.read("duration", parse_span, source.selection.duration);
  shared.analysis = read_analysis_options(options);
  source.logs.model = source.live.serving.model = shared.analysis.model;
  options.read("timezone", TimeZone::named, source.logs.zone);
  if (source.files.empty()) {
    read_live_options(options, source);
  } else {
    read_file_options(options, source);
  }
  const auto parse_bound = [&](std::string_view text) {
    return parse_time_bound(text, source.logs, wall_clock_now());
  };
  options.read("from", parse_bound, source.selection.from);
  options.read("to", parse_bound, source.selection.to);
  return shared;
}

Log open_log(OptionReader& options) {
  LogLevel level = LogLevel::Info;
  options.read_choice("log-level",
                      {{"error", LogLevel::Error},
                       {"warning", LogLevel::Warning},
                       {"warn", LogLevel::Warning},
                       {"info", LogLevel::Info},
                       {"debug", LogLevel::Debug}},
                      level);
  if (options.has_failed()) return {};
  auto log = Log::open(options.text("log"), level);
  if (log) return std::move(*log);
  options.reject(log.error());
  return {};
}

}  // namespace gpusol
