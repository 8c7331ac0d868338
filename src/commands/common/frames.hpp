#pragma once

#include <functional>

#include "commands/common/command_result.hpp"
#include "commands/common/log.hpp"
#include "commands/common/request.hpp"
#include "model/frame.hpp"
#include "model/notices.hpp"

namespace gpusol {

class Selector;

/// Hands on the frames of the request's agents. False if this machine has yet to be read directly, since it
/// has no agent or that has gone.
CommandResult<bool> read_agents(const Request& request, const Log& log, Selector& selector,
                                const std::function<CommandResult<>(Frame&)>& use);

/// One short frame of this machine, with the counters of that route alone.
CommandResult<Frame> look_once(Request request, SolSource route, const Log& log);

/// Opens the request's source and hands each selected frame to `use`, whose failure ends the run.
/// Returns what was left out of the source and assumed about it.
CommandResult<Notices> for_each_frame(const Request& request, const Log& log, bool show_progress,
                                      const std::function<CommandResult<>(Frame&)>& use);

}  // namespace gpusol
