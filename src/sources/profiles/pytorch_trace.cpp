// The Chrome trace that PyTorch's profiler (Kineto) writes, in its spellings since 2021.

#include <bit>

#include "base/strings.hpp"
#include "sources/profiles/json_stream.hpp"
#include "sources/profiles/readers.hpp"

namespace gpusol::profiling {
namespace {

// The members of an event and of its "args", as text.
struct KinetoEvent {
  std::string_view phase, category, name, pid, tid, ts, dur;
  std::string_view correlation, device, stream, bytes, grid;
  std::string_view dims, types, strides, values, stack, call_from, sequence, forward_thread;
  std::string_view collective, type, group_size, elements_in, elements_out;
};

struct KinetoMember {
  std::string_view key;
  std::string_view KinetoEvent::* text;
};

// Most members of a trace are of no use, so a key is compared only with those of its length.
template <std::size_t Count>
class KinetoMembers {
 public:
  constexpr explicit KinetoMembers(const std::array<KinetoMember, Count>& members) : members_{members} {
    for (std::size_t at = 0; at < Count; ++at) by_length_.at(members[at].key.size()) |= 1U << at;
  }

  bool take(std::string_view key, JsonValue& value, KinetoEvent& event) const {
    for (auto left = key.size() < by_length_.size() ? by_length_[key.size()] : 0; left != 0;
         left &= left - 1) {
      const KinetoMember& member = members_[std::countr_zero(left)];
      if (member.key.back() == key.back() && member.key == key) return take_text(value, event.*member.text);
    }
    return true;
  }

 private:
  std::array<KinetoMember, Count> members_;
  std::array<std::uint32_t, 20> by_length_{};
};

constexpr KinetoMembers event_members{std::to_array<KinetoMember>({
    {"ph", &KinetoEvent::phase},
    {"cat", &KinetoEvent::category},
    {"name", &KinetoEvent::name},
    {"pid", &KinetoEvent::pid},
    {"tid", &KinetoEvent::tid},
    {"ts", &KinetoEvent::ts},
    {"dur", &KinetoEvent::dur},
})};

constexpr KinetoMembers argument_members{std::to_array<KinetoMember>({
    {"correlation", &KinetoEvent::correlation},
    {"device", &KinetoEvent::device},
    {"stream", &KinetoEvent::stream},
    {"bytes", &KinetoEvent::bytes},
    {"grid", &KinetoEvent::grid},
    {"Input Dims", &KinetoEvent::dims},
    {"Input dims", &KinetoEvent::dims},
    {"Input type", &KinetoEvent::types},
    {"Input Strides", &KinetoEvent::strides},
    {"Concrete Inputs", &KinetoEvent::values},
    {"Call stack", &KinetoEvent::stack},
    {"CallFrom", &KinetoEvent::call_from},
    {"Sequence number", &KinetoEvent::sequence},
    {"Fwd thread id", &KinetoEvent::forward_thread},
    {"Collective name", &KinetoEvent::collective},
    {"dtype", &KinetoEvent::type},
    {"Group size", &KinetoEvent::group_size},
    {"In msg nelems", &KinetoEvent::elements_in},
    {"Out msg nelems", &KinetoEvent::elements_out},
})};

enum class Category : std::uint8_t {
  Frame,
  Operator,
  Call,
  Kernel,
  Annotation,
  Copy,
  Memset,
  Counters,
  NoWork
};

constexpr auto categories = std::to_array<std::pair<std::string_view, Category>>({
    {"python_function", Category::Frame},
    {"cpu_op", Category::Operator},
    {"cuda_runtime", Category::Call},
    {"kernel", Category::Kernel},
    {"operator", Category::Operator},
    {"runtime", Category::Call},
    {"cuda_driver", Category::Call},
    {"user_annotation", Category::Annotation},
    {"gpu_memcpy", Category::Copy},
    {"memcpy", Category::Copy},
    {"gpu_memset", Category::Memset},
    {"memset", Category::Memset},
    {"cuda_profiler_range", Category::Counters},
    {"gpu_user_annotation", Category::NoWork},
    {"cuda_sync", Category::NoWork},
    {"cuda_event", Category::NoWork},
    {"overhead", Category::NoWork},
    {"trace", Category::NoWork},
});

Reading reading_in(std::string_view text) {
  const auto number = text.empty() ? std::nullopt : to_number(text);
  return number ? Reading{*number} : Reading{};
}

// A double would lose the last digits of a time since the epoch.
std::optional<Nanos> nanos_in(std::string_view microseconds) {
  auto rest = microseconds;
  const auto whole = take_while(rest, is_digit);
  take_prefix(rest, ".");
  const auto decimals = take_while(rest, is_digit);
  if (whole.empty() || whole.size() > 16 || !rest.empty()) {
    const Reading number = reading_in(microseconds).times(1000);
    return number && std::abs(*number) < static_cast<double>(max_time)
               ? std::optional<Nanos>{std::llround(*number)}
               : std::nullopt;
  }
  std::uint64_t nanos = 0;
  for (const char digit : whole) nanos = (nanos * 10) + (digit - '0');
  for (std::size_t place = 0; place < 3; ++place)
    nanos = (nanos * 10) + (place < decimals.size() ? decimals[place] - '0' : 0);
  if (decimals.size() > 3 && decimals[3] >= '5') ++nanos;
  return nanos < max_time ? std::optional{static_cast<Nanos>(nanos)} : std::nullopt;
}

std::uint32_t blocks_in(std::string_view grid) {
  if (grid.empty()) return 0;
  double blocks = 1;
  while (!grid.empty()) {
    take_while(grid, [](char c) { return !is_digit(c); });
    blocks *= to_integer<std::uint32_t>(take_while(grid, is_digit)).value_or(1);
  }
  return count_of(blocks);
}

// The 2021 files list these among the operators.
bool is_annotation_name(std::string_view name) {
  return name.starts_with("ProfilerStep#") || name.starts_with("enumerate(DataLoader)") ||
         name.starts_with("Optimizer.");
}

// With all of it inlined, simdjson's iterators stay in registers. Else copying them takes a fifth of the
// time.
[[gnu::flatten]] bool take_event(JsonObject& object, KinetoEvent& event) {
  return for_each_field(object, [&](std::string_view key, JsonValue& value) {
    if (key != "args") return event_members.take(key, value, event);
    return (!event.phase.empty() && event.phase != "X") ||
           for_each_field(value, [&](std::string_view inner, JsonValue& argument) {
             return argument_members.take(inner, argument, event);
           });
  });
}

class KinetoReader {
 public:
  explicit KinetoReader(TraceBuilder& builder) : builder_{&builder} {}

