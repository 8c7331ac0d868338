#include "commands/options/analysis_options.hpp"

#include <fmt/ranges.h>

#include "analysis/findings/finding.hpp"
#include "analysis/findings/finding_kinds.hpp"
#include "analysis/health/checks.hpp"
#include "analysis/profile/finding_ids.hpp"
#include "analysis/usage/price_list.hpp"
#include "base/strings.hpp"
#include "commands/options/values.hpp"
#include "sources/models/model_files.hpp"

namespace gpusol {
namespace {

// PCIe 5. A ceiling may be too high, but must not be too low.
constexpr double assumed_link_gb_per_s = 64;

constexpr auto datasheet_figures = std::to_array<Choice<double Datasheet::*>>({
    {"bf16_tflops", &Datasheet::bf16_tflops},
    {"fp8_tflops", &Datasheet::fp8_tflops},
    {"int8_tops", &Datasheet::int8_tops},
    {"fp4_tflops", &Datasheet::fp4_tflops},
    {"memory_gb", &Datasheet::memory_gb},
    {"dram_gb_per_s", &Datasheet::dram_gb_per_s},
    {"link_gb_per_s", &Datasheet::link_gb_per_s},
});

std::vector<std::string_view> names_of_rows(const auto& table) {
  std::vector<std::string_view> names;
  names.reserve(table.size());
  for (const auto& row : table) names.push_back(row.name);
  return names;
}

Result<> add_own_gpu(std::string_view list, OwnGpus& gpus) {
  std::string name;
  Datasheet sheet{.link_gb_per_s = assumed_link_gb_per_s};
  for (const std::string& entry : list_in(list)) {
    std::string_view value = entry;
    const auto key = trim(take_until(value, '='));
    if (key == "name") {
      name = trim(value);
      continue;
    }
    const auto field = parse_choice(key, names_of_rows(datasheet_figures));
    if (!field) return failure("there is no figure '{}'. Give name, and {}", key, field.error());
    const double figure = Reading{to_number(value).value_or(-1)}.value_or(-1);
    if (figure < 0 || figure >= 1e6) return failure("give {} a number from 0 to a million", key);
    sheet.*datasheet_figures.at(*field).value = figure;
  }
  if (name.empty() ||
      std::min({sheet.bf16_tflops, sheet.memory_gb, sheet.dram_gb_per_s, sheet.link_gb_per_s}) < 0.01)
    return failure("give at least name, bf16_tflops, memory_gb and dram_gb_per_s");
  gpus[name] = sheet;
  return {};
}

void read_prices(OptionReader& options, AnalysisOptions& analysis) {
  Prices prices;
  prices.currency.clear();
  options.read("currency", parse_currency, prices.currency);
  for (const std::string& text : options.all("price")) {
    if (const auto added = add_prices(text, prices); !added)
      options.reject(fmt::format("--price {}: {}", text, added.error()));
  }
  analysis.price = prices.usual;
  analysis.gpu_prices = std::move(prices.by_model);
  if (!prices.currency.empty()) analysis.currency = prices.currency;
}

void read_finding_options(OptionReader& options, AnalysisOptions& analysis) {
  Thresholds& thresholds = analysis.thresholds;
  thresholds.silenced = options.entries("silence");
  for (const auto& id : thresholds.silenced) {
    if (std::ranges::contains(finding_ids(), id) || std::ranges::contains(health::check_ids(), id)) continue;
    if (std::ranges::contains(profiling::own_finding_ids, id)) continue;
    options.reject(fmt::format("--silence {}: there is no such finding or health check. Choose from {}, {}",
                               id, fmt::join(finding_ids(), ", "), fmt::join(health::check_ids(), ", ")));
  }
  for (const auto [position, value] : read_assignments(options, "threshold", names_of_rows(threshold_names)))
    thresholds.*threshold_names.at(position).field = value;
  read_prices(options, analysis);
  thresholds.prices = analysis.prices();
}

void read_model_options(OptionReader& options, AnalysisOptions& analysis) {
  for (const std::string& lists : options.all("peaks")) {
    for (const auto list : split(lists, ';')) {
      if (const auto added = add_own_gpu(list, analysis.thresholds.own_gpus); !added)
        options.reject(fmt::format("--peaks {}: {}", list, added.error()));
    }
  }
  std::optional<Storage> weights;
  options.read("weights", parse_storage, weights);
  if (options.has_failed() || !options.has("model")) return;
  const std::string name = options.text("model");
  if (const auto model = find_own_model(name, weights)) {
    analysis.model = {name, *model};
  } else {
    options.reject("--model " + model.error());
  }
}

}  // namespace

AnalysisOptions read_analysis_options(OptionReader& options) {
  AnalysisOptions analysis;
  read_finding_options(options, analysis);
  read_model_options(options, analysis);
  return analysis;
}

void read_expected_gpus(OptionReader& options, const Selection& selection, Thresholds& thresholds) {
  if (selection.devices.empty()) {
    options.read("expect-gpus", parse_gpu_count, thresholds.expected_gpus);
  } else if (options.is_on_command_line("expect-gpus")) {
    options.reject(
        "--expect-gpus counts all the GPUs of a node, and cannot go with --devices. Leave one out");
  }
}

Result<Storage> parse_storage(std::string_view text) {
  if (const auto storage = storage_named(lower_case(text))) return *storage;
  return failure("choose from {}", fmt::join(names_of_rows(storage_types), ", "));
}

std::vector<Assignment> read_assignments(OptionReader& options, std::string_view option,
                                         std::span<const std::string_view> names) {
  std::vector<Assignment> assignments;
  for (const std::string& entry : options.entries(option)) {
    std::string_view rest = entry;
    const auto name = trim(take_until(rest, '='));
    if (rest.ends_with('%')) rest.remove_suffix(1);
    const auto position = parse_choice(name, names);
    const double value = name.ends_with("_s") ? parse_span(trim(rest)).value_or(Seconds{-1}).count()
                                              : to_number(rest).value_or(-1);
    if (position && std::isfinite(value) && value >= 0) {
      assignments.push_back({*position, value});
    } else {
      options.reject(fmt::format("--{} {}: give NAME=NUMBER, with a name from {}", option, entry,
                                 fmt::join(names, ", ")));
    }
  }
  return assignments;
}

}  // namespace gpusol
