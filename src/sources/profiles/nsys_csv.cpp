// The reports of `nsys stats --format csv`.

#include "base/strings.hpp"
#include "sources/profiles/csv_table.hpp"
#include "sources/profiles/readers.hpp"

namespace gpusol::profiling {
namespace {

bool is_nsys_trace_header(const CsvHeader& header) {
  return header.has({"start"}) && header.has({"duration"}) && header.has({"strm"}) && header.has({"name"});
}

bool is_summary_header(const CsvHeader& header) {
  return header.has({"total time", "totaldurationns"}) &&
         header.has({"instances", "num calls", "count", "calls"}) &&
         header.has({"name", "operation", "range"});
}

// Without a column for the kind, only its name tells a row of rocprofv3's calls from one of its kernels.
Total::Of subject_of(const CsvTable& table, std::string_view name) {
  if (name.starts_with("[CUDA mem") || name.starts_with("MEMORY_COPY_")) return Total::Of::Copy;
  const bool names_call =
      table.header().has({"calls"}) && (name.starts_with("hsa_") || name.starts_with("__hip") ||
                                        (name.starts_with("hip") && std::ranges::all_of(name, is_letter)));
  return names_call || table.header().has({"num calls", "range"}) || table.text({"category"}).contains("API")
             ? Total::Of::Call
             : Total::Of::Kernel;
}

}  // namespace

bool is_nsys_trace_csv(std::string_view start) { return CsvHeader::is_in(start, is_nsys_trace_header); }

Result<> read_nsys_trace_csv(LineReader& input, TraceBuilder& builder) {
  CsvTable table{input, builder, is_nsys_trace_header};
  while (table.next()) {
    const auto start = table.nanos({"start"});
    const auto length = table.nanos({"duration"});
    const auto name = table.text({"name"});
    // As in "Tesla T4 (0)".
    const auto device = table.text({"device"});
    const auto bracket = device.rfind('(');
    auto id = device.substr(bracket + 1);
    if (!start || !length || name.empty()) {
      table.reject_row();
      continue;
    }
    GpuWork work{.time = {*start, *start + *length},
                 .name = builder.name(name),
                 .stream = count_of(table.number({"strm"})),
                 .blocks = count_of(table.number({"grdx"}).value_or(0) * table.number({"grdy"}).value_or(0) *
                                    table.number({"grdz"}).value_or(0)),
                 .device = device_of(take_number(id).value_or(0))};
    if (name.starts_with("[CUDA memset")) work.kind = WorkKind::Memset;
    if (name.starts_with("[CUDA") && name.contains("memcpy")) {
      const Reading unit = unit_factor(table.header().unit(table.header().column({"bytes"})));
      work.kind = WorkKind::Copy;
      work.bytes = table.number({"bytes"}).times(unit.value_or(1));
      work.direction = direction_in(name);
      work.is_pageable = table.text({"srcmemkd"}) == "Pageable" || table.text({"dstmemkd"}) == "Pageable";
    }
    builder.add(Device{.id = work.device, .name = std::string{trim(device.substr(0, bracket))}});
    builder.add(work);
  }
  return table.finish();
}

bool is_summary_csv(std::string_view start) { return CsvHeader::is_in(start, is_summary_header); }

Result<> read_summary_csv(LineReader& input, TraceBuilder& builder) {
  CsvTable table{input, builder, is_summary_header};
  while (table.next()) {
    const auto time = table.nanos({"total time", "totaldurationns"});
    const Reading calls = table.number({"instances", "num calls", "count", "calls"});
    const auto name = table.text({"name", "operation", "range"});
    if (!time || !calls || name.empty()) {
      table.reject_row();
      continue;
    }
    builder.trace.totals.push_back({.of = subject_of(table, name),
                                    .direction = direction_in(name),
                                    .name = builder.name(name),
                                    .calls = static_cast<double>(count_of(calls)),
                                    .ns = static_cast<double>(*time)});
  }
  return table.finish();
}

}  // namespace gpusol::profiling
