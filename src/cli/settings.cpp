#include "cli/settings.hpp"

#include <fmt/ranges.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>

#include "cli/all_commands.hpp"
#include "os/fs/file.hpp"
#include "os/fs/input.hpp"
#include "os/machine.hpp"

namespace gpusol::cli {
namespace {

std::string variable_for(std::string_view option) {
  std::string name = "GPUSOL_";
  for (const char c : option) name += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return name;
}

// A setting may be for another command than the one that runs.
std::set<std::string, std::less<>> setting_names() {
  std::set<std::string, std::less<>> names;
  for (const Command& command : all_commands()) {
    for (const Option& option : options_of(command)) {
      if (option.is_setting) names.emplace(option.name);
    }
  }
  return names;
}

// Empty when there is none.
std::string settings_path(const Arguments& arguments) {
  if (auto named = arguments.value_or("config", variable("GPUSOL_CONFIG")); !named.empty()) return named;
  const std::string xdg = variable("XDG_CONFIG_HOME");
  std::string own = (xdg.empty() ? variable("HOME") + "/.config" : xdg) + "/gpusol/config.toml";
  const std::string system = "/etc/gpusol/config.toml";
  // sudo can keep HOME, and a setting can name a library to load.
  if (exists(own) && (::geteuid() != 0 || only_root_can_change(own))) return own;
  return exists(system) ? system : "";
}

// As it would stand on the command line. A list has commas, and a table is a list of KEY=VALUE.
std::string text_of(const toml::node& node) {  // NOLINT(misc-no-recursion): toml++ limits the depth.
  std::vector<std::string> parts;
  if (const auto* list = node.as_array()) {
    for (const auto& item : *list) parts.push_back(text_of(item));
    return fmt::to_string(fmt::join(parts, list->is_array_of_tables() ? ";" : ","));
  }
  if (const auto* entries = node.as_table()) {
    for (const auto& [key, item] : *entries) parts.push_back(fmt::format("{}={}", key.str(), text_of(item)));
    return fmt::to_string(fmt::join(parts, ","));
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return fmt::to_string(flag->get());
  return node.is_number() ? fmt::to_string(node.value_or(0.0)) : "";
}

Result<> add_file_settings(const std::string& path, const std::set<std::string, std::less<>>& names,
                           Arguments& arguments) {
  const auto bytes = read_file(path);
  if (!bytes)
    return failure("cannot read the settings in {}: {}. Check the path", path, describe_errno(bytes.error()));
  const auto text = Input::decode(*bytes);
  if (!text) return failure("cannot read the settings in {}: {}", path, text.error());
  toml::table table;
  try {
    table = toml::parse(*text);
  } catch (const toml::parse_error& error) {
    return failure("{}, line {}: {}. Write settings like interval = \"2s\"", path, error.source().begin.line,
                   error.description());
  }
  for (const auto& [key, node] : table) {
    std::string name{key.str()};
    std::ranges::replace(name, '_', '-');
    if (!names.contains(name)) {
      return failure("{}: there is no setting '{}'. Choose from {}", path, key.str(), fmt::join(names, ", "));
    }
    const std::string value = text_of(node);
    if (value.empty()) return failure("{}: give '{}' text or a number, as after --{}", path, key.str(), name);
    arguments.options.try_emplace(name, std::vector{value});
  }
  return {};
}

}  // namespace

Result<> add_settings(Arguments& arguments) {
  const auto names = setting_names();
  for (const std::string& name : names) {
    if (auto value = variable(variable_for(name)); !value.empty()) {
      arguments.options.try_emplace(name, std::vector{std::move(value)});
    }
  }
  const std::string path = settings_path(arguments);
  return path.empty() ? Result<>{} : add_file_settings(path, names, arguments);
}

}  // namespace gpusol::cli
