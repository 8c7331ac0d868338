#pragma once

#include <unordered_map>
#include <unordered_set>

#include "model/frame_json.hpp"
#include "os/fs/line_reader.hpp"
#include "os/fs/output.hpp"
#include "store/frame_source.hpp"
#include "store/read_issues.hpp"
#include "store/run_counter.hpp"

// A recording is one frame of JSON per line, compressed with zstd when its name ends in ".zst".
namespace gpusol {

/// Whether text is the start of a recording.
bool starts_recording(std::string_view text);

/// Opens a file to add lines to. Nothing is ever overwritten: a file that has content must start
/// with `first_bytes`, and so be of the kind that is about to be written.
struct Appendable {
  Output output;
  bool is_new;
};
Result<Appendable> open_to_append(const std::string& path, std::string_view first_bytes);

/// What every line of a recording starts with.
inline constexpr std::string_view recording_mark = R"({"type":"frame")";

class RecordingReader final : public FrameSource {
 public:
  /// Both must outlive the reader.
  RecordingReader(LineReader& lines, ReadIssues& issues) : lines_{&lines}, issues_{&issues} {}

  Result<bool> next(Frame& frame) override;

 private:
  struct NodeClock {
    Time last = Time::min();
    Time::duration shift{};
  };

  void keep_time_rising(Frame& frame, std::uint64_t line);

  LineReader* lines_;
  ReadIssues* issues_;
  FrameParser parser_;
  std::unordered_map<std::string, NodeClock> clocks_;
  std::unordered_map<std::string, RunCounter> runs_;
  std::unordered_set<std::size_t> gpus_;  ///< The hashes of their ids.
};

}  // namespace gpusol
