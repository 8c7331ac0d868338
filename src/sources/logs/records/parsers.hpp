#pragma once

#include "sources/logs/records/record_reader.hpp"

// A parser counts the lines that it leaves out in `issues`, which must outlive it.
namespace gpusol {

inline constexpr std::size_t largest_json_object = 32U << 20U;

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

/// Text with labels, such as "GPU 0: util=45%, memory used: 1000 MiB". A sample ends where a label repeats.
std::unique_ptr<RecordParser> labelled_text_parser(ReadIssues& issues);
bool has_gpu_label(std::string_view line, LineSpan below);

/// A table with a row for each figure, whose name is in a column such as `metric`, beside `value`. A sample
/// ends where a name repeats. Tables of DCGM's fields are not of this kind.
std::unique_ptr<RecordParser> long_table_parser(ReadIssues& issues);
bool is_long_table_header(std::string_view line, LineSpan below);

/// MSI Afterburner's hardware monitoring log.
std::unique_ptr<RecordParser> afterburner_parser(ReadIssues& issues);
bool is_afterburner_title(std::string_view line);

}  // namespace gpusol
