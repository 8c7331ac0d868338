// The JSON that rocprofv3 writes.

#include <unordered_map>

#include "base/strings.hpp"
#include "sources/profiles/json_stream.hpp"
#include "sources/profiles/readers.hpp"

namespace gpusol::profiling {
namespace {

// A record's members as text, down to the third level.
class RocprofRecord {
 public:
  bool read(JsonObject& object) {
    members_.clear();
    return for_each_field(object,
                          [&](std::string_view key, JsonValue& value) { return take<2>({}, key, value); });
  }

  /// `owner` is the key of the object that the member is in, at whatever level.
  [[nodiscard]] std::string_view text(std::string_view key, std::string_view owner = {}) const {
    for (const Member& member : members_) {
      if (member.key == key && member.owner == owner) return member.text;
    }
    return {};
  }

  [[nodiscard]] std::int64_t number(std::string_view key, std::string_view owner = {}) const {
    return to_integer<std::int64_t>(text(key, owner)).value_or(-1);
  }

  [[nodiscard]] Reading reading(std::string_view key, std::string_view owner = {}) const {
    const auto value = number(key, owner);
    return value < 0 ? Reading{} : Reading{static_cast<double>(value)};
  }

  [[nodiscard]] Interval time() const {
    const auto start = number("start_timestamp");
    return start < 0 ? Interval{0, -1} : Interval{start, number("end_timestamp")};
  }

  [[nodiscard]] std::uint32_t correlation() const {
    return correlation_of(number("internal", "correlation_id"));
  }

 private:
  struct Member {
    std::string_view owner, key, text;
  };

  template <int Depth>
  bool take(std::string_view owner, std::string_view key, JsonValue& value) {
    if constexpr (Depth > 0) {
      if (value.raw_json_token().starts_with('{')) {
        return for_each_field(value, [&, inner_owner = key](std::string_view inner_key, JsonValue& member) {
          return take<Depth - 1>(inner_owner, inner_key, member);
        });
      }
    }
    return take_text(value, members_.emplace_back(owner, key).text);
  }

  std::vector<Member> members_;
};

// The tables that records point into come before the records.
class RocprofReader {
 public:
  explicit RocprofReader(TraceBuilder& builder) : builder_{&builder} {}

  void add(std::string_view table, const RocprofRecord& record) {
    if (table == "kernel_dispatch") {
      add_kernel(record);
    } else if (table == "kernel_symbols") {
      const auto name = record.text("formatted_kernel_name");
      kernels_[record.number("kernel_id")] = builder_->name(name.empty() ? record.text("kernel_name") : name);
    } else if (table == "agents") {
      add_agent(record);
    } else if (table == "memory_copy") {
      add_copy(record);
    } else if (table == "buffer_records") {
      add_call_names(record.text("operations"));
    } else if (!record.text("value").empty()) {
      markers_[record.number("key")] = builder_->name(record.text("value"));
    } else if (!record.text("start_timestamp").empty()) {
      add_range(record, table == "hip_api");
    }
  }

 private:
  void add_agent(const RocprofRecord& record) {
    constexpr int gpu_type = 2;
    if (record.number("type") != gpu_type) return;
    const int id = device_of(record.reading("logical_node_type_id").or_else(record.reading("node_id")));
    gpus_[record.number("handle", "id")] = id;
    builder_->add(Device{.id = id,
                         .name = std::string{record.text("product_name")},
                         .sms = static_cast<int>(count_of(record.reading("cu_count")))});
  }

  void add_call_names(std::string_view list) {
    auto& names = call_names_.emplace_back();
    for (take_until(list, '"'); !list.empty(); take_until(list, '"'))
      names.push_back(builder_->name(take_until(list, '"')));
  }

  [[nodiscard]] int gpu_of(const RocprofRecord& record, std::string_view agent) const {
    const auto found = gpus_.find(record.number("handle", agent));
    return found == gpus_.end() ? -1 : found->second;
  }

  void add_kernel(const RocprofRecord& record) {
    double blocks = 1;  // A grid counts threads.
    for (const std::string_view axis : {"x", "y", "z"}) {
      blocks *= std::ceil(record.reading(axis, "grid_size").value_or(0) /
                          std::max(1.0, record.reading(axis, "workgroup_size").value_or(1)));
    }
    const NameId name = kernels_[record.number("kernel_id", "dispatch_info")];
    builder_->add(GpuWork{.time = record.time(),
                          .name = name != 0 ? name : builder_->name("unnamed kernel"),
                          .correlation = record.correlation(),
                          .stream = count_of(record.reading("handle", "queue_id")),
                          .blocks = count_of(blocks),
                          .device = gpu_of(record, "agent_id")});
  }

  void add_copy(const RocprofRecord& record) {
    const int from = gpu_of(record, "src_agent_id");
    const int to = gpu_of(record, "dst_agent_id");
    if (from < 0 && to < 0) return;
    Direction direction = from == to ? Direction::Within : Direction::Peer;
    if (from < 0) direction = Direction::ToDevice;
    if (to < 0) direction = Direction::ToHost;
    builder_->add(GpuWork{.time = record.time(),
                          .bytes = record.reading("bytes"),
                          .correlation = record.correlation(),
                          .device = from < 0 ? to : from,
                          .kind = WorkKind::Copy,
                          .direction = direction});
  }

  void add_range(const RocprofRecord& record, bool is_call) {
    CpuRange range{.time = record.time(), .thread = builder_->thread(record.number("thread_id"))};
    if (is_call) {
      const auto kind = static_cast<std::size_t>(record.number("kind"));
      const auto operation = static_cast<std::size_t>(record.number("operation"));
      if (kind < call_names_.size() && operation < call_names_[kind].size())
        range.name = call_names_[kind][operation];
      range.kind = RangeKind::Call;
      range.detail = record.correlation();
    } else {
      range.name = markers_[record.number("internal", "correlation_id")];
    }
    builder_->add(range);
  }

  TraceBuilder* builder_;
  std::unordered_map<std::int64_t, int> gpus_;
  std::unordered_map<std::int64_t, NameId> kernels_, markers_;
  std::vector<std::vector<NameId>> call_names_;  ///< By a record's kind and operation.
};

}  // namespace

bool is_rocprof_json(std::string_view start) {
  return trim(start).starts_with('{') && start.substr(0, 256).contains("\"rocprofiler-sdk-tool\"");
}

Result<> read_rocprof_json(LineReader& input, TraceBuilder& builder) {
  // Tables of counters and samples, which are not read, can be of any size.
  JsonStream json{input, builder, std::numeric_limits<std::uint64_t>::max()};
  RocprofReader reader{builder};
  RocprofRecord record;
  constexpr auto tables =
      std::to_array<std::string_view>({"agents", "buffer_records", "kernel_symbols", "kernel_dispatch",
                                       "memory_copy", "hip_api", "marker_api"});
  for (auto table = json.seek(tables); !table.empty(); table = json.seek(tables)) {
    // "buffer_records" is an array where it names the calls, and an object where it holds the other tables.
    if (json.peek() != '[') continue;
    json.read_objects([&](JsonObject& object) {
      const bool is_sound = record.read(object);
      if (is_sound) reader.add(table, record);
      return is_sound;
    });
  }
  if (auto finished = json.finish(); !finished) return finished;
  if (builder.trace.work.empty())
    return failure(
        "it has no kernel. Record with `rocprofv3 --kernel-trace --memory-copy-trace --hip-trace`");
  return {};
}

}  // namespace gpusol::profiling
