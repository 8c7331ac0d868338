#pragma once

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "cli/command.hpp"
#include "commands/common/time_bound.hpp"

// The values that options take. An error says what would be right.
namespace gpusol::cli {

/// A millisecond at least.
Result<Seconds> parse_span(std::string_view text);

Result<std::uint64_t> parse_count(std::string_view text);

Result<int> parse_gpu_count(std::string_view text);

/// A count of tokens, requests or GPUs, for arithmetic.
Result<double> parse_size(std::string_view text);

/// The entries between commas.
std::vector<std::string> list_in(std::string_view text);

/// A flag, which as a setting has a value.
Result<bool> parse_switch(std::string_view text);

Result<double> parse_positive(std::string_view text);

Result<std::string> parse_existing_path(std::string_view text);

/// The one line of a file, or else of a variable. Empty if neither is given.
Result<std::string> read_secret(const Arguments& arguments, std::string_view file_option,
                                const std::string& variable_name);

/// A parser for one of a few words.
template <class T>
auto one_of(std::vector<std::pair<std::string_view, T>> choices) {
  return [choices = std::move(choices)](std::string_view text) -> Result<T> {
    const auto found = std::ranges::find(choices, text, &std::pair<std::string_view, T>::first);
    if (found != choices.end()) return found->second;
    return failure("choose from {}", fmt::join(choices | std::views::keys, ", "));
  };
}

Result<> first_error(std::initializer_list<Result<>> results);

/// Sets `target` if the option was given.
Result<> read_option(const Arguments& arguments, std::string_view name, const auto& parse, auto& target) {
  if (!arguments.has(name)) return {};
  const std::string text = arguments.value_or(name, "");
  auto value = parse(text);
  if (!value) return failure("--{} {}: {}", name, text, value.error());
  target = std::move(*value);
  return {};
}

}  // namespace gpusol::cli
