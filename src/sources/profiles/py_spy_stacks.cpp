#include "sources/profiles/py_spy_stacks.hpp"

#include <map>

#include "base/json_reader.hpp"
#include "base/strings.hpp"

// py-spy writes how each sample differs from the last: an end for each frame that has gone, and a beginning
// for each new one, all with one time. The process and the thread are frames without a file.
namespace gpusol::profiling {
namespace {

using SpyThread = std::pair<int, std::uint64_t>;

struct SpyEvent {
  SpyThread thread;
  std::int64_t time_us = 0;
  bool begins = false;
  std::string_view name, file;
  int line = 0;
};

int small_number(const Json& json) {
  return static_cast<int>(std::clamp(number(json).value_or(0), 0.0, 1e9));
}

// A forked process has its parent's thread ids. py-spy 0.4 goes by those alone, so its differences are then
// from a sample of another process.
bool mixes_processes(const std::vector<SpyEvent>& events) {
  std::map<SpyThread, int> depths;
  return std::ranges::any_of(
      events, [&](const SpyEvent& event) { return (depths[event.thread] += event.begins ? 1 : -1) < 0; });
}

class StackCollector {
 public:
  void add_sample(SpyThread thread, const std::vector<const SpyEvent*>& open, Time time) {
    end_sample(thread, time);
    SampledStack stack{.pid = thread.first};
    for (const SpyEvent* event : open) {
      if (!event->file.empty()) {
        const auto [entry, is_new] =
            frame_ids_.try_emplace({event->file, event->name, event->line}, result_.frames.size());
        if (is_new)
          result_.frames.emplace_back(std::string{event->file}, std::string{event->name}, event->line);
        stack.frames.push_back(entry->second);
      } else if (event->name.starts_with("thread (")) {
        stack.is_main_thread = event->name.ends_with(": MainThread") ||
                               event->name.starts_with(fmt::format("thread ({})", thread.first));
      }
    }
    if (stack.frames.empty()) return;
    const auto [entry, is_new] = stack_ids_.try_emplace({thread, stack.frames}, result_.stacks.size());
    if (is_new) result_.stacks.push_back(std::move(stack));
    current_[thread] = {entry->second, time};
  }

  SampledStacks finish(Time time) && {
    while (!current_.empty()) end_sample(current_.begin()->first, time);
    return std::move(result_);
  }

 private:
  void end_sample(SpyThread thread, Time time) {
    const auto last = current_.extract(thread);
    if (last && time > last.mapped().second)
      result_.stacks[last.mapped().first].times.emplace_back(last.mapped().second, time);
  }

  SampledStacks result_;
  std::map<std::tuple<std::string_view, std::string_view, int>, std::size_t> frame_ids_;
  std::map<std::pair<SpyThread, std::vector<std::size_t>>, std::size_t> stack_ids_;
  std::map<SpyThread, std::pair<std::size_t, Time>> current_;
};

}  // namespace

Result<SampledStacks> read_py_spy_stacks(const std::string& json, Time start) {
  simdjson::dom::parser parser;
  const Json root = parser.parse(json);
  if (!root.is_array()) return failure("what py-spy wrote is cut off, or is no list of events");
  std::vector<SpyEvent> events;
  for_each(root, [&](const Json& item) {
    events.push_back({.thread = {small_number(item["pid"]), value_or<std::uint64_t>(item["tid"], 0)},
                      .time_us = small_number(item["ts"]),
                      .begins = text(item["ph"]) == "B",
                      .name = text(item["name"]),
                      .file = text(item["args"]["filename"]),
                      .line = small_number(item["args"]["line"])});
  });

  const bool is_mixed = mixes_processes(events);
  std::map<SpyThread, std::vector<const SpyEvent*>> open_frames;
  StackCollector collector;
  Time time = start;
  for (std::size_t at = 0; at < events.size(); ++at) {
    const SpyEvent& event = events[at];
    auto& open = open_frames[{is_mixed ? 0 : event.thread.first, event.thread.second}];
    if (event.begins) {
      open.push_back(&event);
    } else if (!open.empty()) {
      open.pop_back();
    }
    time = start + std::chrono::microseconds{event.time_us};
    if (at + 1 == events.size() || events[at + 1].thread != event.thread ||
        events[at + 1].time_us != event.time_us)
      collector.add_sample(event.thread, open, time);
  }
  return std::move(collector).finish(time);
}

}  // namespace gpusol::profiling
