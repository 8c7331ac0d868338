#include "analysis/capture/stack_places.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "base/strings.hpp"

namespace gpusol {

using profiling::FrameRole;
using profiling::StackFrame;

namespace {

FrameRole role_of_stack_frame(const StackFrame& frame) {
  const bool is_top_level = frame.function == "<module>";
  // The few lines that start an installed command, such as torchrun.
  if (is_top_level && frame.file.contains("/bin/") && !frame.file.ends_with(".py"))
    return FrameRole::Plumbing;
  // A function that was given to `python -c`. The methods that a dataclass generates have that file too.
  if (frame.file == "<string>" && !is_top_level && !frame.function.starts_with("__")) return FrameRole::User;
  return profiling::role_of_frame(fmt::format("{}(1): {}", frame.file, frame.function));
}

}  // namespace

/// The functions, and the lines, that a main thread nearly never leaves.
struct StackPlaces::Loop {
  std::set<std::pair<std::string_view, std::string_view>> functions;
  std::set<std::size_t> lines;
};

double seconds_of(std::span<const StackTime> stacks) {
  return std::ranges::fold_left(stacks | std::views::transform(&StackTime::seconds), 0.0, std::plus{});
}

StackPlaces::StackPlaces(const std::vector<StackFrame>& frames, std::string_view folder)
    : frames_{&frames},
      folder_{folder},
      roles_{std::from_range, frames | std::views::transform(role_of_stack_frame)} {}

std::span<const std::size_t> StackPlaces::frames_of_worker(std::span<const std::size_t> frames) const {
  const auto loop = std::ranges::find_if(frames, [&](std::size_t id) {
    return (*frames_)[id].function == "_worker_loop" && (*frames_)[id].file.contains("utils/data/");
  });
  return {loop, frames.end()};
}

bool StackPlaces::has_users_code(const StackTime& stack) const {
  return std::ranges::any_of(stack.frames, [&](std::size_t id) { return roles_[id] == FrameRole::User; });
}

bool StackPlaces::is_in_loader(const StackTime& stack) const {
  return std::ranges::any_of(
      stack.frames, [&](std::size_t id) { return (*frames_)[id].file.contains("torch/utils/data/"); });
}

bool StackPlaces::waits_for_helper(const StackTime& stack) const {
  const std::string& file = (*frames_)[stack.frames.back()].file;
  return roles_[stack.frames.back()] == FrameRole::Plumbing &&
         std::ranges::any_of(
             std::array{"/threading.py", "/queue.py", "/selectors.py", "/subprocess.py", "/multiprocessing/"},
             [&](std::string_view name) { return file.contains(name); });
}

bool StackPlaces::waits_for_gpu(const StackTime& stack) const {
  const StackFrame& last = (*frames_)[stack.frames.back()];
  return last.waits_for_gpu ||
         std::ranges::any_of(
             std::array{"torch/cuda/", "torch/distributed/", "torch/autograd/", "torch/nn/parallel/"},
             [&](std::string_view name) { return last.file.contains(name); });
}

StackPlaces::Loop StackPlaces::find_loop(std::span<const StackTime> all) const {
  std::map<std::pair<std::string_view, std::string_view>, double> functions;
  std::map<std::size_t, double> lines;
  for (const StackTime& stack : all) {
    if (stack.role != ThreadRole::Main) continue;
    for (const std::size_t id : stack.frames) {
      functions[{(*frames_)[id].file, (*frames_)[id].function}] += stack.seconds;
      lines[id] += stack.seconds;
    }
  }
  const auto is_constant = [least = 0.97 * seconds_of(all)](const auto& entry) {
    return entry.second >= least;
  };
  return {{std::from_range, functions | std::views::filter(is_constant) | std::views::keys},
          {std::from_range, lines | std::views::filter(is_constant) | std::views::keys}};
}

// The user's innermost frame. A line such as trainer.train() says nothing, so there it is the library's.
std::optional<std::size_t> StackPlaces::place_frame(const StackTime& stack, const Loop& loop) const {
  std::optional<std::size_t> in_library;
  for (const std::size_t id : stack.frames | std::views::reverse) {
    if (roles_[id] == FrameRole::User) return loop.lines.contains(id) ? in_library.value_or(id) : id;
    if (roles_[id] == FrameRole::Library && !in_library) in_library = id;
  }
  return in_library;
}

StackPlace StackPlaces::describe(std::size_t frame) const {
  const auto& [path, function, line, waits] = (*frames_)[frame];
  std::string_view file = path;
  if (const auto at = file.rfind("-packages/"); at != std::string_view::npos) {
    file.remove_prefix(at + std::string_view{"-packages/"}.size());
  } else if (!take_prefix(file, fmt::format("{}/", folder_)) && std::ranges::count(file, '/') > 2) {
    file.remove_prefix(file.rfind('/', file.rfind('/') - 1) + 1);
  }
  const std::string spot = fmt::format("{}:{}", file, line);
  const bool is_top_level = function == "<module>";
  return {.where = is_top_level ? spot : fmt::format("{} in {}()", spot, function),
          .brief = is_top_level ? spot : fmt::format("{} ({})", function, spot),
          .file = path,
          .function = function,
          .line = line};
}

std::vector<StackPlace> StackPlaces::rank(std::span<const StackTime> chosen,
                                          std::span<const StackTime> all) const {
  const Loop loop = find_loop(all);
  // The lines of a function are one place, but for the loop's, which each do something else.
  std::map<std::tuple<std::string_view, std::string_view, int>, std::map<std::size_t, double>> groups;
  for (const StackTime& stack : chosen) {
    const auto id = place_frame(stack, loop);
    if (!id) continue;
    const StackFrame& frame = (*frames_)[*id];
    const int line = loop.functions.contains({frame.file, frame.function}) ? frame.line : 0;
    groups[{frame.file, frame.function, line}][*id] += stack.seconds;
  }
  const double whole_s = seconds_of(chosen);
  std::vector<StackPlace> places;
  for (const auto& lines : groups | std::views::values) {
    const auto longest = std::ranges::max_element(lines, {}, [](const auto& line) { return line.second; });
    StackPlace& place = places.emplace_back(describe(longest->first));
    place.role = chosen.front().role;
    place.share_pct = 100 * std::ranges::fold_left(lines | std::views::values, 0.0, std::plus{}) / whole_s;
  }
  std::ranges::stable_sort(places, std::greater{}, &StackPlace::share_pct);
  return places;
}

}  // namespace gpusol
