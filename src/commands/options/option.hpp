#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Commands declare their options as data, which keeps the argument parser to one source file.
namespace gpusol {

struct Option {
  std::string_view name;   ///< Without "--".
  std::string_view value;  ///< What help calls its value. Empty for a flag.
  std::string_view help;
  bool repeats = false;
  bool is_setting = false;  ///< GPUSOL_NAME and the settings file can give it too.
};

constexpr Option setting(std::string_view name, std::string_view value, std::string_view help) {
  return {.name = name, .value = value, .help = help, .is_setting = true};
}

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
};

/// The command line and the settings, as text.
struct Arguments {
  std::vector<std::string> sources;
  std::vector<std::string> words;                                        ///< Operands of any other kind.
  std::map<std::string, std::vector<std::string>, std::less<>> options;  ///< Only those that were given.
  std::set<std::string, std::less<>> on_command_line;  ///< Those of them that did not come from a setting.

  [[nodiscard]] std::string value_or(std::string_view name, std::string_view fallback) const {
    const auto found = options.find(name);
    return found == options.end() || found->second.empty() ? std::string{fallback} : found->second.back();
  }
};

}  // namespace gpusol
