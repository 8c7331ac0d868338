#include "sources/profiles/nsight_exporter.hpp"

#include "base/strings.hpp"
#include "os/fs/temporary_folder.hpp"
#include "os/process/run_program.hpp"

namespace gpusol::profiling {
namespace {

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view{"/._-+"}.contains(c);
  };
  if (std::ranges::all_of(word, is_plain)) return std::string{word};
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string{R"('\'')"} : std::string{c};
  return quoted + '\'';
}

std::vector<std::string> export_command(const std::string& report, const std::string& output) {
  if (report.ends_with(".ncu-rep")) return {"ncu", "--import", report, "--csv", "--page", "details"};
  return {"nsys", "export", "--type", "sqlite", "--output", output, report};
}

}  // namespace

bool is_nsight_report(std::string_view path) {
  return path.ends_with(".nsys-rep") || path.ends_with(".qdrep") || path.ends_with(".ncu-rep");
}

Result<> with_export_of(const std::string& report, const std::function<Result<>(const std::string&)>& read) {
  const bool is_ncu = report.ends_with(".ncu-rep");
  const std::string path = report.starts_with('-') ? "./" + report : report;
  const std::string own_export = shell_word(path.substr(0, path.rfind('.')) + (is_ncu ? ".csv" : ".sqlite"));
  const std::string by_hand =
      is_ncu ? fmt::format("ncu --import {} --csv --page details > {}", shell_word(path), own_export)
             : fmt::format("nsys export --type sqlite --output {} {}", own_export, shell_word(path));

  const auto folder = TemporaryFolder::make();
  if (!folder) return failure("{}. Or run `{}`, and name that file", folder.error(), by_hand);
  const std::string output = folder->path() + (is_ncu ? "/export.csv" : "/export.sqlite");
  const auto command = export_command(path, output);
  const auto code = run_program(command, is_ncu ? output : "/dev/null");
  if (!code) {
    return failure(
        "only NVIDIA's {0} can open it, and that cannot be run here ({1}). Run `{2}` where {0} is installed, "
        "and "
        "then `gpusol profile {3}`",
        command.front(), describe_errno(code.error()), by_hand, own_export);
  }
  if (*code != 0) {
    return failure(
        "{0} could not export it (exit code {1}). Run `{2}` to see why: {0} must be as new as the report",
        command.front(), *code, by_hand);
  }
  return read(output);
}

}  // namespace gpusol::profiling
