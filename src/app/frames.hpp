#pragma once

#include <cstdint>
#include <expected>
#include <functional>

#include "app/log.hpp"
#include "app/request.hpp"
#include "model/frame.hpp"
#include "model/remarks.hpp"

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
using Outcome = std::expected<T, Failure>;

template <class T>
Outcome<T> blame(ExitCode code, Result<T> result) {
  return std::move(result).transform_error(
      [code](std::string message) { return Failure{code, std::move(message)}; });
}

template <class... Args>
std::unexpected<Failure> fail(ExitCode code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected{Failure{code, fmt::format(format, std::forward<Args>(args)...)}};
}

class Selector;

/// Hands on the frames of the request's agents. False if this machine has yet to be read directly, since it
/// has no agent or that has gone.
Outcome<bool> read_agents(const Request& request, const Log& log, Selector& selector,
                          const std::function<Outcome<>(Frame&)>& use);

/// One short frame of this machine, with the counters of that route alone.
Outcome<Frame> look_once(Request request, SolSource route, const Log& log);

/// Opens the request's source and hands each selected frame to `use`, whose failure ends the run.
/// Returns what was left out of the source and assumed about it.
Outcome<Remarks> for_each_frame(const Request& request, const Log& log, bool show_progress,
                                const std::function<Outcome<>(Frame&)>& use);

}  // namespace gpusol
