#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/frame.hpp"
#include "model/notices.hpp"
#include "os/log.hpp"

namespace gpusol {

/// Logs what was left out of a source and assumed about it, for output that has no place for that.
void log_notices(const Log& log, const Notices& notices);

/// Logs when a source fails, and when it works again.
class SourceStatusLog {
 public:
  explicit SourceStatusLog(const Log& log) : log_{&log} {}

  void log_changes(const Frame& frame);

 private:
  const Log* log_;
  std::map<std::string, std::vector<SourceStatus>> sources_;  ///< By node.
};

}  // namespace gpusol
