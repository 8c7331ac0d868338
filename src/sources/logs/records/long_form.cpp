#include "sources/logs/records/long_form.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/strings.hpp"
#include "sources/logs/columns/column_names.hpp"
#include "sources/logs/columns/header_words.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_long_form_rows = 400'000;

}  // namespace

std::optional<LongForm> LongForm::of(std::span<const std::string> names) {
  const auto place_of = [&](std::string_view keys) -> std::optional<std::size_t> {
    for (const auto key : split(keys, ' ')) {
      const auto found =
          std::ranges::find(names, key, [](const auto& name) { return column_name(name).key; });
      if (found != names.end()) return found - names.begin();
    }
    return std::nullopt;
  };
  const auto value = place_of("value metricvalue val");
  if (!value) return std::nullopt;
  const auto metric =
      place_of("metric metricname metrictype key tag variable field sensor parameter measurement name type");
  if (!metric) return std::nullopt;
  LongForm form{.metric = *metric, .value = *value, .unit = place_of("unit units")};
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (place == *metric) continue;
    if (words_of(names[place]).has(tag::time)) {
      form.time = form.time.value_or(place);
    } else if (is_known_column(names[place])) {
      form.identities.push_back(place);
    }
  }
  return form;
}

Result<> LongFormJoiner::add(const LongForm& form, std::span<const std::string> names,
                             std::span<const std::string_view> cells, Record start) {
  if (entries_.size() == max_long_form_rows) {
    return failure(
        "it has over {} rows of one figure each, the most that such a log may. Give each figure a column, "
        "or split the file",
        max_long_form_rows);
  }
  Entry& entry = entries_.emplace_back(
      std::move(start), RecordField{lower_case(cells[form.metric]), std::string{cells[form.value]}},
      form.identities.size());
  if (form.unit && !cells[*form.unit].empty()) entry.figure.name += fmt::format(" [{}]", cells[*form.unit]);
  for (const auto place : form.identities)
    entry.start.fields.emplace_back(names[place], std::string{cells[place]});
  if (!form.time) return {};
  const auto add_time = [&](std::size_t place) {
    entry.start.fields.emplace_back(names[place], std::string{cells[place]});
    entry.time += cells[place];
  };
  add_time(*form.time);
  // A date's column is followed by that for the time of day.
  if (const auto next = *form.time + 1; next < cells.size() && cells[next].contains(':') &&
                                        !entry.time.contains(':') && words_of(names[next]).has(tag::time))
    add_time(next);
  if (const auto seconds = to_number(entry.time); seconds && std::isfinite(*seconds))
    entry.seconds = *seconds;
  return {};
}

void LongFormJoiner::finish(std::deque<Record>& records) {
  const auto has_order = [](const Entry& entry) {
    return entry.seconds > 0 || (entry.time.size() > 8 && is_digits(entry.time.substr(0, 4)));
  };
  if (std::ranges::count_if(entries_, has_order) * 2 > std::ssize(entries_))
    std::ranges::stable_sort(entries_, {},
                             [](const Entry& entry) { return std::tie(entry.seconds, entry.time); });
  std::map<std::string, std::size_t> latest;  // Of each GPU: the place of its last record.
  for (Entry& entry : entries_) {
    std::string gpu = entry.start.node;
    for (const RecordField& field : entry.start.fields | std::views::take(entry.identities))
      gpu.append("\n").append(field.value);
    const auto [place, is_new] = latest.try_emplace(std::move(gpu), records.size());
    if (is_new ||
        std::ranges::contains(records[place->second].fields, entry.figure.name, &RecordField::name) ||
        records[place->second].fields.size() > 1000) {
      place->second = records.size();
      records.push_back(std::move(entry.start));
    }
    records[place->second].fields.push_back(std::move(entry.figure));
  }
  entries_ = {};
}

}  // namespace gpusol
