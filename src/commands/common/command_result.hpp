#pragma once

#include <cstdint>

#include "os/fs/output.hpp"

// How a command ends.
namespace gpusol {

enum class ExitCode : std::uint8_t {
  Done = 0,
  Failed = 1,
  BadInput = 2,
  CheckFailed = 3,
  // `run` leaves the low codes to its job, as `env` and `timeout` do.
  RunFailed = 125,
  CannotExecute = 126,
  NoSuchCommand = 127
};

struct Failure {
  ExitCode code;
  std::string message;
};

template <class T = void>
using CommandResult = std::expected<T, Failure>;

template <class T>
CommandResult<T> with_exit_code(ExitCode code, Result<T> result) {
  return std::move(result).transform_error(
      [code](std::string message) { return Failure{code, std::move(message)}; });
}

template <class... Args>
std::unexpected<Failure> fail(ExitCode code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected{Failure{code, fmt::format(format, std::forward<Args>(args)...)}};
}

inline CommandResult<> print_result(std::string_view text) {
  return with_exit_code(ExitCode::Failed, Output::standard().write(text));
}

}  // namespace gpusol
