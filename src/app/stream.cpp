#include <algorithm>
#include <utility>

#include "analysis/lookout.hpp"
#include "app/commands.hpp"
#include "platform/file.hpp"
#include "platform/stop.hpp"
#include "store/recording.hpp"
#include "views/csv/frame_csv.hpp"
#include "views/json/documents.hpp"
#include "views/text/pages.hpp"

namespace gpusol {
namespace {

class Streamer {
 public:
  Streamer(const Request& request, const Log& log)
      : request_{&request}, changes_{log}, lookout_{request.thresholds} {}

  Outcome<> write(const Frame& frame) {
    // The file is opened only now, so that a mistake in the other options leaves none behind.
    if (!std::exchange(started_, true)) {
      if (const auto opened = open(); !opened) return blame(ExitCode::BadInput, opened);
    }
    if (request_->files.empty() && !request_->looks_back()) changes_.note(frame);
    return blame(ExitCode::Failed, output_.write(text_of(frame)));
  }

  Outcome<> finish() { return blame(ExitCode::Failed, output_.finish()); }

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
      lookout_.add(frame);
      return frame_json(json_, frame, lookout_.assess(frame));
    }
    return text_ = stream_lines(frame, request_->logs.zone.formatter());
  }

  const Request* request_;
  SourceLog changes_;
  Lookout lookout_;
  Output output_ = Output::standard();
  bool started_ = false;
  JsonWriter json_;
  std::string text_;
};

}  // namespace

Outcome<> run_stream(const Request& request, const Log& log) {
  if (request.is_open_ended()) catch_stop_signals();
  Streamer streamer{request, log};
  const auto remarks = for_each_frame(request, log, !request.output.empty(),
                                      [&](const Frame& frame) { return streamer.write(frame); });
  auto finished = streamer.finish();
  if (!remarks) return std::unexpected{remarks.error()};
  log.write(*remarks);
  return finished;
}

}  // namespace gpusol
