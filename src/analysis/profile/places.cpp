#include "analysis/profile/places.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace gpusol::profiling {
namespace {

// These say which step or collective it is, and not where in the code.
bool is_telling_label(std::string_view name) {
  return std::ranges::none_of(std::array{"ProfilerStep#", "nccl", "execute_", "step[", "## Call Compiled"},
                              [&](std::string_view start) { return name.starts_with(start); });
}

// "load 190" and "load 200" are one place.
std::string without_counter(std::string_view label) {
  std::string text;
  for (auto word = take_word(label); !word.empty(); word = take_word(label))
    text.append(text.empty() ? "" : " ").append(is_digits(word) ? "N" : word);
  return text;
}

// The end of a path is enough to find a file that is not the one to change.
std::string_view last_two_names(std::string_view path) {
  const auto slash = path.rfind('/');
  return slash == std::string_view::npos || slash == 0 ? path : path.substr(path.rfind('/', slash - 1) + 1);
}

}  // namespace

struct Places::Walk {
  Place place;
  NameId called_from = 0;  ///< Of the frame that was visited last.
  NameId stack = 0;
  RangeId backward = no_range;
  bool has_left_operators = false, has_user_frame = false;
};

// The frames that were running when the profiler started come first, down to the profiler's own. Their
// numbers are the lines that they were at just then.
Places::Places(Trace& trace, const CallTree& tree) : trace_{&trace}, tree_{&tree} {
  for (std::size_t thread = 0; thread < trace.thread_processes.size(); ++thread) {
    const RangeId first = tree.first_of(static_cast<std::uint16_t>(thread));
    const RangeId end = tree.first_of(static_cast<std::uint16_t>(thread + 1));
    RangeId first_called = first;
    for (RangeId id = first; id < end && (id == first || tree.parent(id) == id - 1); ++id) {
      const auto name = trace.names[tree[id].name];
      if (tree[id].kind == RangeKind::Frame && name.contains("profiler.py(") && name.contains("start"))
        first_called = id;
    }
    first_called_.push_back(first_called);
  }
}

Places::FrameFacts Places::facts_of(NameId frame) {
  if (facts_.size() <= frame) facts_.resize(trace_->names.size());
  FrameFacts& facts = facts_[frame];
  if (!facts.is_known) {
    const auto name = trace_->names[frame];
    facts = {.is_known = true, .role = role_of_frame(name)};
    if (facts.role == FrameRole::Module) facts.module = trace_->names.intern(module_class(name));
  }
  return facts;
}

// True for a frame of the user's, beyond which no other frame matters.
bool Places::take_site(Place& place, Site site) {
  const FrameRole role = facts_of(site.frame).role;
  if (role != FrameRole::Library && role != FrameRole::User) return false;
  if (place.site.frame == 0) {
    place.site = site;
  } else if (role == FrameRole::User) {
    place.caller = site;
  }
  return role == FrameRole::User;
}

void Places::take_stack(Place& place, NameId stack) {
  const auto [entry, is_new] = stacks_.try_emplace(stack);
  for (auto frames = trace_->names[stack]; is_new && !frames.empty();) {
    if (take_site(entry->second,
                  {.frame = trace_->names.intern(take_until(frames, ';')), .line = Line::Current}))
      break;
  }
  place.site = entry->second.site;
  place.caller = entry->second.caller;
}

void Places::visit_frame(Walk& walk, RangeId id) {
  const CpuRange& range = (*tree_)[id];
  const FrameFacts facts = facts_of(range.name);
  if (walk.place.module == 0) walk.place.module = facts.module;
  const NameId call = std::exchange(walk.called_from, range.detail);
  if (walk.has_user_frame || facts.role < FrameRole::Library) return;
  Site site{.frame = range.name,
            .line = id < first_called_[range.thread] ? Line::Meaningless : Line::Definition};
  if (call != 0) {
    const auto text = trace_->names[call];
    if (base_name(text.substr(0, text.rfind(':'))) == base_name(parse_frame(trace_->names[range.name]).file))
      site.call = call;
  }
  walk.has_user_frame = take_site(walk.place, site);
  walk.has_left_operators = true;
}

