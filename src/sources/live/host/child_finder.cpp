#include "sources/live/host/child_finder.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "sources/live/host/process_table.hpp"

namespace gpusol {
namespace {

// Past this many new PIDs, walking the trees again is likely to be cheaper.
constexpr int max_pids_to_probe = 4096;

}  // namespace

// The newest PID in loadavg is of the reader's namespace, whichever one the mount shows.
ChildFinder::ChildFinder(std::string procfs)
    : procfs_{std::move(procfs)}, own_namespace_{shows_own_pids(procfs_)} {}

void ChildFinder::start_round() {
  everyone_.reset();
  newborn_.reset();
  if (!own_namespace_) return;
  previous_pid_ = std::exchange(newest_pid_, to_integer(word_at(loadavg_.read().text(), 4)));
}

void ChildFinder::note_parent_of(int pid, ChildrenByParent& children) const {
  const auto stat = parse_process_stat(read_file(fmt::format("{}/{}/stat", procfs_, pid)).value_or(""));
  if (stat && !stat->is_thread) children[stat->parent].push_back(pid);
}

std::vector<int> ChildFinder::children(int pid) {
  if (!everyone_ && exists(fmt::format("{0}/{1}/task/{1}/children", procfs_, pid))) {
    std::vector<int> found;
    for (const auto& thread : list_directory(fmt::format("{}/{}/task", procfs_, pid))) {
      const auto text = read_file(fmt::format("{}/{}/task/{}/children", procfs_, pid, thread)).value_or("");
      for (const auto word : split(trim(text), ' ')) found.push_back(to_integer(word).value_or(0));
    }
    return found;
  }
  if (!everyone_) {
    if (!exists(fmt::format("{}/{}", procfs_, pid))) return {};
    everyone_.emplace();
    for (const auto& name : list_directory(procfs_)) {
      if (const auto other = to_integer(name)) note_parent_of(*other, *everyone_);
    }
  }
  return (*everyone_)[pid];
}

std::vector<int> ChildFinder::new_children(int pid) {
  if (!previous_pid_ || !newest_pid_ || *newest_pid_ < *previous_pid_ ||
      *newest_pid_ - *previous_pid_ > max_pids_to_probe) {
    return children(pid);
  }
  if (!newborn_) {
    newborn_.emplace();
    for (int born = *previous_pid_ + 1; born <= *newest_pid_; ++born) {
      // Most are threads or have ended, and the lack of a clock tells that without opening a file.
      if (procfs_ != "/proc" || cpu_clock_of(born)) note_parent_of(born, *newborn_);
    }
  }
  const auto found = newborn_->find(pid);
  return found != newborn_->end() ? found->second : std::vector<int>{};
}

}  // namespace gpusol
