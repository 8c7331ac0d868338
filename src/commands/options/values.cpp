#include "commands/options/values.hpp"

#include <cmath>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "sources/time_bound.hpp"

namespace gpusol {

Result<Seconds> parse_span(std::string_view text) {
  const auto span = parse_duration(text);
  if (!span || *span < Seconds{0.001})
    return failure("give a span of time above zero, such as 200ms, 30s or 2h");
  return *span;
}

Result<std::uint64_t> parse_count(std::string_view text) {
  const auto count = to_integer<std::uint64_t>(text);
  if (!count || *count == 0) return failure("give a whole number above zero");
  return *count;
}

Result<int> parse_gpu_count(std::string_view text) {
  const auto count = to_integer(text);
  if (count < 1 || count > 1024) return failure("give a whole number from 1 to 1024");
  return count.value_or(1);
}

Result<int> parse_pid(std::string_view text) {
  const auto pid = parse_count(text);
  if (!pid) return error_of(pid);
  return static_cast<int>(std::min<std::uint64_t>(*pid, 1U << 30U));
}

Result<double> parse_size(std::string_view text) {
  const auto count = parse_count(text).value_or(0);
  if (count == 0 || count > 100'000'000) return failure("give a whole number from 1 to 100000000");
  return static_cast<double>(count);
}

Result<double> parse_positive(std::string_view text) {
  const double number = to_number(text).value_or(0);
  if (!std::isfinite(number) || number <= 0) return failure("give a number above zero");
  return number;
}

Result<double> parse_rate(std::string_view text) {
  const double number = take_number(text).value_or(0);
  for (const auto& [unit, factor] : std::initializer_list<Choice<double>>{
           {"MB/s", 1}, {"GB/s", 1e3}, {"Mb/s", 0.125}, {"Gb/s", 125}, {"Mbit/s", 0.125}, {"Gbit/s", 125}}) {
    if (trim(text) == unit && std::isfinite(number) && number > 0) return number * factor;
  }
  return failure("give a rate such as 500MB/s, 2GB/s or 100Gb/s");
}

Result<std::string> parse_existing_path(std::string_view text) {
  std::string path{text};
  if (!exists(path)) return failure("there is no such file or folder. Check the path");
  return path;
}

OutputFormat read_output_format(OptionReader& options) {
  if (options.has("csv") && options.has("json"))
    options.reject("--json and --csv exclude each other. Choose one");
  if (options.has("csv")) return OutputFormat::AsCsv;
  return options.has("json") ? OutputFormat::AsJson : OutputFormat::AsText;
}

}  // namespace gpusol
