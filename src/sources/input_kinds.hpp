#pragma once

#include <memory>
#include <string_view>

#include "sources/logs/log_lines.hpp"
#include "sources/logs/options.hpp"
#include "sources/logs/row.hpp"
#include "store/frame_source.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// As much of an input as has been read, without consuming it.
struct InputStart {
  std::string_view bytes;
  std::string_view lines;  ///< The same, without a last line that may still grow.
};

/// What a reader is made from. All of it outlives the reader.
struct ReaderContext {
  LineReader* lines;
  LogLines* log_lines;  ///< The same, without their prefixes.
  const LogOptions* options;
  ReadIssues* issues;  ///< Its source is the file's name.
};

/// A kind of file that gpusol reads. It has one of the two ways to be recognised, and one of the two to be
/// opened.
struct InputKind {
  std::string_view name;

  bool (*matches_start)(const InputStart& start) = nullptr;
  /// For a kind that other text may come before. The lines are trimmed, and have no prefixes.
  bool (*matches_line)(std::string_view line, LineSpan below, const LogOptions& options) = nullptr;
  /// So many lines must match. Fewer will do if no other kind turns up.
  int min_matching_lines = 1;

  Result<std::unique_ptr<FrameSource>> (*open_frames)(const ReaderContext& context) = nullptr;
  /// For a kind that has a row for each GPU and sample, which the caller joins into frames.
  Result<std::unique_ptr<RowReader>> (*open_rows)(const ReaderContext& context) = nullptr;

  /// The error for an input without frames, if the kind has one of its own.
  std::string_view when_empty;
};

/// The error for an input that has nothing but white space.
inline constexpr std::string_view empty_input = "it is empty. Check the command that wrote it";

struct RecognisedInput {
  const InputKind* kind;
  LinePrefixes prefixes;
  std::vector<std::string> columns;  ///< Of a table without a header.
};

/// Tells the kind by the content, and consumes none of it. The error says what the input is instead.
Result<RecognisedInput> recognise_input(LineReader& lines, const LogOptions& options);

}  // namespace gpusol
