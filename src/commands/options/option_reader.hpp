#pragma once

#include <initializer_list>
#include <optional>

#include "commands/common/command_result.hpp"
#include "commands/options/option.hpp"

namespace gpusol {

template <class T>
struct Choice {
  std::string_view name;
  T value;
};

/// Turns the text of options into values. It keeps the first mistake and reads on, so the order of the calls
/// decides which mistake the user is told.
class OptionReader {
 public:
  /// `arguments` must outlive it. `usage_code` is the exit code for a mistake.
  OptionReader(const Arguments& arguments, ExitCode usage_code)
      : arguments_{&arguments}, usage_code_{usage_code} {}

  [[nodiscard]] const std::vector<std::string>& sources() const { return arguments_->sources; }
  [[nodiscard]] const std::vector<std::string>& words() const { return arguments_->words; }

  /// Whether it was given, as a flag or by a setting.
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] bool is_on_command_line(std::string_view name) const;

  /// The last value that it was given.
  [[nodiscard]] std::string text(std::string_view name, std::string_view fallback = "") const;
  [[nodiscard]] std::span<const std::string> all(std::string_view name) const;

  /// The entries between commas, of all its values.
  [[nodiscard]] std::vector<std::string> entries(std::string_view name) const;

  /// Sets `target` if the option was given. `parse` takes its text and returns a Result.
  void read(std::string_view name, const auto& parse, auto& target) {
    if (!has(name)) return;
    auto value = parse(text(name));
    if (value) {
      target = std::move(*value);
    } else {
      reject_value(name, value.error());
    }
  }

  /// The position of the option's value in `names`, if it was given and is one of them.
  std::optional<std::size_t> choose(std::string_view name, std::span<const std::string_view> names);

  template <class T>
  void read_choice(std::string_view name, std::initializer_list<Choice<T>> choices, T& target) {
    std::vector<std::string_view> names;
    for (const Choice<T>& choice : choices) names.push_back(choice.name);
    if (const auto position = choose(name, names)) target = choices.begin()[*position].value;
  }

  /// A flag, which as a setting has a value. False if it was not given.
  bool read_switch(std::string_view name);

  /// The one line of a file, or else of a variable. Empty if neither is given.
  std::string read_secret(std::string_view file_option, const std::string& variable_name);

  /// Notes a mistake. The message names the option and what to do.
  void reject(std::string_view message);

  [[nodiscard]] bool has_failed() const { return !error_.empty(); }
  [[nodiscard]] std::unexpected<Failure> first_error() const;

 private:
  void reject_value(std::string_view name, std::string_view reason);

  const Arguments* arguments_;
  ExitCode usage_code_;
  std::string error_;
};

/// The entries between commas.
std::vector<std::string> list_in(std::string_view text);

/// The position of `text` in `names`. The error lists them.
Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> names);

}  // namespace gpusol
