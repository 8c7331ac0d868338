#pragma once

#include "os/fs/line_reader.hpp"
#include "sources/profiles/trace_builder.hpp"

// A reader for each profiler's format. `start` is the text that a file starts with.
namespace gpusol::profiling {

bool is_pytorch_trace(std::string_view start);
Result<> read_pytorch_trace(LineReader& input, TraceBuilder& builder);

bool is_rocprof_json(std::string_view start);
Result<> read_rocprof_json(LineReader& input, TraceBuilder& builder);

bool is_rocprof_csv(std::string_view start);
Result<> read_rocprof_csv(LineReader& input, TraceBuilder& builder);

/// The files that rocprofv3 wrote beside this trace of kernels, which are read with it.
std::vector<std::string> rocprof_companions(const std::string& path);

bool is_nsys_database(const std::string& path);
Result<> read_nsys_database(const std::string& path, TraceBuilder& builder);

bool is_nsys_trace_csv(std::string_view start);
Result<> read_nsys_trace_csv(LineReader& input, TraceBuilder& builder);

/// The summaries of `nsys stats` and of `rocprofv3 --stats`.
bool is_summary_csv(std::string_view start);
Result<> read_summary_csv(LineReader& input, TraceBuilder& builder);

bool is_ncu_csv(std::string_view start);
Result<> read_ncu_csv(LineReader& input, TraceBuilder& builder);

}  // namespace gpusol::profiling
