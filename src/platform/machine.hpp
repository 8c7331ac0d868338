#pragma once

#include <sys/types.h>

#include <string>

// What the C library knows about this machine.
namespace gpusol {

std::string host_name();

/// The user's login name, or the number where the system has none for it.
std::string user_name(uid_t uid);

/// The terminal's width, or 0 when `fd` is no terminal.
int terminal_columns(int fd);

}  // namespace gpusol
