#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "model/frame.hpp"
#include "model/notices.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

enum class LogLevel : std::uint8_t { Error, Warning, Info, Debug };

/// Messages about gpusol's own work. Results never go here.
class Log {
 public:
  /// To standard error when `path` is empty, else added to that file with their times.
  static Result<Log> open(const std::string& path, LogLevel level);

  /// `message` may hold outside text. Errors also reach standard error when there is a file.
  void write(LogLevel level, std::string_view message) const;

  /// For output that has no place of its own for remarks.
  void write(const Notices& notices) const;

  [[nodiscard]] bool shows(LogLevel level) const { return level <= level_; }

 private:
  Fd file_;
  LogLevel level_ = LogLevel::Info;
};

/// Tells when a source fails, and when it works again.
class SourceLog {
 public:
  explicit SourceLog(const Log& log) : log_{&log} {}

  void note(const Frame& frame);

 private:
  const Log* log_;
  std::map<std::string, std::vector<SourceStatus>> sources_;  ///< By node.
};

}  // namespace gpusol
