#include "commands/profile/profiles.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <ranges>
#include <thread>

#include "commands/options/shared_options.hpp"
#include "os/fs/output.hpp"
#include "os/heap.hpp"
#include "sources/profiles/profile_files.hpp"
#include "views/html/saved_page.hpp"
#include "views/json/profile.hpp"
#include "views/text/profile.hpp"

namespace gpusol {
namespace {

struct AnalysedFile {
  std::vector<profiling::GpuProfile> gpus;
  std::vector<Warning> warnings;
  std::string error;
};

AnalysedFile analyse_file(const std::string& path, const profiling::ChipOptions& chip) {
  auto trace = profiling::read_trace(path);
  if (!trace) return {.error = trace.error()};
  auto warnings = std::move(trace->warnings);
  return {.gpus = profiling::analyse_trace(std::move(*trace), chip), .warnings = std::move(warnings)};
}

// Two at a time, and more only if they are small, so that memory does not grow with the number of ranks.
std::size_t reader_count(const profiling::ProfileFiles& files) {
  constexpr std::uint64_t text_at_once = 64U << 20U;
  const std::size_t wanted = std::clamp<std::size_t>(text_at_once / (files.largest_text_bytes + 1), 2, 8);
  return std::min(
      {wanted, files.paths.size(), std::max<std::size_t>(1, std::thread::hardware_concurrency())});
}

}  // namespace

Result<profiling::Profile> read_profile(std::span<const std::string> paths, const ProfileOptions& options) {
  auto files = profiling::find_profile_files(paths);
  if (!files) return error_of(files);
  if (files->paths.empty()) return failure("no profile was named");
  if (files->paths.size() > 1) return_large_blocks_when_freed();
  std::vector<AnalysedFile> results(files->paths.size());
  {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t at = next++; at < results.size(); at = next++)
        results[at] = analyse_file(files->paths[at], options.chip);
    };
    std::vector<std::jthread> helpers(reader_count(*files) - 1);
    for (std::jthread& helper : helpers) helper = std::jthread{work};
    work();
  }
  std::vector<profiling::GpuProfile> gpus;
  for (AnalysedFile& result : results) {
    if (!result.error.empty()) return std::unexpected{result.error};
    gpus.append_range(result.gpus | std::views::as_rvalue);
    files->left_out.append_range(result.warnings);
  }
  return make_profile(std::move(gpus), std::move(files->left_out), options.silenced);
}

bool has_profile(std::span<const std::string> paths) {
  return std::ranges::any_of(paths, profiling::is_profile);
}

ProfileRequest profile_request_for(const OptionReader& options, const SharedOptions& shared) {
  const Thresholds& thresholds = shared.analysis.thresholds;
  return {.paths = options.sources(),
          .options = {.chip = {.own = thresholds.own_gpus}, .silenced = thresholds.silenced},
          .explains = options.has("explain"),
          .is_json = options.has("json"),
          .html_file = options.text("html")};
}

void reject_options_for_frames(OptionReader& options) {
  for (const std::string_view name : {"fail-under", "from", "to", "duration", "devices", "pid", "job-log"}) {
    if (options.is_on_command_line(name))
      options.reject(
          fmt::format("--{} is for logs and recordings, and cannot go with a profile. Leave it out", name));
  }
}

CommandResult<> check_profile_page(const ProfileRequest& request) {
  if (request.html_file.empty()) return {};
  return with_exit_code(ExitCode::BadInput, check_replaceable(request.html_file, profile_page_start));
}

CommandResult<> print_profile(const ProfileRequest& request) {
  const bool wants_page = !request.html_file.empty();
  if (auto checked = check_profile_page(request); !checked) return checked;
  const auto profile = read_profile(request.paths, request.options);
  if (!profile) return error_of(ExitCode::BadInput, profile);
  JsonWriter json;
  const auto saved =
      wants_page ? replace_file(request.html_file,
                                saved_page(profile_page_start, profile_json(json, *profile, true), ""))
                 : Result<>{};
  auto printed = request.is_json ? print_result(profile_json(json, *profile))
                                 : print_result(profile_text(*profile, request.rows, request.explains));
  return saved ? printed : with_exit_code(ExitCode::Failed, saved);
}

CommandResult<> print_profile_comparison(const ProfileRequest& request) {
  const auto& paths = request.paths;
  const auto separator = std::ranges::find(paths, "vs");
  std::array<std::span<const std::string>, 2> sides;
  if (separator != paths.end()) {
    sides = {std::span{paths.begin(), separator}, std::span{separator + 1, paths.end()}};
  } else if (paths.size() == 2) {
    sides = {std::span{paths}.first(1), std::span{paths}.last(1)};
  }
  if (sides[0].empty() || sides[1].empty()) {
    return fail(ExitCode::BadInput,
                "give two profiles, each a file or a folder of ranks, as in `gpusol compare before/ after/`");
  }
  std::vector<profiling::Profile> profiles;
  std::vector<std::string> names;
  for (const auto side : sides) {
    auto profile = read_profile(side, request.options);
    if (!profile) {
      const bool is_other_kind = exists(side.front()) && !has_profile(side);
      return fail(ExitCode::BadInput, "{}{}", profile.error(),
                  is_other_kind ? ". A profile can be compared only with another" : "");
    }
    profiles.push_back(std::move(*profile));
    names.push_back(fmt::to_string(fmt::join(side, " ")));
  }
  const auto comparison = compare_profiles(profiles.front(), profiles.back());
  JsonWriter json;
  return request.is_json ? print_result(profile_comparison_json(json, comparison, names))
                         : print_result(profile_comparison_text(comparison, names));
}

}  // namespace gpusol
