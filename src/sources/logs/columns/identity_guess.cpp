#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "sources/logs/columns/named_column.hpp"

namespace gpusol {
namespace {

constexpr double year_2001_s = 1e9;

bool is_from_a_tool(std::span<const NamedColumn> columns) {
  return std::ranges::any_of(columns, [](const NamedColumn& named) { return named.column.from_vendor; });
}

bool starts_with_year(std::string_view time) { return time.starts_with("20") && time.size() >= 15; }

// A Unix time can have any name, such as "logged_at". This is in seconds or milliseconds, from 2014 to 2039.
bool is_unnamed_unix_time(const NamedColumn& named) {
  if (named.words.tags != 0 || !named.words.unit.empty()) return false;
  const ColumnSample& sample = *named.sample;
  const double scale = sample.min > 1e12 ? 1000 : 1;
  return sample.is_numeric() && sample.unit.empty() && sample.rises > 1 && sample.falls == 0 &&
         sample.min > 1.4e9 * scale && sample.max < std::min(2.2e9 * scale, sample.min * 1.01);
}

// How well a column would do as the time. 0 is not at all.
int time_merit(const NamedColumn& named, bool in_tools_table) {
  const ColumnSample& sample = *named.sample;
  const bool is_named = named.column.role == Role::Timestamp || named.column.role == Role::Date;
  if (!is_named && (named.is_settled || named.column.role != Role::Ignored)) return 0;
  const bool is_unit = named.words.tags == 0 && !named.words.has_unknown && named.header.size() > 2 &&
                       scale_for_unit({.role = Role::Timestamp}, named.words.unit);
  const bool has_word = is_named || named.words.has(tag::time) || is_unit;
  const int of_name = static_cast<int>(is_named);
  const int of_change = sample.changes > 0 ? 16 : 0;
  if (sample.times * 2 > sample.cells) return of_change + (sample.first_text.size() > 15 ? 10 : 6) + of_name;
  if (!has_word) return is_unnamed_unix_time(named) ? of_change + 3 : 0;
  // Nothing speaks against it, or it is a date in a spelling that only the parser knows.
  if (!sample.is_numeric()) return is_named || starts_with_year(sample.first_text) ? of_change + 2 : 0;
  if (sample.min >= year_2001_s && sample.max < 2 * sample.min) return of_change + 8 + of_name;
  if (is_named && in_tools_table) return of_change + 4;

  // A small number can also be how long a step took, or the count of a training's epochs.
  const bool counts_epochs = lower_case(named.header).contains("epoch");
  const bool goes_up =
      sample.falls * 10 <= sample.rises && (sample.rises > 0 || (is_named && sample.numbers < 9));
  // Without a unit, long steps could as well be milliseconds. Unix times stay near their highest, even if a
  // clock was not set at first.
  const bool may_be_ms = named.words.unit.empty() && sample.unit.empty() &&
                         (sample.max < 1e8 || sample.mean() < 0.7 * sample.max) &&
                         sample.max - sample.min >= 100.0 * static_cast<double>(std::max(sample.rises, 1UZ));
  if (counts_epochs || !goes_up || (!is_named && sample.numbers < 3)) return 0;
  return may_be_ms ? 1 : of_change + 4 + of_name;
}

void take_as_time(NamedColumn& named, bool unit_is_unclear) {
  if (unit_is_unclear) {
    named.column = {};
    named.likely_field = "time:s";
    return;
  }
  const bool is_guess = named.column.role == Role::Ignored;
  named.column = {.role = Role::Timestamp, .scale = 0, .guessed = is_guess};
  const auto unit =
      lower_case(named.header).contains("min") && named.words.unit.empty() ? "min" : named.words.unit;
  // A Unix time shows its unit by its size.
  if (named.sample->min < year_2001_s || named.sample->min > 1e10 ||
      named.sample->max > 2 * named.sample->min)
    named.column.scale = scale_for_unit(named.column, unit).value_or(0);
}

// A data frame saves its row numbers under "index" too.
bool counts_rows(const NamedColumn& named, bool in_tools_table) {
  const ColumnSample& sample = *named.sample;
  return !named.words.has(tag::gpu) && sample.numbers > (in_tools_table ? 16U : 8U) &&
         sample.steps_of_one + 1 == sample.numbers;
}

void settle_gpu_column(NamedColumn& named, std::span<const NamedColumn> columns) {
  const ColumnSample& sample = *named.sample;
  const bool is_beside_cpu = std::ranges::any_of(columns, [](const NamedColumn& other) {
    const std::string key = column_name(other.header).key;
    return key == "cpu" || key == "cpu1";  // jtop has a column for each core.
  });
  const bool is_bare = column_name(named.header).key == "gpu";
  const bool is_share = sample.unit == "%" || sample.fractions > 0 ||
                        (sample.is_numeric() && is_beside_cpu) || named.words.unit == "%";
  const bool times_change = std::ranges::none_of(columns, [](const NamedColumn& other) {
    return other.words.has(tag::time) && other.sample->changes * 2 < other.sample->cells;
  });
  const auto text = lower_case(sample.first_text);
  if (is_bare && is_share) {
    named.column = {};
    named.words.tags |= tag::util;
  } else if (is_bare && times_change && sample.max >= 16 && sample.max <= 100 &&
             sample.steps_of_one * 2 < sample.changes && sample.falls > 0) {
    named.column = {};  // The numbers of GPUs would come in turn.
    named.likely_field = "busy_pct";
    named.is_settled = true;
  } else if (text.starts_with("0x") || !named.words.unit.empty() ||
             (times_change && counts_rows(named, is_from_a_tool(columns)))) {
    named.column = {};
  } else if (text.contains(' ') && !text.starts_with("gpu")) {
    named.column.role = Role::Name;
  }
}

}  // namespace

void choose_time_column(std::span<NamedColumn> columns) {
  const auto is_mapped_time = [](const NamedColumn& named) {
    return named.column.is_mapped &&
           (named.column.role == Role::Timestamp || named.column.role == Role::Date);
  };
  const bool in_tools_table = is_from_a_tool(columns);
  const auto merit = [&](const NamedColumn& named) {
    if (is_mapped_time(named)) return named.column.role == Role::Timestamp ? 100 : 2;
    return (time_merit(named, in_tools_table) * 2) - (named.column.role == Role::Date ? 1 : 0);
  };
  const auto best = std::ranges::max_element(columns, {}, merit);
  if (best == columns.end() || merit(*best) <= 0) {
    for (NamedColumn& named : columns) {
      if (named.column.role == Role::Timestamp || named.column.role == Role::Date) named.column = {};
    }
    return;
  }
  const bool unit_is_unclear = !best->column.is_mapped && time_merit(*best, in_tools_table) == 1;
  const bool needs_date = !best->sample->is_numeric() && best->sample->first_text.size() <= 15;
  for (NamedColumn& named : columns) {
    const Role role = named.column.role;
    if (&named != &*best && (role == Role::Timestamp || (role == Role::Date && !needs_date)))
      named.column = {};
  }
  if (!best->column.is_mapped || best->column.role != Role::Timestamp) take_as_time(*best, unit_is_unclear);
}

void settle_identities(std::span<NamedColumn> columns) {
  std::set<std::pair<Role, std::optional<int>>> seen;
  const bool has_better_pod = std::ranges::any_of(columns, [](const NamedColumn& named) {
    return !named.column.weak && (named.column.role == Role::Pod || named.column.role == Role::Job);
  });
  for (NamedColumn& named : columns) {
    const bool is_container = named.column.role == Role::Pod && named.column.weak;
    // Telegraf's JSON has its plugin under "name".
    const bool is_plugin = named.column.role == Role::Name && named.sample->first_text == "nvidia_smi";
    if ((is_container && has_better_pod) || is_plugin) named.column = {};
    if (named.column.is_mapped || !named.column.is_identity()) continue;
    // A name such as "GPU0" is a GPU's number, and not its model.
    if (const HeaderWords text = words_of(named.sample->first_text); named.column.role == Role::Name &&
                                                                     text.gpu && text.tags == tag::gpu &&
                                                                     !text.has_unknown && text.weakness == 0)
      named.column = {.role = Role::AnyId, .weak = true};
    if (named.column.role == Role::AnyId) settle_gpu_column(named, columns);
    const Role role = named.column.role;
    const bool repeats = role != Role::AnyId && !seen.emplace(role, named.words.gpu).second;
    // Prometheus has the exporter under "job" and "pod".
    const bool is_scraper =
        (role == Role::Job || role == Role::Pod) && named.sample->changes == 0 &&
        (named.sample->first_text.contains("exporter") || named.sample->first_text.contains("dcgm"));
    if (repeats || is_scraper) named.column = {};
  }
  const bool has_better_id = std::ranges::any_of(columns, [](const NamedColumn& named) {
    return named.column.role == Role::Uuid || (named.column.role == Role::AnyId && !named.column.weak);
  });
  for (NamedColumn& named : columns) {
    if (named.column.role == Role::AnyId && named.column.weak && has_better_id) named.column = {};
  }
}

}  // namespace gpusol
