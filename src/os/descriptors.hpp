#pragma once

#include <span>

namespace gpusol {

/// Puts /dev/null in the place of each standard descriptor that is closed, so that no file takes its number.
/// A child process still finds it closed.
void reserve_standard_descriptors();

/// Whether a child process would get the descriptor.
bool is_inherited(int fd);

/// Waits until one of them can be read, or a signal is handled. Negative ones are skipped, and a negative
/// timeout never ends. Unlike `wait_for_any`, it goes on after a stop is asked for.
void wait_until_readable(std::span<const int> fds, int timeout_ms);

}  // namespace gpusol
