#include <algorithm>
#include <utility>

#include "analysis/live/live_analyzer.hpp"
#include "commands/commands.hpp"
#include "os/fs/file.hpp"
#include "os/stop.hpp"
#include "store/recording.hpp"
#include "views/csv/frame_csv.hpp"
#include "views/json/frame.hpp"
#include "views/text/stream.hpp"

namespace gpusol {
namespace {

class Streamer {
 public:
  Streamer(const Request& request, const Log& log)
      : request_{&request}, changes_{log}, analyzer_{request.thresholds} {}

  CommandResult<> write(const Frame& frame) {
    // The file is opened only now, so that a mistake in the other options leaves none behind.
    if (!std::exchange(started_, true)) {
      if (const auto opened = open(); !opened) return with_exit_code(ExitCode::BadInput, opened);
    }
    if (request_->files.empty() && !request_->looks_back()) changes_.note(frame);
    return with_exit_code(ExitCode::Failed, output_.write(text_of(frame)));
  }

  CommandResult<> finish() { return with_exit_code(ExitCode::Failed, output_.finish()); }

 private:
  Result<> open() {
    const bool csv = request_->format == Format::Csv;
    if (request_->output.empty()) {
      if (request_->format == Format::Json) return {};
      return output_.write(csv ? csv_header() : stream_header());
    }
    if (std::ranges::any_of(request_->files,
                            [this](const auto& file) { return is_same_file(file, request_->output); })) {
      return failure("cannot write to {}: it is also being read. Choose another name", request_->output);
    }
    auto file = open_to_append(request_->output, csv ? csv_header() : std::string{recording_mark});
    if (!file) return error_of(file);
    output_ = std::move(file->output);
    return csv && file->is_new ? output_.write(csv_header()) : Result<>{};
  }

  std::string_view text_of(const Frame& frame) {
    if (request_->format == Format::Csv) return text_ = csv_rows(frame);
    if (!request_->output.empty()) return recorded_frame_json(json_, frame);
    if (request_->format == Format::Json) {
      analyzer_.add(frame);
      return frame_json(json_, frame, analyzer_.assess(frame));
    }
    return text_ = stream_lines(frame, request_->logs.zone.formatter());
  }

  const Request* request_;
  SourceLog changes_;
  LiveAnalyzer analyzer_;
  Output output_ = Output::standard();
  bool started_ = false;
  JsonWriter json_;
  std::string text_;
};

}  // namespace

CommandResult<> run_stream(const Request& request, const Log& log) {
  if (request.is_open_ended()) catch_stop_signals();
  Streamer streamer{request, log};
  const auto notices = for_each_frame(request, log, !request.output.empty(),
                                      [&](const Frame& frame) { return streamer.write(frame); });
  auto finished = streamer.finish();
  if (!notices) return std::unexpected{notices.error()};
  log.write(*notices);
  return finished;
}

}  // namespace gpusol
