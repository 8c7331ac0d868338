#pragma once

#include "cli/command.hpp"

namespace gpusol::cli {

/// The options that every command takes.
std::span<const OptionGroup> shared_options();

Result<Request> read_request(const Arguments& arguments);
Result<Log> open_log(const Arguments& arguments);

}  // namespace gpusol::cli
