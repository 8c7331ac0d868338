#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"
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

  [[nodiscard]] bool shows(LogLevel level) const { return level <= level_; }

 private:
  Fd file_;
  LogLevel level_ = LogLevel::Info;
};

}  // namespace gpusol
