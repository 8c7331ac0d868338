#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "scenario.hpp"

// How long each pipe of the simulated GPU has worked. CUDA's double adds to it in one process, and
// the counters' doubles read it in others.
namespace nvml_double {

enum Pipe : std::uint8_t { Tensor, Fp32, Dram };
using Activity = std::array<double, 3>;

inline Activity& shared_activity() {
  static auto* const activity = [] {
    const int fd = ::open(side_file(".activity").c_str(), O_RDWR | O_CREAT, 0666);
    std::ignore = ::ftruncate(fd, sizeof(Activity));
    return static_cast<Activity*>(
        ::mmap(nullptr, sizeof(Activity), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
  }();
  return *activity;
}

inline double share_pct(const Activity& before, const Activity& after, std::size_t pipe, double seconds) {
  return 100 * (after.at(pipe) - before.at(pipe)) / seconds;
}

}  // namespace nvml_double
