#pragma once

#include "sources/logs/records/record_reader.hpp"

// A parser counts the lines that it leaves out in `issues`, which must outlive it.
namespace gpusol {

inline constexpr std::size_t largest_json_object = 32U << 20U;
/// A longer list of numbers holds samples or cores, and not a value for each GPU.
inline constexpr std::size_t max_values_in_list = 16;

/// JSON lines, documents that follow each other, or one array of samples. An array of objects gives a record
/// for each, with the fields around the array. A nested field is named by its path, as in
/// "usage/gfx_activity".
std::unique_ptr<RecordParser> json_parser(ReadIssues& issues);
bool starts_json_record(std::string_view line);

/// `nvidia-smi -q -x` and `nvidia-smi -q`. The records have the field names of `nvidia-smi --query-gpu`.
std::unique_ptr<RecordParser> smi_xml_parser(ReadIssues& issues);
std::unique_ptr<RecordParser> smi_query_parser(ReadIssues& issues);

/// Tools that print a line of a fixed form for each GPU: gpustat, tegrastats and rocm-smi.
std::unique_ptr<RecordParser> tool_line_parser(ReadIssues& issues);
bool is_tool_line(std::string_view line);
/// The same parser reads the rows that `grep` has kept of nvidia-smi's table.
bool is_row_of_smi_table(std::string_view line);

/// Text with labels, such as "GPU 0: util=45%, memory used: 1000 MiB". A sample ends where a label repeats.
std::unique_ptr<RecordParser> labelled_text_parser(ReadIssues& issues);
bool has_gpu_label(std::string_view line, LineSpan below);

/// A table with a row for each figure, whose name is in a column such as `metric`, beside `value`. A sample
/// ends where a name repeats. Tables of DCGM's fields are not of this kind.
std::unique_ptr<RecordParser> long_table_parser(ReadIssues& issues);
bool is_long_table_header(std::string_view line, LineSpan below);

/// A table whose cells hold a list with a value for each GPU, such as "[90, 10]".
std::unique_ptr<RecordParser> list_table_parser(ReadIssues& issues);
bool is_list_table_header(std::string_view line, LineSpan below);

/// InfluxDB's line protocol, as Telegraf writes it.
std::unique_ptr<RecordParser> influx_parser(ReadIssues& issues);
bool is_influx_line(std::string_view line);

/// Windows performance counters, as typeperf, relog and Performance Monitor save them.
std::unique_ptr<RecordParser> typeperf_parser(ReadIssues& issues);
bool is_typeperf_header(std::string_view line);

/// MSI Afterburner's hardware monitoring log.
std::unique_ptr<RecordParser> afterburner_parser(ReadIssues& issues);
bool is_afterburner_title(std::string_view line);

}  // namespace gpusol
