#include "commands/plan/earlier_plan.hpp"

#include <algorithm>

#include "base/json_reader.hpp"
#include "base/time_parser.hpp"
#include "os/fs/line_reader.hpp"

namespace gpusol {
namespace {

constexpr std::size_t largest_plan = 128U << 20U;

template <class Enum>
Enum named(const auto& names, const Json& json) {
  return static_cast<Enum>((std::ranges::find(names, text(json)) - names.begin()) % names.size());
}

}  // namespace

Result<planning::EarlierPlan> read_earlier_plan(const std::string& path) {
  auto input = Input::open(path);
  if (!input) return failure("cannot read {}: {}", path, input.error());
  const std::string content =
      LineReader{std::move(*input)}.take_rest(largest_plan, simdjson::SIMDJSON_PADDING).value_or("");
  simdjson::dom::parser parser;
  const Json json = parser.parse(content);
  const auto to = from_rfc3339(text(json["to"]));
  if (text(json["type"]) != "plan" || !to) {
    return failure(
        "{} is not a plan with dates, or is over {} MiB. Give what `gpusol plan --json` printed before the "
        "step",
        path, largest_plan >> 20U);
  }
  if (number(json["schema"]) != 1.0) return failure("{} is a newer gpusol's plan. Upgrade gpusol", path);
  planning::EarlierPlan plan{named<planning::GroupBy>(planning::group_by_names, json["by"]), *to};
  for_each(json["workloads"], [&](const Json& item) {
    const Json service = item["service"];
    planning::Expectation expected{
        .name = std::string{text(item["name"])},
        .kind = named<planning::Kind>(planning::kind_names, item["kind"]),
        .service = {number(service["output_tokens_per_s"]), number(service["time_to_first_token_s"]),
                    number(service["time_per_token_s"]), number(service["queue_pct"])}};
    bool has_step = false;
    for (std::size_t id = 0; id < planning::ResourceCount; ++id) {
      const std::string_view key = planning::resource_keys.at(id);
      const Json resource = item["resources"][key];
      expected.allocated.at(id) = number(resource["allocated"]);
      expected.targets.at(id) =
          number(resource["target"]).value_or(0) > 0 ? number(resource["target"]) : Reading{};
      // No scheduler changes a link or a disk.
      has_step = has_step || (resource["steps"].at(0).is_number() && key != "network" && key != "storage");
    }
    if (has_step && !value_or(item["finished"], false)) plan.workloads.push_back(std::move(expected));
  });
  return plan;
}

}  // namespace gpusol
