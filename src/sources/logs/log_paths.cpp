#include "sources/logs/log_paths.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "os/fs/file.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_log_files = 100'000;

// With the later names first.
void add_entries(const std::string& folder, std::vector<LogPath>& waiting) {
  auto names = list_directory(folder);
  std::ranges::sort(names, std::greater{});
  for (const auto& name : names) {
    if (!name.starts_with('.'))
      waiting.emplace_back(fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name), true);
  }
}

}  // namespace

Result<LogPaths> find_log_paths(const std::vector<std::string>& words) {
  std::vector<LogPath> waiting;
  for (const auto& word : words) {
    const bool is_pattern = word.find_first_of("*?[") != std::string::npos && !exists(word);
    const auto matches = is_pattern ? paths_matching(word) : std::vector<std::string>{};
    for (const auto& match : matches) waiting.emplace_back(match, true);
    if (matches.empty()) waiting.emplace_back(word);
  }
  std::ranges::reverse(waiting);

  LogPaths paths;
  std::set<std::pair<dev_t, ino_t>> seen;
  while (!waiting.empty()) {
    LogPath next = std::move(waiting.back());
    waiting.pop_back();
    struct stat status{};
    const bool is_there = next.path != "-" && ::stat(next.path.c_str(), &status) == 0;
    if (is_there && !seen.emplace(status.st_dev, status.st_ino).second) {
      ++paths.named_twice;
    } else if (is_there && S_ISDIR(status.st_mode)) {
      add_entries(next.path, waiting);
    } else if (!next.was_found || S_ISREG(status.st_mode)) {
      paths.files.push_back(std::move(next));
    }
    if (seen.size() > max_log_files)
      return failure("that is over {} files, the most that gpusol reads at once. Name fewer", max_log_files);
  }
  if (paths.files.empty() && !words.empty())
    return failure("cannot read {}: it is a folder without files. Check the path", words.front());
  return paths;
}

}  // namespace gpusol
