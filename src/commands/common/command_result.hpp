#pragma once

#include <cstdint>

#include "base/result.hpp"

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

template <class... Args>
std::unexpected<Failure> fail(ExitCode code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected{Failure{code, fmt::format(format, std::forward<Args>(args)...)}};
}

/// Gives an exit code to the error of a result that has one.
template <class T>
std::unexpected<Failure> error_of(ExitCode code, const Result<T>& result) {
  return std::unexpected{Failure{code, result.error()}};
}

/// Hands on the failure of a result of another type.
template <class T>
std::unexpected<Failure> error_of(const CommandResult<T>& result) {
  return std::unexpected{result.error()};
}

CommandResult<> with_exit_code(ExitCode code, const Result<>& result);

CommandResult<> print_result(std::string_view text);

/// For the errno of a program that could not be started.
std::unexpected<Failure> cannot_run(const std::string& program, int error);

}  // namespace gpusol
