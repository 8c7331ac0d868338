// The CSV files that rocprofv3 writes, one for each kind of record.

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "sources/profiles/csv_table.hpp"
#include "sources/profiles/readers.hpp"

namespace gpusol::profiling {
namespace {

bool is_dispatch_header(const CsvHeader& header) {
  return header.has({"kernel_name"}) && header.has({"start_timestamp"}) && !header.has({"counter_name"});
}

bool is_rocprof_header(const CsvHeader& header) { return header.has({"start_timestamp", "product_name"}); }

// "2", or "Agent 2" in later releases.
int agent_in(std::string_view cell) {
  take_while(cell, [](char c) { return !is_digit(c); });
  return device_of(take_number(cell).value_or(-1));
}

std::uint32_t dispatch_blocks(const CsvTable& table) {
  double blocks = 1;  // A grid counts threads.
  for (const auto& [grid, group] : {std::pair{"grid_size_x", "workgroup_size_x"},
                                    {"grid_size_y", "workgroup_size_y"},
                                    {"grid_size_z", "workgroup_size_z"}})
    blocks *= std::ceil(table.number({grid}).value_or(0) / std::max(1.0, table.number({group}).value_or(1)));
  return count_of(blocks);
}

void add_rocprof_row(CsvTable& table, TraceBuilder& builder) {
  const auto start = table.nanos({"start_timestamp"});
  const auto end = table.nanos({"end_timestamp"});
  const auto name = table.text({"kernel_name", "direction", "function"});
  if (!start || !end || name.empty()) {
    table.reject_row();
    return;
  }
  const auto correlation = correlation_of(table.nanos({"correlation_id"}));
  if (table.header().has({"function"})) {
    const bool is_call = !table.text({"domain"}).starts_with("MARKER");
    builder.add(CpuRange{.time = {*start, *end},
                         .name = builder.name(name),
                         .detail = is_call ? correlation : 0,
                         .thread = builder.thread(count_of(table.number({"thread_id"}))),
                         .kind = is_call ? RangeKind::Call : RangeKind::Annotation});
    return;
  }
  const bool is_copy = table.header().has({"direction"});
  const Direction direction = is_copy ? direction_in(name) : Direction::Unknown;
  builder.add(GpuWork{
      .time = {*start, *end},
      .name = builder.name(name),
      .correlation = correlation,
      .stream = count_of(table.number({"queue_id"})),
      .blocks = dispatch_blocks(table),
      .device = agent_in(table.text(
          {"agent_id", direction == Direction::ToDevice ? "destination_agent_id" : "source_agent_id"})),
      .kind = is_copy ? WorkKind::Copy : WorkKind::Kernel,
      .direction = direction});
}

Result<> read_rocprof_table(LineReader& input, TraceBuilder& builder) {
  CsvTable table{input, builder, is_rocprof_header};
  while (table.next()) {
    if (!table.header().has({"product_name"})) {
      add_rocprof_row(table, builder);
    } else if (table.text({"agent_type"}) == "GPU") {
      builder.add(Device{.id = agent_in(table.text({"logical_node_id", "node_id"})),
                         .name = std::string{table.text({"product_name"})},
                         .sms = static_cast<int>(count_of(table.number({"cu_count"})))});
    }
  }
  return table.finish();
}

}  // namespace

bool is_rocprof_csv(std::string_view start) { return CsvHeader::is_in(start, is_dispatch_header); }

std::vector<std::string> rocprof_companions(const std::string& path) {
  constexpr std::string_view kernels = "kernel_trace.csv";
  std::vector<std::string> found;
  if (!path.ends_with(kernels)) return found;
  for (const char* name :
       {"agent_info.csv", "memory_copy_trace.csv", "hip_api_trace.csv", "marker_api_trace.csv"}) {
    if (auto other = path.substr(0, path.size() - kernels.size()) + name; is_regular_file(other))
      found.push_back(std::move(other));
  }
  return found;
}

Result<> read_rocprof_csv(LineReader& input, TraceBuilder& builder) {
  if (auto read = read_rocprof_table(input, builder); !read) return read;
  for (const std::string& path : rocprof_companions(builder.trace.file)) {
    const auto read = Input::open(path).and_then([&](Input other) {
      LineReader lines{std::move(other)};
      return read_rocprof_table(lines, builder);
    });
    if (!read) return failure("{} belongs to it, and {}", path, read.error());
  }
  return {};
}

}  // namespace gpusol::profiling
