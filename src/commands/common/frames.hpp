#pragma once

#include <functional>

#include "commands/common/command_result.hpp"
#include "commands/options/source_options.hpp"
#include "model/frame.hpp"
#include "model/notices.hpp"
#include "os/log.hpp"

namespace gpusol {

class Selector;

/// Its failure ends the reading.
using FrameHandler = std::function<CommandResult<>(Frame&)>;

/// Opens the source and hands each selected frame to `use`. Returns what was left out of the source and
/// assumed about it.
CommandResult<Notices> for_each_frame(const SourceOptions& source, const Log& log, bool show_progress,
                                      const FrameHandler& use);

/// Hands on the frames of the source's agents. False if this machine has yet to be read directly, since it
/// has no agent or that has gone.
CommandResult<bool> read_agents(const SourceOptions& source, const Log& log, Selector& selector,
                                const FrameHandler& use);

/// One short frame of this machine, with the counters of that route alone.
CommandResult<Frame> sample_once(SourceOptions source, SolSource route, const Log& log);

}  // namespace gpusol
