#include "sources/logs/columns/layout.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>
#include <set>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "sources/logs/columns/column_names.hpp"
#include "sources/logs/columns/named_column.hpp"

namespace gpusol {
namespace {

void apply_mappings(std::span<NamedColumn> columns, Layout& layout, const LogOptions& options) {
  std::map<std::size_t, int> uses_of_field;
  for (const auto& mapping : options.mappings) {
    const auto positions = positions_of(mapping, layout.headers);
    layout.mappings_found += positions.empty() ? 0 : 1;
    for (const auto position : positions) {
      NamedColumn& named = columns[position];
      named.column = mapping.column;
      named.is_settled = true;
      if (!named.column.unit_stated)
        named.column.scale =
            scale_for_unit(named.column, column_name(named.header).unit).value_or(named.column.scale);
      if (named.column.role == Role::Figure) ++uses_of_field[gpu_metric_index(named.column.field)];
    }
  }
  std::set<Role> mapped_roles;
  for (NamedColumn& named : columns) {
    if (!named.column.is_mapped) continue;
    mapped_roles.insert(named.column.role);
    // Two columns for one figure are two GPUs.
    const bool has_twin =
        named.column.role == Role::Figure && uses_of_field[gpu_metric_index(named.column.field)] > 1;
    if (has_twin && !named.gpu) named.gpu.emplace().gpu.label = named.header;
  }
  for (NamedColumn& named : columns) {
    if (!named.column.is_mapped && named.column.is_identity() && mapped_roles.contains(named.column.role))
      named.column = {};
  }
}

// HWiNFO gives each GPU's sensors the same names, one GPU after the other.
void number_repeated_names(std::span<NamedColumn> columns) {
  const auto is_of_a_gpu = [](const NamedColumn& named) { return named.words.has(tag::gpu) && !named.gpu; };
  std::set<std::string_view> seen;
  std::vector<int> numbers;
  int number = 0;
  for (const NamedColumn& named : columns) {
    if (is_of_a_gpu(named) && named.column.guessed && !seen.insert(named.header).second) {
      ++number;
      seen = {named.header};
    }
    numbers.push_back(number);
  }
  for (auto [named, own] : std::views::zip(columns, numbers)) {
    if (number > 0 && is_of_a_gpu(named) && named.column.guessed) named.gpu.emplace().gpu.index = own;
  }
}

void assign_gpus(std::span<NamedColumn> columns, Layout& layout) {
  const bool rows_name_gpu = std::ranges::any_of(columns, [](const NamedColumn& named) {
    return !named.gpu && (named.column.role == Role::AnyId || named.column.role == Role::Uuid);
  });
  if (!rows_name_gpu) number_repeated_names(columns);
  std::map<std::string, int> places;
  const auto key_of = [](const Row& row) {
    return fmt::format("{} {} {} {} {} {}", row.gpu.node, row.gpu.uuid, row.gpu.index.value_or(-1),
                       row.gpu.label, row.instance_id.value_or(-1), row.pod);
  };
  for (const NamedColumn& named : columns) {
    if (!named.gpu || !named.column.holds_readings() || rows_name_gpu) continue;
    if (places.try_emplace(key_of(*named.gpu), static_cast<int>(layout.gpus.size())).second)
      layout.gpus.push_back(*named.gpu);
  }
  for (NamedColumn& named : columns) {
    Column& column = named.column;
    if (!column.holds_readings() && !column.is_identity()) continue;
    if (const auto place = named.gpu ? places.find(key_of(*named.gpu)) : places.end();
        place != places.end()) {
      column.gpu = place->second;
    } else if (column.holds_readings() && layout.gpus.size() == 1) {
      column.gpu = 0;
    } else if ((named.gpu && !named.column.is_mapped) || (column.holds_readings() && !layout.gpus.empty())) {
      column = {};  // A figure for all the GPUs together is no GPU's.
    }
  }
}

// A tool's own columns stand in for each other where one is N/A. Any other figure has one column.
void keep_best_columns(std::span<NamedColumn> columns) {
  const auto weakness = [](const NamedColumn& named) {
    if (named.column.is_mapped) return -2;
    return named.column.guessed ? named.words.weakness : -1;
  };
  // A name that only a few records have, such as one on a line of settings, does not stand for the log.
  const auto is_better = [&](const NamedColumn& named, const NamedColumn& rival) {
    const auto [few, many] = std::minmax(named.sample->numbers, rival.sample->numbers);
    const bool goes_by_count = named.column.guessed && rival.column.guessed && few * 4 <= many && few < many;
    return goes_by_count ? named.sample->numbers == many : weakness(named) < weakness(rival);
  };
  std::map<std::pair<int, std::size_t>, const NamedColumn*> best;
  const auto key_of = [](const NamedColumn& named) {
    return std::pair{named.column.gpu, gpu_metric_index(named.column.field)};
  };
  for (const NamedColumn& named : columns) {
    if (named.column.role != Role::Figure) continue;
    const NamedColumn*& rival = best[key_of(named)];
    if (rival == nullptr || is_better(named, *rival)) rival = &named;
  }
  for (NamedColumn& named : columns) {
    if (named.column.role == Role::Figure) {
      const NamedColumn* winner = best[key_of(named)];
      if (winner != &named && (weakness(named) != -1 || weakness(*winner) != -1)) named.column = {};
    }
    const auto is_read = [&](const auto& entry) {
      return named.likely_field.starts_with(gpu_metrics.at(entry.first.second).key);
    };
    if (!named.likely_field.empty() && std::ranges::any_of(best, is_read)) named.likely_field.clear();
  }
}

std::string listed(const std::vector<std::string>& items, std::string_view separator, std::size_t limit) {
  const std::string first = fmt::to_string(fmt::join(items | std::views::take(limit), separator));
  return items.size() <= limit ? first : fmt::format("{} and {} more", first, items.size() - limit);
}

std::string map_option(const NamedColumn& named) {
  std::string text = fmt::format("{}={}", printable(named.header), named.likely_field);
  std::ranges::replace(text, '\'', '*');
  return fmt::format("--map '{}'", text);
}

bool has_unknown_unit(const NamedColumn& named) {
  const Column& column = named.column;
  const auto unit = column_name(named.header).unit;
  return column.role == Role::Figure && (column.unit == Unit::Bytes || column.unit == Unit::BytesPerSecond) &&
         !column.unit_stated && !column.guessed && !unit.empty() && !scale_for_unit(column, unit);
}

void describe_columns(std::span<NamedColumn> columns, Layout& layout) {
  std::vector<std::string> taken;
  std::vector<std::string> maps;
  std::vector<std::string> unread;
  for (NamedColumn& named : columns) {
    const Column& column = named.column;
    const std::string header = shortened(printable(named.header), 60);
    if (has_unknown_unit(named)) {
      layout.notes.emplace_back("unread-unit",
                                fmt::format("The column '{}' was not read, since its unit is not known. "
                                            "Give that with --map COLUMN=FIELD:UNIT.",
                                            header));
      named.column = {};
    } else if (column.role == Role::Figure && !named.unit.empty()) {
      taken.push_back(fmt::format("'{}' as {} ({})", header,
                                  gpu_metrics.at(gpu_metric_index(column.field)).key, named.unit));
    } else if (column.role == Role::Timestamp && column.guessed) {
      taken.push_back(fmt::format("'{}' as the time", header));
    } else if (column.role == Role::Ignored && !named.likely_field.empty()) {
      maps.push_back(map_option(named));
    } else if (column.role == Role::Ignored && !named.column.is_mapped && !header.empty() && header != "-") {
      unread.push_back(header);
    }
  }
  if (!taken.empty()) {
    layout.notes.emplace_back(
        "guessed-columns", fmt::format("Columns were read by their names and values: {}. --map changes that.",
                                       listed(taken, ", ", 24)));
  }
  layout.unclear_maps = listed(maps, " ", 8);
  if (!maps.empty()) {
    layout.notes.emplace_back("unclear-columns",
                              fmt::format("Some columns were left out, since their meaning or unit is "
                                          "unclear. If this is right, it reads them: {}",
                                          layout.unclear_maps));
  }
  if (!unread.empty()) {
    layout.notes.emplace_back(
        "unread-columns",
        fmt::format("Columns that were not read: {}. --map can name them.", listed(unread, ", ", 30)));
  }
}

bool fits_pattern(std::string_view text, std::string_view pattern) {
  const auto parts = split(pattern, '*');
  for (const auto& part : parts) {
    const auto at = &part == &parts.back() && !pattern.ends_with('*') ? text.rfind(part) : text.find(part);
    if (at == std::string_view::npos || (at > 0 && &part == parts.data() && !pattern.starts_with('*')))
      return false;
    text.remove_prefix(at + part.size());
  }
  return text.empty() || pattern.ends_with('*');
}

}  // namespace

bool Layout::has(Role role) const { return std::ranges::contains(columns, role, &Column::role); }

bool Layout::has_readings() const { return std::ranges::any_of(columns, &Column::holds_readings); }

bool Layout::names_gpu() const {
  return !gpus.empty() || has(Role::AnyId) || has(Role::Uuid) || has(Role::PciAddress) || has(Role::Entity);
}

bool Layout::is_of_processes() const { return std::ranges::any_of(columns, &Column::per_process); }

std::string Layout::explain_no_readings() const {
  if (!unclear_maps.empty()) {
    return fmt::format(
        "the names of its columns do not show which figure they hold, or in which unit. Say so, as in {}",
        unclear_maps);
  }
  if (std::ranges::any_of(headers,
                          [](const auto& header) { return equals_ignoring_case(header, "value"); })) {
    return "its column 'value' does not say which figure it holds. Say so, as in --map value=busy_pct or "
           "--map value=memory.used_bytes:B";
  }
  std::vector<std::string> names;
  names.reserve(headers.size());
  for (const auto& header : headers) names.push_back(shortened(printable(header), 40));
  return fmt::format(
      "none of its columns is a GPU figure that gpusol knows ({}). If one is, say so with "
      "--map COLUMN=FIELD[:UNIT], as in --map util=busy_pct --map used=memory.used_bytes:MiB",
      listed(names, ", ", 40));
}

// An exact match comes first, since "GPU %" and "GPU" have the same key.
std::vector<std::size_t> positions_of(const ColumnMapping& mapping, std::span<const std::string> headers) {
  const std::string wanted = lower_case(mapping.header);
  const std::string key = column_name(wanted).key;
  std::vector<std::size_t> fitting;
  for (const auto [position, header] : std::views::enumerate(headers)) {
    if (equals_ignoring_case(header, wanted)) return {static_cast<std::size_t>(position)};
    if (wanted.contains('*') ? fits_pattern(lower_case(header), wanted)
                             : fitting.empty() && !key.empty() && column_name(header).key == key)
      fitting.push_back(position);
  }
  return fitting;
}

Layout make_layout(std::vector<std::string> headers, std::span<const ColumnSample> samples,
                   const LogOptions& options) {
  static const ColumnSample no_sample;
  Layout layout{.headers = std::move(headers)};
  std::vector<NamedColumn> columns;
  columns.reserve(layout.headers.size());
  for (const std::string& header : layout.headers)
    columns.emplace_back(header, words_of(header), samples.empty() ? &no_sample : &samples[columns.size()]);

  name_known_columns(columns, !options.mappings.empty());
  apply_mappings(columns, layout, options);
  settle_identities(columns);
  guess_figures(columns, options.file_names_gpu);
  name_remaining_columns(columns);
  find_counters_in_percent(columns);
  choose_time_column(columns);
  assign_gpus(columns, layout);
  keep_best_columns(columns);
  describe_columns(columns, layout);
  for (const NamedColumn& named : columns) layout.columns.push_back(named.column);
  return layout;
}

}  // namespace gpusol
