#include "cli/values.hpp"

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol::cli {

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

Result<double> parse_size(std::string_view text) {
  const auto count = parse_count(text).value_or(0);
  if (count == 0 || count > 100'000'000) return failure("give a whole number from 1 to 100000000");
  return static_cast<double>(count);
}

std::vector<std::string> list_in(std::string_view text) {
  return split(text, ',') | std::views::transform(trim) | std::ranges::to<std::vector<std::string>>();
}

Result<bool> parse_switch(std::string_view text) {
  return one_of<bool>({{"true", true}, {"false", false}, {"1", true}, {"0", false}})(text);
}

Result<double> parse_positive(std::string_view text) {
  const double number = to_number(text).value_or(0);
  if (!std::isfinite(number) || number <= 0) return failure("give a number above zero");
  return number;
}

Result<std::string> parse_existing_path(std::string_view text) {
  std::string path{text};
  if (!exists(path)) return failure("there is no such file or folder. Check the path");
  return path;
}

Result<> first_error(std::initializer_list<Result<>> results) {
  const auto* failed = std::ranges::find(results, false, &Result<>::has_value);
  return failed == results.end() ? Result<>{} : *failed;
}

Result<std::string> read_secret(const Arguments& arguments, std::string_view file_option,
                                const std::string& variable_name) {
  constexpr std::size_t longest = 2000;
  std::string text = variable(variable_name);
  const auto read = [](std::string_view path) {
    return read_file(std::string{path}, 2 * longest).transform_error([](int error) {
      return describe_errno(error) + ". Check the path";
    });
  };
  // The settings may name a file that only the agent can read.
  if (text.empty() || arguments.flagged.contains(std::string{file_option})) {
    if (const auto found = read_option(arguments, file_option, read, text); !found) return error_of(found);
  }
  const auto secret = trim(text);
  if (secret.size() <= longest && is_plain_ascii(secret) && !(secret.empty() && arguments.has(file_option)))
    return std::string{secret};
  return failure("--{} and {} must give one line of 1 to {} plain characters", file_option, variable_name,
                 longest);
}

Result<int> parse_gpu_count(std::string_view text) {
  const auto count = to_integer(text);
  if (count < 1 || count > 1024) return failure("give a whole number from 1 to 1024");
  return count.value_or(1);
}

}  // namespace gpusol::cli
