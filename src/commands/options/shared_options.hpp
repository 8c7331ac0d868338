#pragma once

#include "commands/options/analysis_options.hpp"
#include "commands/options/source_options.hpp"
#include "os/log.hpp"

namespace gpusol {

inline constexpr auto program_options = std::to_array<Option>({
    setting("log", "FILE", "Add gpusol's own messages to this file, in place of standard error"),
    setting("log-level", "LEVEL", "Which messages to show: error, warning, info (default) or debug"),
    {"config", "FILE", "Read settings from this file (default ~/.config/gpusol/config.toml)"},
});

/// What the options that most commands share have given. A command keeps the parts that it uses.
struct SharedOptions {
  SourceOptions source;
  AnalysisOptions analysis;
};

/// All but those for agents and for Prometheus. A wrong setting is a mistake whichever command is run.
SharedOptions read_shared_options(OptionReader& options);

/// By --log and --log-level. After a mistake, it is the default log.
Log open_log(OptionReader& options);

}  // namespace gpusol