  bool read_event(JsonObject& object) {
    KinetoEvent event;
    const bool is_sound = take_event(object, event);
    if (is_sound && event.phase == "X") add(event);
    return is_sound;
  }

  bool read_device(JsonObject& object) {
    Device device{.id = static_cast<int>(builder_->trace.devices.size())};
    const bool is_sound = for_each_field(object, [&](std::string_view key, JsonValue& value) {
      std::string_view text;
      if (!take_text(value, text)) return false;
      if (key == "id") device.id = device_of(reading_in(text));
      if (key == "name") device.name = text;
      if (key == "computeMajor") device.major = to_integer(text).value_or(0);
      if (key == "computeMinor") device.minor = to_integer(text).value_or(0);
      if (key == "numSms") device.sms = to_integer(text).value_or(0);
      if (key == "totalGlobalMem") device.memory_bytes = reading_in(text).value_or(0);
      return true;
    });
    if (is_sound && device.id <= max_device_id) builder_->add(std::move(device));
    return is_sound;
  }

  bool read_ranks(JsonObject& object) {
    return for_each_field(object, [&](std::string_view key, JsonValue& value) {
      std::string_view text;
      if (!take_text(value, text)) return false;
      if (key == "rank") builder_->trace.rank = to_integer(text);
      if (key == "world_size") builder_->trace.world_size = to_integer(text);
      return true;
    });
  }

 private:
  void add(const KinetoEvent& event) {
    const auto* entry = std::ranges::find_if(categories, [&](const auto& known) {
      return known.first == event.category || equals_ignoring_case(known.first, event.category);
    });
    if (entry == categories.end()) {
      builder_->leave_out(
          "unknown-event",
          fmt::format("an event of a category that gpusol does not know, such as '{:.40}'", event.category));
      return;
    }
    const auto start = nanos_in(event.ts);
    const auto length = nanos_in(event.dur);
    const Interval time = start && length ? Interval{*start, *start + *length} : Interval{0, -1};
    Trace& trace = builder_->trace;
    switch (entry->second) {
      case Category::Kernel: add_work(event, time, WorkKind::Kernel); break;
      case Category::Copy: add_work(event, time, WorkKind::Copy); break;
      case Category::Memset: add_work(event, time, WorkKind::Memset); break;
      case Category::Counters: trace.has_counter_ranges = true; break;
      case Category::NoWork: trace.first_event = std::min(trace.first_event, start.value_or(max_time)); break;
      default: add_range(event, time, entry->second);
    }
  }

