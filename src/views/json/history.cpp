#include "views/json/history.hpp"

#include <ranges>

namespace gpusol {
namespace {

// Short numbers halve the reply, and no chart can show more digits.
Reading with_few_digits(Reading value, const PeriodColumn& column) {
  if (!value || column.takes_highest || column.unit == Unit::Duration) return value;
  return std::abs(*value) < 1000 ? std::round(*value * 100) / 100 : std::round(*value);
}

void write_points(JsonWriter& json, const std::vector<Rollup>& points, const PeriodColumn& column) {
  for (const auto& [key, figure] :
       {std::pair{"mean", &Rollup::mean}, {"min", &Rollup::min}, {"max", &Rollup::max}})
    json.key(key).array(
        points, [&](const Rollup& point) { json.number(with_few_digits((point.*figure)(), column)); });
  json.key("covered_s").array(points, [&](const Rollup& point) {
    json.number(std::round(point.covered().count() * 100) / 100);
  });
}

}  // namespace

std::string_view history_json(JsonWriter& json, const Trends& trends, const Notices& notices) {
  const bool has_several_nodes = std::ranges::any_of(trends.series(), [&](const auto& entry) {
    return entry.first.node != trends.series().begin()->first.node;
  });
  return document(json, "history", [&] {
    json.key("from").text(to_rfc3339(trends.from()));
    json.key("step_s").integer(trends.step().count());
    json.key("points").integer(trends.point_count());
    json.key("complete").boolean(trends.is_complete());
    json.key("series").objects(trends.series(), [&](JsonWriter&, const auto& entry) {
      const auto& [key, series] = entry;
      json.key("subject").text(name_of(key.subject));
      json.key("id").text(key.id);
      json.key("node").text(key.node);
      json.key("index").integer(series.index);
      const bool names_node = has_several_nodes && key.subject != Subject::Host;
      json.key("label").text(names_node ? key.node + ", " + series.label : series.label);
      json.key("first_point").integer(series.first_point);
      json.key("metrics").object([&] {
        for (const auto [figure, points] : std::views::zip(trends.figures(), series.points)) {
          const PeriodColumn& column = period_columns(figure.subject)[figure.column];
          if (!points.empty()) json.key(column.key).object([&] { write_points(json, points, column); });
        }
      });
    });
    write_notices(json, notices);
  });
}

}  // namespace gpusol
