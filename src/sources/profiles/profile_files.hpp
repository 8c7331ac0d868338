#pragma once

#include <span>

#include "base/result.hpp"
#include "model/profile/trace.hpp"

namespace gpusol::profiling {

inline constexpr std::size_t max_profile_files = 4096;
inline constexpr std::uint64_t max_profile_bytes = 32ULL << 30U;

/// Whether this is a profiler's file, or a folder that has one. A pipe is left unread, and so is none.
bool is_profile(const std::string& path);

struct ProfileFiles {
  std::vector<std::string> paths;  ///< Each once.
  std::vector<Warning> left_out;
  std::uint64_t largest_text_bytes = 0;  ///< A rough guess for a compressed file.
};

/// The files, with each folder replaced by the profiles in it.
Result<ProfileFiles> find_profile_files(std::span<const std::string> paths);

/// Reads a file of any profiler, or standard input for "-". The error names the file.
Result<Trace> read_trace(const std::string& path);

}  // namespace gpusol::profiling
