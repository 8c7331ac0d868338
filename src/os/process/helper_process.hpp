#pragma once

#include <sys/types.h>

#include <functional>
#include <initializer_list>

#include "base/result.hpp"

namespace gpusol {

/// Forks a copy that keeps only the descriptors in `keep`, blocks every signal, runs `body` and exits.
/// It stays in the process group, and outlives its parent. Call it before any thread has started.
Result<pid_t> fork_helper(const char* name, std::initializer_list<int> keep,
                          const std::function<void()>& body);

}  // namespace gpusol
