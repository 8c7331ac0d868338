#pragma once

#include "analysis/profile/profile.hpp"
#include "commands/command.hpp"

// What `profile`, `report` and `compare` do with a profiler's files.
namespace gpusol {

struct ProfileOptions {
  profiling::ChipOptions chip;
  std::vector<std::string> silenced;
};

/// Reads the files and folders as the ranks of one job, and judges them. Only a few traces are in memory at
/// once.
Result<profiling::Profile> read_profile(std::span<const std::string> paths,
                                        const ProfileOptions& options = {});

/// Whether any of them is a profiler's file, or a folder of such files.
bool has_profile(std::span<const std::string> paths);

struct ProfileRequest {
  std::vector<std::string> paths;
  ProfileOptions options;
  bool explains = false;
  bool is_json = false;
  std::string html_file;
  std::size_t rows = 8;
};

/// With the files, --explain, --json, --html, --peaks and --silence, as far as the command has them.
ProfileRequest profile_request_for(const OptionReader& options, const SharedOptions& shared);

/// Rejects those that would choose or check samples, of which a profile has none.
void reject_options_for_frames(OptionReader& options);

/// Whether --html can be written, and would replace nothing but an earlier page.
CommandResult<> check_profile_page(const ProfileRequest& request);

CommandResult<> print_profile(const ProfileRequest& request);

/// For two paths, each a file or a folder, or for more with "vs" between the sides.
CommandResult<> print_profile_comparison(const ProfileRequest& request);

/// Makes a command's `run` that hands a profiler's files to `OnProfiles`, and any other source to `Run`.
template <auto OnProfiles, auto Run>
CommandResult<> unless_profiles(OptionReader& options, const SharedOptions& shared, const Log& log) {
  if (!has_profile(options.sources())) return Run(options, shared, log);
  reject_options_for_frames(options);
  if (options.has_failed()) return options.first_error();
  return OnProfiles(profile_request_for(options, shared));
}

}  // namespace gpusol