void Places::visit_other(Walk& walk, RangeId id) {
  const CpuRange& range = (*tree_)[id];
  const auto name = trace_->names[range.name];
  Place& place = walk.place;
  if (range.kind == RangeKind::Call) {
    if (range.time.length() > 1'000'000 && !name.contains("Launch")) place.op = range.name;
    return;
  }
  if (walk.stack == 0) walk.stack = trace_->details[range.detail].stack;
  if (range.kind == RangeKind::Annotation) {
    if (place.label != 0) return;
    const auto [entry, is_new] = labels_.try_emplace(range.name);
    if (is_new && is_telling_label(name)) entry->second = trace_->names.intern(without_counter(name));
    place.label = entry->second;
    return;
  }
  // The outermost operator is the one that the code names: `item`, not `_local_scalar_dense`.
  if (!walk.has_left_operators && (place.op == 0 || name.starts_with("aten::") || name.starts_with("c10d::")))
    place.op = range.name;
  if (range.is_backward && range.number != 0) walk.backward = id;
}

Places::Place Places::walk(std::uint16_t thread, Nanos time, RangeId* backward) {
  Walk walk;
  tree_->for_each_open(thread, time, [&](RangeId id) {
    if ((*tree_)[id].kind == RangeKind::Frame) {
      visit_frame(walk, id);
    } else {
      visit_other(walk, id);
    }
    return !walk.has_user_frame || walk.place.module == 0;
  });
  if (walk.place.site.frame == 0 && walk.stack != 0) take_stack(walk.place, walk.stack);
  if (backward != nullptr) *backward = walk.backward;
  return walk.place;
}

PlaceId Places::at(std::uint16_t thread, Nanos time) {
  RangeId backward = no_range;
  Place place = walk(thread, time, &backward);
  // The backward pass has none of the job's frames, but its forward operator has.
  if (const RangeId forward = backward == no_range ? no_range : tree_->forward_of(backward);
      forward != no_range) {
    Place origin = walk((*tree_)[forward].thread, (*tree_)[forward].time.start, nullptr);
    origin.op = place.op;
    origin.is_backward = true;
    if (origin.site.frame != 0 || origin.module != 0) place = origin;
  }
  // A frame says more than a label, but for the optimizer's, whose own frames are plumbing.
  if (place.site.frame != 0 && !trace_->names[place.label].starts_with("Optimizer.")) place.label = 0;
  return intern(place);
}

PlaceId Places::intern(const Place& place) {
  const auto [entry, is_new] = ids_.try_emplace(place, static_cast<PlaceId>(places_.size()));
  if (is_new) places_.push_back(place);
  return entry->second;
}

PlaceId Places::without_operator(PlaceId id) {
  Place place = places_[id];
  if (place.op == 0) return id;
  place.op = 0;
  return place == Place{} ? id : intern(place);
}

std::string Places::describe(const Site& site, bool is_brief) const {
  auto [file, line, function] = parse_frame(trace_->names[site.frame]);
  if (is_brief) file = last_two_names(file);
  const bool is_top_level = function == "<module>";
  if (site.call != 0 || site.line == Line::Current) {
    const auto call = trace_->names[site.call];
    const std::string spot =
        fmt::format("{}:{}", file, site.call != 0 ? call.substr(call.rfind(':') + 1) : line);
    return is_top_level ? spot : fmt::format("{} in {}()", spot, function);
  }
  if (is_top_level) return std::string{file};
  if (site.line == Line::Meaningless) return fmt::format("{}() of {}", function, file);
  return fmt::format("{}(), defined at {}:{}", function, file, line);
}

std::string Places::describe(PlaceId id) const {
  const Place& place = places_[id];
  const Names& names = trace_->names;
  std::string text{names[place.op]};
  const auto add = [&](std::string_view joint, std::string_view part) {
    if (!part.empty()) text.append(text.empty() ? "" : joint).append(part);
  };
  add(" in ", names[place.label]);
  if (place.is_backward) text += text.empty() ? "the backward pass" : " in the backward pass";
  const std::string_view joint = place.is_backward ? " of " : " from ";
  if (place.site.frame != 0) add(joint, describe(place.site, false));
  if (place.module != 0)
    add(place.site.frame != 0 ? ", in " : joint, fmt::format("module {}", names[place.module]));
  if (place.caller.frame != 0) add(", under ", describe(place.caller, true));
  return text;
}

}  // namespace gpusol::profiling
