#include "commands/options/option_reader.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_secret_size = 2000;

Result<std::string> read_secret_file(std::string_view path) {
  auto text = read_file(std::string{path}, 2 * max_secret_size);
  if (!text) return failure("{}. Check the path", describe_errno(text.error()));
  return std::move(*text);
}

}  // namespace

std::vector<std::string> list_in(std::string_view text) {
  std::vector<std::string> entries;
  for (const std::string_view entry : split(text, ',')) entries.emplace_back(trim(entry));
  return entries;
}

Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> names) {
  for (std::size_t position = 0; position < names.size(); ++position) {
    if (names[position] == text) return position;
  }
  return failure("choose from {}", fmt::join(names, ", "));
}

bool OptionReader::has(std::string_view name) const { return arguments_->options.contains(name); }

bool OptionReader::is_on_command_line(std::string_view name) const {
  return arguments_->on_command_line.contains(name);
}

std::string OptionReader::text(std::string_view name, std::string_view fallback) const {
  return arguments_->value_or(name, fallback);
}

std::span<const std::string> OptionReader::all(std::string_view name) const {
  if (!has(name)) return {};
  return arguments_->options.find(name)->second;
}

std::vector<std::string> OptionReader::entries(std::string_view name) const {
  std::vector<std::string> found;
  for (const std::string& list : all(name)) {
    for (std::string& entry : list_in(list)) found.push_back(std::move(entry));
  }
  return found;
}

std::optional<std::size_t> OptionReader::choose(std::string_view name,
                                                std::span<const std::string_view> names) {
  if (!has(name)) return std::nullopt;
  const auto position = parse_choice(text(name), names);
  if (position) return *position;
  reject_value(name, position.error());
  return std::nullopt;
}

bool OptionReader::read_switch(std::string_view name) {
  bool is_on = false;
  read_choice(name, {{"true", true}, {"false", false}, {"1", true}, {"0", false}}, is_on);
  return is_on;
}

std::string OptionReader::read_secret(std::string_view file_option, const std::string& variable_name) {
  std::string line = variable(variable_name);
  // The settings may name a file that only the agent can read.
  if (line.empty() || is_on_command_line(file_option)) read(file_option, read_secret_file, line);
  const auto secret = trim(line);
  if (secret.size() <= max_secret_size && is_plain_ascii(secret) && !(secret.empty() && has(file_option)))
    return std::string{secret};
  reject(fmt::format("--{} and {} must give one line of 1 to {} plain characters", file_option, variable_name,
                     max_secret_size));
  return {};
}

void OptionReader::reject(std::string_view message) {
  if (!has_failed()) error_ = message;
}

void OptionReader::reject_value(std::string_view name, std::string_view reason) {
  reject(fmt::format("--{} {}: {}", name, text(name), reason));
}

std::unexpected<Failure> OptionReader::first_error() const {
  return std::unexpected{Failure{usage_code_, error_}};
}

}  // namespace gpusol
