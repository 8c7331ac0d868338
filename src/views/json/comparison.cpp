#include "views/json/comparison.hpp"

#include <ranges>

namespace gpusol {
namespace {

void write_change(JsonWriter& json, const Change& change) {
  json.key("metric").text(change.key);
  if (!change.rate_unit.empty()) json.key("unit").text(change.rate_unit);
  json.key("a").number(change.a);
  json.key("b").number(change.b);
  json.key("difference").number(change.difference());
  json.key("change_pct").number(change.change_pct());
  json.key("noise").number(change.noise);
  if (const auto significant = change.is_significant()) {
    json.key("significant").boolean(*significant);
  } else {
    json.key("significant").null();
  }
}

}  // namespace

std::string_view comparison_json(JsonWriter& json, const Comparison& comparison,
                                 std::span<const std::string> a_files, std::span<const std::string> b_files) {
  return document(json, "comparison", [&] {
    json.key("a").text(a_files.front());
    json.key("b").text(b_files.front());
    json.key("runs").object([&] {
      json.key("a").texts(a_files);
      json.key("b").texts(b_files);
    });
    json.key("verdict").text(comparison.verdict);
    json.key("winner").text(comparison.winner);
    json.key("basis").text(comparison.basis);
    json.key("notes").objects(comparison.notes, [](JsonWriter& out, const Note& note) {
      out.key("id").text(note.id);
      out.key("message").text(note.message);
    });
    json.key("changes").objects(comparison.changes, write_change);
    json.key("findings").object([&] {
      json.key("came").texts(comparison.came | std::views::transform(&Finding::id));
      json.key("went").texts(comparison.went | std::views::transform(&Finding::id));
      json.key("stayed").texts(comparison.stayed | std::views::transform(&Finding::id));
      json.key("not_checked").texts(comparison.undecided);
    });
  });
}

}  // namespace gpusol
