#pragma once

#include "commands/options/source_options.hpp"

namespace gpusol {

/// Rejects a source that would be sent a token, a key or a password over plain HTTP, unless it is on this
/// machine or --token-in-clear allows that.
void refuse_secrets_in_clear(OptionReader& options, const SourceOptions& source);

}  // namespace gpusol
