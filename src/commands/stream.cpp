#include <algorithm>
#include <utility>

#include "analysis/live/live_analyzer.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"
#include "os/stop.hpp"
#include "sources/live/host/secrets.hpp"
#include "sources/source_log.hpp"
#include "store/recording.hpp"
#include "views/csv/frame_csv.hpp"
#include "views/json/frame.hpp"
#include "views/text/stream.hpp"

namespace gpusol {
namespace {

constexpr auto stream_options = std::to_array<Option>({
    {"json", "", "Print a line of JSON for each reading"},
    {"csv", "", "Print a row of CSV for each GPU in each reading"},
    {"count", "N", "Stop after N readings"},
    {"duration", "SPAN", "Stop after this long"},
    {"output", "FILE",
     "Add to this recording, or to this CSV file with --csv. A name that ends in .zst is compressed"},
});

struct StreamRequest {
  SourceOptions source;
  Thresholds thresholds;
  std::string output;  ///< Empty for standard output.
  OutputFormat format = OutputFormat::AsText;
};

StreamRequest read_stream_request(OptionReader& options, const SharedOptions& shared) {
  StreamRequest request{shared.source, shared.analysis.thresholds, options.text("output"),
                        read_output_format(options)};
  if (request.output == "-") request.output.clear();
  const bool is_named_csv = request.output.ends_with(".csv") || request.output.ends_with(".csv.zst");
  if (is_named_csv && request.format == OutputFormat::AsText) request.format = OutputFormat::AsCsv;
  options.read("count", parse_count, request.source.selection.count);
  return request;
}

class Streamer {
 public:
  Streamer(const StreamRequest& request, const Log& log)
      : request_{&request}, log_{&log}, status_log_{log}, analyzer_{request.thresholds} {}

  CommandResult<> write(Frame& frame) {
    // The file is opened only now, so that a mistake in the other options leaves none behind.
    if (!std::exchange(started_, true)) {
      if (const auto opened = open(); !opened) return with_exit_code(ExitCode::BadInput, opened);
    }
    if (request_->source.is_live()) status_log_.log_changes(frame);
    if (request_->source.files.empty() && !request_->output.empty()) drop_arguments_of_others(frame);
    return with_exit_code(ExitCode::Failed, output_.write(text_of(frame)));
  }

  CommandResult<> finish() { return with_exit_code(ExitCode::Failed, output_.finish()); }

 private:
  Result<> open() {
    const bool csv = request_->format == OutputFormat::AsCsv;
    if (request_->output.empty()) {
      if (request_->format == OutputFormat::AsJson) return {};
      return output_.write(csv ? csv_header() : stream_header());
    }
    if (std::ranges::any_of(request_->source.files,
                            [this](const auto& file) { return is_same_file(file, request_->output); })) {
      return failure("cannot write to {}: it is also being read. Choose another name", request_->output);
    }
    auto file = open_to_append(request_->output, csv ? csv_header() : std::string{recording_mark});
    if (!file) return error_of(file);
    output_ = std::move(file->output);
    if (request_->source.is_live())
      output_.outlast_full_disk(
          [this](const std::string& problem) { log_->write(LogLevel::Warning, problem); });
    return csv && file->is_new ? output_.write(csv_header()) : Result<>{};
  }

  std::string_view text_of(const Frame& frame) {
    if (request_->format == OutputFormat::AsCsv) return text_ = csv_rows(frame);
    if (!request_->output.empty()) return recorded_frame_json(json_, frame);
    if (request_->format == OutputFormat::AsJson) {
      analyzer_.add(frame);
      return frame_json(json_, frame, analyzer_.assess(frame));
    }
    return text_ = stream_lines(frame, request_->source.logs.zone.formatter());
  }

  const StreamRequest* request_;
  const Log* log_;
  SourceStatusLog status_log_;
  LiveAnalyzer analyzer_;
  Output output_ = Output::standard();
  bool started_ = false;
  JsonWriter json_;
  std::string text_;
};

CommandResult<> run_stream(const StreamRequest& request, const Log& log) {
  if (request.source.is_open_ended()) catch_stop_signals();
  if (!request.source.selection.duration) follow_clock_steps();
  Streamer streamer{request, log};
  const auto notices = for_each_frame(request.source, log, !request.output.empty(),
                                      [&](Frame& frame) { return streamer.write(frame); });
  auto finished = streamer.finish();
  if (!notices) return error_of(notices);
  log_notices(log, *notices);
  return finished;
}

}  // namespace

constexpr Command stream_command{
    .name = "stream",
    .task = Task::Watch,
    .summary = "Print or record the readings, every second",
    .description =
        "Prints the readings as text, JSON or CSV until you press Ctrl-C. With --output it makes a "
        "recording, which the other commands can read later.",
    .examples =
        "  gpusol stream\n"
        "  gpusol stream --json --interval 200ms --count 50\n"
        "  gpusol stream --output run.jsonl.zst  record until Ctrl-C\n"
        "  gpusol stream --csv dmon.log          convert a log",
    .groups = {{{"Options", stream_options}}},
    .uses_agents = true,
    .run = read_and_run<read_stream_request, run_stream>};

}  // namespace gpusol
