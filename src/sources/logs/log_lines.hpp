#pragma once

#include <span>
#include <vector>

#include "os/fs/line_reader.hpp"
#include "sources/logs/line_prefixes.hpp"

namespace gpusol {

/// A line of a log, with what its prefixes said.
struct LogLine : Line {
  std::string_view node, time;
};

/// Some lines of a log, without their prefixes and without the blank ones.
using LineSpan = std::span<const std::string_view>;

/// Up to `max_lines` lines of the text that are not blank, trimmed and without their prefixes.
std::vector<std::string_view> lines_in(std::string_view text, LinePrefixes prefixes = {},
                                       std::size_t max_lines = SIZE_MAX);

/// Reads a log's lines without their prefixes. A result is valid until the next call.
class LogLines {
 public:
  LogLines(LineReader& lines, LinePrefixes found) : lines_{&lines}, prefixes_{found} {}

  std::optional<LogLine> next() {
    const auto line = lines_->next();
    if (!line) return std::nullopt;
    if (prefixes_.empty())
      return LogLine{{{line->text.data(), line->text.size()}, line->number, line->ended}};
    const auto text = prefixes_.strip(line->text, facts_);
    return LogLine{{text, line->number, line->ended}, facts_.node, facts_.time};
  }

  /// The next lines, without consuming them: `count` of them, if they are within 4 MiB. Of a pipe, whose next
  /// line may be a minute away, it waits only for `count_of_pipe`.
  std::vector<std::string_view> ahead(std::size_t count, std::size_t count_of_pipe);

  [[nodiscard]] bool is_pipe() const { return lines_->state().size == 0; }

 private:
  LineReader* lines_;
  LinePrefixes prefixes_;
  PrefixFacts facts_;
};

}  // namespace gpusol
