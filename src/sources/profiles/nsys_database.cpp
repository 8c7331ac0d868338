// The SQLite export of Nsight Systems. It holds the job's environment, so only the tables named here are
// read.

#include <set>
#include <unordered_map>

#include "base/strings.hpp"
#include "os/fs/database.hpp"
#include "sources/profiles/readers.hpp"

namespace gpusol::profiling {
namespace {

// PyTorch's ranges are named "aten::mm, seq = 7, op_id = 9, sizes = [[8, 8], [8, 8]]".
std::string_view nvtx_member(std::string_view text, std::string_view key) {
  const auto at = text.find(key);
  return at == std::string_view::npos ? std::string_view{} : text.substr(at + key.size());
}

class NsysReader {
 public:
  NsysReader(Database database, TraceBuilder& builder) : database_{std::move(database)}, builder_{&builder} {}

  Result<> read() {
    select("StringIds", {"id", "value"},
           [&](const Row& row) { strings_[row.number(0)] = builder_->name(row.bytes(1)); });
    select("TARGET_INFO_GPU", {"id", "name", "computeMajor", "computeMinor", "smCount", "totalMemory"},
           [&](const Row& row) { add_device(row); });
    read_work();
    for (const std::string_view table : {"CUPTI_ACTIVITY_KIND_RUNTIME", "CUPTI_ACTIVITY_KIND_DRIVER"}) {
      select(table, {"start", "end", "globalTid", "correlationId", "nameId"}, [&](const Row& row) {
        builder_->add(CpuRange{.time = {row.number(0), row.number(1)},
                               .name = strings_[row.number(4)],
                               .detail = correlation_of(row.number(3)),
                               .thread = thread_of(row.number(2)),
                               .kind = RangeKind::Call});
      });
    }
    select("NVTX_EVENTS", {"start", "end", "globalTid", "textId", "text"},
           [&](const Row& row) { add_nvtx_range(row); });
    if (!error_.empty()) return failure("{}. Export it again with `nsys export --type sqlite`", error_);
    if (builder_->trace.work.empty()) {
      return failure(
          "it has no kernel or copy. Record with `nsys profile -t cuda,nvtx`, and add "
          "--trace-fork-before-exec=true if the job forks");
    }
    return {};
  }

 private:
  using Row = Database::Row;

  // Any table can be missing, and columns come and go. A missing column is null.
  void select(std::string_view table, std::initializer_list<std::string_view> columns,
              const std::function<void(const Row&)>& use) {
    std::set<std::string, std::less<>> present;
    auto done = database_.run(fmt::format("PRAGMA table_info({})", table), {},
                              [&](const Row& row) { present.emplace(row.bytes(1)); });
    if (done && !present.empty() && error_.empty()) {
      std::string list;
      for (const auto column : columns)
        list += present.contains(column) ? fmt::format(", \"{}\"", column) : ", NULL";
      done = database_.run(fmt::format("SELECT {} FROM {} LIMIT {}", list.substr(2), table, max_events + 1),
                           {}, [&](const Row& row) {
                             if (!builder_->is_full()) use(row);
                           });
    }
    if (!done && error_.empty()) error_ = done.error();
  }

  static Reading reading(const Row& row, int column) { return static_cast<double>(row.number(column)); }

  // Global ids have the thread in their lowest 24 bits, and the process above them.
  static std::uint32_t process_of(std::int64_t id) {
    return (static_cast<std::uint64_t>(id) >> 24U) & 0xffffffU;
  }

  std::uint16_t thread_of(std::int64_t id) { return builder_->thread(id, process_of(id)); }

  void add_device(const Row& row) {
    const auto small = [&](int column) { return static_cast<int>(count_of(reading(row, column))); };
    builder_->add(Device{.id = device_of(reading(row, 0)),
                         .name = std::string{row.bytes(1)},
                         .major = small(2),
                         .minor = small(3),
                         .sms = small(4),
                         .memory_bytes = *reading(row, 5)});
  }