  void add_work(const KinetoEvent& event, Interval time, WorkKind kind) {
    const bool is_copy = kind == WorkKind::Copy;
    builder_->add(GpuWork{.time = time,
                          .bytes = reading_in(event.bytes),
                          .name = builder_->name(event.name),
                          .correlation = correlation_of(to_integer<std::int64_t>(event.correlation)),
                          .stream = count_of(reading_in(event.stream.empty() ? event.tid : event.stream)),
                          .blocks = blocks_in(event.grid),
                          .details = details_of(event),
                          .device = device_of(reading_in(event.device.empty() ? event.pid : event.device)),
                          .kind = kind,
                          .direction = is_copy ? direction_in(event.name) : Direction::Unknown,
                          .is_pageable = is_copy && event.name.contains("Pageable")});
  }

  void add_range(const KinetoEvent& event, Interval time, Category category) {
    CpuRange range{.time = time, .thread = thread_of(event)};
    auto name = event.name;
    if (category == Category::Frame) {
      // Each object's address would make another name.
      if (name.starts_with("<built-in")) name = name.substr(0, name.rfind(" at 0x"));
      range.kind = RangeKind::Frame;
      range.detail = builder_->name(event.call_from);
    } else if (category == Category::Call) {
      range.kind = RangeKind::Call;
      range.detail = correlation_of(to_integer<std::int64_t>(event.correlation));
      range.number = blocks_in(event.grid);
    } else {
      if (category == Category::Operator && !is_annotation_name(name)) range.kind = RangeKind::Operator;
      range.detail = details_of(event);
      range.number = correlation_of(to_integer<std::int64_t>(event.sequence));
      range.is_backward = !event.forward_thread.empty() && event.forward_thread != "0";
    }
    range.name = builder_->name(name);
    builder_->add(range);
  }

  std::uint16_t thread_of(const KinetoEvent& event) {
    if (event.pid != pid_ || event.tid != tid_ || builder_->trace.thread_processes.empty()) {
      pid_ = event.pid;
      tid_ = event.tid;
      thread_ = builder_->thread((std::int64_t{builder_->name(pid_)} << 32U) | builder_->name(tid_));
    }
    return thread_;
  }

  std::uint32_t details_of(const KinetoEvent& event) {
    Details details{.dims = builder_->name(event.dims),
                    .types = builder_->name(event.types),
                    .strides = builder_->name(event.strides),
                    .values = builder_->name(event.values),
                    .stack = builder_->name(event.stack)};
    if (!event.collective.empty()) {
      auto& collectives = builder_->trace.collectives;
      details.collective = static_cast<std::uint32_t>(collectives.size());
      const double elements =
          std::max(reading_in(event.elements_in).value_or(0), reading_in(event.elements_out).value_or(0));
      collectives.push_back({.name = builder_->name(event.collective),
                             .type = builder_->name(event.type),
                             .group_size = count_of(reading_in(event.group_size)),
                             .elements = elements > 0 ? Reading{elements} : Reading{}});
    }
    return builder_->add(details);
  }

  TraceBuilder* builder_;
  std::string pid_, tid_;
  std::uint16_t thread_ = 0;
};

}  // namespace

bool is_pytorch_trace(std::string_view start) {
  start = trim(start);
  if (start.starts_with('[')) return start.substr(0, 4096).contains("\"ph\"");
  return start.starts_with('{') &&
         (start.contains("\"traceEvents\"") || start.contains("\"deviceProperties\""));
}

Result<> read_pytorch_trace(LineReader& input, TraceBuilder& builder) {
  JsonStream json{input, builder, 64U << 20U};
  KinetoReader reader{builder};
  const auto read_event = [&](JsonObject& object) { return reader.read_event(object); };
  if (json.peek() == '[') json.read_objects(read_event);
  constexpr auto keys =
      std::to_array<std::string_view>({"traceEvents", "deviceProperties", "distributedInfo", "ph"});
  for (auto key = json.seek(keys); !key.empty(); key = json.seek(keys)) {
    if (key == "traceEvents") json.read_objects(read_event);
    if (key == "deviceProperties")
      json.read_objects([&](JsonObject& object) { return reader.read_device(object); });
    if (key == "distributedInfo")
      json.read_objects([&](JsonObject& object) { return reader.read_ranks(object); });
    // Damage has made the list of events end early.
    if (key == "ph") builder.leave_out("bad-json", "an event whose JSON is invalid");
  }
  if (auto finished = json.finish(); !finished) return finished;
  if (builder.trace.work.empty() && builder.trace.ranges.empty()) {
    return failure(
        "it has no whole operator or kernel of PyTorch's profiler. Record with torch.profiler.profile, and "
        "save with export_chrome_trace once it has stopped");
  }
  return {};
}

}  // namespace gpusol::profiling
