#include "commands/options/output_files.hpp"

#include <array>

#include "os/fs/database.hpp"
#include "os/fs/file.hpp"

namespace gpusol {
namespace {

constexpr auto output_options =
    std::to_array<std::string_view>({"record", "output", "report", "html", "history", "log"});

// How recordings and reports, pages, gpusol's CSV, a history, and zstd and gzip begin.
constexpr auto data_file_starts = std::to_array<std::string_view>(
    {R"({"type":")", "<!doctype", "time,node,gpu,", database_mark, "\x28\xb5\x2f\xfd", "\x1f\x8b"});

// A terminal, a pipe and /dev/null can take several outputs.
bool would_overwrite(const std::string& path, const std::string& other) {
  if (exists(path)) return is_regular_file(path) && is_same_file(path, other);
  return written_path(path) == written_path(other);
}

bool holds_data(const std::string& path) {
  const std::string start = is_regular_file(path) ? read_file(path, 64).value_or("") : "";
  return std::ranges::any_of(data_file_starts,
                             [&](std::string_view mark) { return start.starts_with(mark); });
}

}  // namespace

void check_output_files(OptionReader& options) {
  std::vector<std::string_view> earlier;
  for (const std::string_view name : output_options) {
    const std::string path = options.text(name);
    if (path.empty()) continue;
    for (const std::string_view other : earlier) {
      if (would_overwrite(path, options.text(other)))
        options.reject(
            fmt::format("--{} and --{} both name {}. Give each a file of its own", other, name, path));
    }
    earlier.push_back(name);
  }
  const std::string log = options.text("log");
  if (log.empty()) return;
  const auto is_log = [&](const std::string& source) { return would_overwrite(log, source); };
  if (holds_data(log) || std::ranges::any_of(options.sources(), is_log)) {
    options.reject(
        fmt::format("--log {}: it holds data, which gpusol's messages would ruin. It is left as it is. "
                    "Choose another file",
                    log));
  }
}

}  // namespace gpusol
