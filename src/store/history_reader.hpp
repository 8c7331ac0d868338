#pragma once

#include <deque>

#include "store/frame_source.hpp"
#include "store/history_file.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

struct HistoryRange {
  Time from = Time::min(), to = Time::max();
  Seconds
      coarsest{};  ///< Periods up to this long will do. Else they are as short as the history still has them.
};

/// A history's periods in the order of time, with each moment once. It takes no lasting lock, so an agent can
/// go on writing.
class HistoryReader final : public FrameSource {
 public:
  /// `issues` counts damaged rows, and must outlive the reader.
  static Result<std::unique_ptr<HistoryReader>> open(const std::string& path, const HistoryRange& range,
                                                     ReadIssues& issues);

  HistoryReader(HistoryFile file, const HistoryRange& range, ReadIssues& issues)
      : file_{std::move(file)}, range_{range}, issues_{&issues}, after_{stored_time(range.from) - 1} {}

  Result<bool> next(Frame& frame) override;

 private:
  Result<> fetch();

  HistoryFile file_;
  HistoryRange range_;
  ReadIssues* issues_;
  std::int64_t after_;
  std::optional<std::size_t> last_tier_;
  std::deque<std::string> rows_;
};

}  // namespace gpusol