  void select_work(std::string_view table, WorkKind kind, std::array<std::string_view, 4> more,
                   const std::function<void(const Row&, GpuWork&)>& complete) {
    select(table,
           {more[0], more[1], more[2], more[3], "start", "end", "deviceId", "streamId", "correlationId",
            "globalPid"},
           [&](const Row& row) {
             GpuWork work{.time = {row.number(4), row.number(5)},
                          .correlation = correlation_of(row.number(8)),
                          .process = process_of(row.number(9)),
                          .stream = count_of(reading(row, 7)),
                          .device = device_of(reading(row, 6)),
                          .kind = kind};
             if (complete) complete(row, work);
             builder_->add(work);
           });
  }

  void read_work() {
    select_work("CUPTI_ACTIVITY_KIND_KERNEL", WorkKind::Kernel, {"demangledName", "gridX", "gridY", "gridZ"},
                [&](const Row& row, GpuWork& work) {
                  work.name = strings_[row.number(0)];
                  work.blocks = count_of(*reading(row, 1) * *reading(row, 2) * *reading(row, 3));
                });
    select_work("CUPTI_ACTIVITY_KIND_MEMCPY", WorkKind::Copy, {"bytes", "copyKind", "srcKind", "dstKind"},
                [](const Row& row, GpuWork& work) {
                  work.bytes = reading(row, 0);
                  switch (row.number(1)) {
                    case 1: work.is_pageable = row.bytes(2) == "0"; [[fallthrough]];
                    case 11: work.direction = Direction::ToDevice; break;
                    case 2: work.is_pageable = row.bytes(3) == "0"; [[fallthrough]];
                    case 12: work.direction = Direction::ToHost; break;
                    case 8: work.direction = Direction::Within; break;
                    case 10: work.direction = Direction::Peer; break;
                    default: break;
                  }
                });
    select_work("CUPTI_ACTIVITY_KIND_MEMSET", WorkKind::Memset, {}, {});
    select_work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", WorkKind::Graph, {}, {});
  }

  void add_nvtx_range(const Row& row) {
    CpuRange range{.time = {row.number(0), row.number(1)}};
    // A mark or a name has no end.
    if (range.time.end == 0) return;
    const std::string_view text =
        row.bytes(4).empty() ? builder_->trace.names[strings_[row.number(3)]] : row.bytes(4);
    const auto name =
        text.substr(0, std::min({text.find(", seq = "), text.find(", op_id = "), text.find(", sizes = ")}));
    auto sequence = nvtx_member(text, ", seq = ");
    const auto sizes = nvtx_member(text, ", sizes = ");
    range.thread = thread_of(row.number(2));
    range.name = builder_->name(name);
    range.number = correlation_of(to_integer<std::int64_t>(take_until(sequence, ',')));
    range.is_backward = range.number != 0 && name.contains("Backward");
    if (name.starts_with("aten::") || name.starts_with("c10d::") || range.number != 0) {
      range.kind = RangeKind::Operator;
      range.detail =
          builder_->add(Details{.dims = builder_->name(sizes.substr(0, sizes.find(", input_op_ids")))});
    }
    builder_->add(range);
  }

  Database database_;
  TraceBuilder* builder_;
  std::unordered_map<std::int64_t, NameId> strings_;
  std::string error_;
};

}  // namespace

bool is_nsys_database(const std::string& path) {
  auto database = Database::open(path, false);
  return database &&
         database->number("SELECT count(*) FROM sqlite_master WHERE name = 'StringIds'").value_or(0) > 0;
}

Result<> read_nsys_database(const std::string& path, TraceBuilder& builder) {
  auto database = Database::open(path, false);
  if (!database) return failure("{}. Export it again with `nsys export --type sqlite`", database.error());
  return NsysReader{std::move(*database), builder}.read();
}

}  // namespace gpusol::profiling
