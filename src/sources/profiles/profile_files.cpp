#include "sources/profiles/profile_files.hpp"

#include <set>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/fs/database.hpp"
#include "os/fs/file.hpp"
#include "sources/profiles/nsight_exporter.hpp"
#include "sources/profiles/readers.hpp"

namespace gpusol::profiling {
namespace {

struct ProfileFormat {
  std::string_view name;
  bool (*matches)(std::string_view start) = nullptr;
  Result<> (*read)(LineReader& input, TraceBuilder& builder) = nullptr;
  bool is_table = false;
};

// Those that say more come first. A folder is read for the first of them that it has.
constexpr auto profile_formats = std::to_array<ProfileFormat>({
    {"pytorch", is_pytorch_trace, read_pytorch_trace},
    {"nsight-systems"},
    {"nsight-report"},
    {"rocprof", is_rocprof_json, read_rocprof_json},
    {"rocprof", is_rocprof_csv, read_rocprof_csv, true},
    {"nsight-systems", is_nsys_trace_csv, read_nsys_trace_csv, true},
    {"nsight-compute", is_ncu_csv, read_ncu_csv, true},
    {"summary", is_summary_csv, read_summary_csv, true},
});
constexpr const ProfileFormat* database_format = &profile_formats[1];
constexpr const ProfileFormat* report_format = &profile_formats[2];

// A job's own output can come before a table.
constexpr std::size_t max_text_before_profile = 1U << 20U;

const ProfileFormat* format_of(const std::string& path, LineReader& lines) {
  if (is_nsight_report(path)) return report_format;
  if (lines.peek(database_mark.size()).starts_with(database_mark))
    return is_nsys_database(path) ? database_format : nullptr;
  for (const std::size_t size : {std::size_t{4096}, max_text_before_profile}) {
    const auto start = lines.peek(size).substr(0, size);
    // Every log that `report` reads is tried too, so a long text is searched for a header only if it has its
    // words.
    const bool may_be_table =
        size < max_text_before_profile || std::ranges::any_of(
                                              std::array{"Kernel Name", "Total Time", "Strm", "Kernel_Name"},
                                              [&](std::string_view word) { return start.contains(word); });
    for (const ProfileFormat& format : profile_formats) {
      if (format.matches == nullptr || (format.is_table && !may_be_table)) continue;
      if (format.matches(start)) return &format;
    }
  }
  return nullptr;
}

const ProfileFormat* format_of(const std::string& path) {
  if (!is_regular_file(path)) return nullptr;
  auto input = Input::open(path);
  if (!input) return nullptr;
  LineReader lines{std::move(*input)};
  return format_of(path, lines);
}

std::string explain_unknown_profile(const std::string& path, LineReader& lines) {
  const auto start = lines.peek(1);
  if (!lines.error().empty()) return lines.error();
  if (trim(start).empty()) return "it is empty. Check that the profiler has stopped and saved it";
  if (start.starts_with(database_mark)) {
    return "it is a database, but not a whole, uncompressed export of Nsight Systems. Make one with `nsys "
           "export "
           "--type sqlite`, or have rocprofv3 write JSON with `--output-format json`";
  }
  if (path.ends_with(".xplane.pb"))
    return "it is from JAX or TensorFlow, whose XPlane format gpusol does not read. Record the job with nsys "
           "or rocprofv3";
  return "it is not from PyTorch's profiler, Nsight Systems, Nsight Compute or rocprofv3. For a log of "
         "nvidia-smi or "
         "a recording, use `gpusol report`";
}

// rocprofv3 and TensorBoard put their files one folder down.
std::vector<std::string> files_under(std::string folder) {
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  std::vector<std::string> files;
  for (const std::string& name : list_directory(folder)) {
    if (name.starts_with('.')) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    if (is_regular_file(path)) files.push_back(path);
    for (const std::string& inner : list_directory(path)) {
      if (auto file = fmt::format("{}/{}", path, inner); !inner.starts_with('.') && is_regular_file(file))
        files.push_back(std::move(file));
    }
    if (files.size() > max_profile_files) break;
  }
  std::ranges::sort(files);
  return files;
}

bool is_folder(const std::string& path) { return exists(path + "/."); }

Result<> add_folder(const std::string& folder, ProfileFiles& found) {
  const auto files = files_under(folder);
  if (files.size() > max_profile_files)
    return failure("{} has more than {} files. Name the ranks that you want", folder, max_profile_files);
  std::map<const ProfileFormat*, std::vector<std::string>> by_format;
  for (const std::string& file : files) {
    if (const ProfileFormat* format = format_of(file)) by_format[format].push_back(file);
  }
  if (by_format.empty())
    return failure("{} has no profiler's file. Name the folder that the traces are in", folder);
  const auto& chosen = by_format.begin()->second;
  found.paths.append_range(chosen);
  std::set<std::string> unread{files.begin(), files.end()};
  for (const std::string& file : chosen) {
    unread.erase(file);
    for (const std::string& companion : rocprof_companions(file)) unread.erase(companion);
  }
  if (!unread.empty()) {
    found.left_out.push_back({"other-file", folder,
                              fmt::format("a file of another kind, such as {}", base_name(*unread.begin())),
                              unread.size()});
  }
  return {};
}

Result<> read_any_format(const std::string& path, TraceBuilder& builder) {
  auto input = Input::open(path);
  if (!input) return error_of(input);
  if (input->state().size > max_profile_bytes)
    return failure("it is larger than {} GiB. Record fewer steps", max_profile_bytes >> 30U);
  LineReader lines{std::move(*input)};
  const ProfileFormat* format = format_of(path, lines);
  if (format == nullptr) return std::unexpected{explain_unknown_profile(path, lines)};
  builder.trace.format = format->name;
  return format == database_format ? read_nsys_database(path, builder) : format->read(lines, builder);
}

}  // namespace

bool is_profile(const std::string& path) {
  const auto files = is_folder(path) ? files_under(path) : std::vector{path};
  return std::ranges::any_of(files, [](const std::string& file) { return format_of(file) != nullptr; });
}

Result<ProfileFiles> find_profile_files(std::span<const std::string> paths) {
  ProfileFiles found;
  for (const std::string& path : paths) {
    if (!is_folder(path)) {
      found.paths.push_back(path);
    } else if (const auto added = add_folder(path, found); !added) {
      return error_of(added);
    }
    if (found.paths.size() > max_profile_files)
      return failure("there are more than {} profiles. Name the ranks that you want", max_profile_files);
  }
  std::set<std::string> taken;
  for (const std::string& path : found.paths) {
    for (const std::string& companion : rocprof_companions(path)) taken.insert(real_path(companion));
  }
  std::erase_if(found.paths, [&](const std::string& path) {
    const std::string real = real_path(path);
    return !taken.insert(real.empty() ? path : real).second;
  });
  for (const std::string& path : found.paths) {
    if (const auto input = is_regular_file(path) ? Input::open(path) : failure("no size")) {
      const std::uint64_t expansion = path.ends_with(".gz") || path.ends_with(".zst") ? 20 : 1;
      found.largest_text_bytes = std::max(found.largest_text_bytes, input->state().size * expansion);
    }
  }
  return found;
}

Result<Trace> read_trace(const std::string& path) {
  TraceBuilder builder;
  builder.trace.file = path;
  const auto read_file_at = [&](const std::string& file) { return read_any_format(file, builder); };
  Result<> read;
  if (!is_nsight_report(path)) {
    read = read_file_at(path);
  } else if (exists(path)) {
    read = with_export_of(path, read_file_at);
  } else {
    read = failure("no such file or directory. Check the path");
  }
  auto trace = read.and_then([&] { return std::move(builder).finish(); });
  if (trace && trace->work.empty() && trace->ranges.empty() && trace->totals.empty() &&
      trace->measured.empty())
    trace = failure("its table has no row that can be read. Check that the profiler saw a kernel");
  if (!trace) return failure("cannot read {}: {}", path == "-" ? "standard input" : path, trace.error());
  return trace;
}

}  // namespace gpusol::profiling
