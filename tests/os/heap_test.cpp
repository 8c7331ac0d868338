#include "os/heap.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

namespace gpusol {
namespace {

void return_memory_in_two_threads() {
  std::atomic<int> ready = 0;
  const auto start_together = [&] {
    // A thread that slept here would wake too late to meet the other.
    for (++ready; ready < 2;) {
    }
    return_free_memory();
  };
  const std::jthread other{start_together};
  start_together();
}

// Only a process's first calls can collide, and only where malloc is replaced, as in `scripts/test sanitize`.
TEST(Heap, TwoThreadsCanBeTheFirstToReturnMemory) {
  for (int attempt = 0; attempt < 200; ++attempt) {
    const pid_t child = ::fork();
    if (child == 0) {
      return_memory_in_two_threads();
      ::_exit(0);
    }
    int status = -1;
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0) << "in attempt " << attempt;
  }
}

}  // namespace
}  // namespace gpusol
