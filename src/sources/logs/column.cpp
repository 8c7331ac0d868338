#include "sources/logs/column.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"

namespace gpusol {
namespace {

struct Spelling {
  Unit unit;
  std::string_view name;
  double scale;
};

constexpr auto spellings = std::to_array<Spelling>({
    {Unit::Percent, "%", 1},        {Unit::Percent, "percent", 1},  {Unit::Percent, "pct", 1},
    {Unit::Percent, "ratio", 100},  {Unit::Bytes, "B", 1},          {Unit::Bytes, "bytes", 1},
    {Unit::Bytes, "KiB", kibibyte}, {Unit::Bytes, "MiB", mebibyte}, {Unit::Bytes, "GiB", gibibyte},
    {Unit::Bytes, "kB", 1e3},       {Unit::Bytes, "MB", 1e6},       {Unit::Bytes, "GB", 1e9},
    {Unit::Watts, "W", 1},          {Unit::Watts, "mW", 1e-3},      {Unit::Watts, "uW", 1e-6},
    {Unit::Watts, "kW", 1e3},       {Unit::Joules, "J", 1},         {Unit::Joules, "mJ", 1e-3},
    {Unit::Joules, "kJ", 1e3},      {Unit::Joules, "Wh", 3600},     {Unit::Joules, "kWh", 3.6e6},
    {Unit::Celsius, "C", 1},        {Unit::Celsius, "°C", 1},       {Unit::Megahertz, "MHz", 1},
    {Unit::Megahertz, "GHz", 1e3},  {Unit::Megahertz, "Hz", 1e-6},
});

constexpr auto time_spellings = std::to_array<Spelling>({
    {Unit::Count, "s", 1},
    {Unit::Count, "ms", 1e-3},
    {Unit::Count, "us", 1e-6},
    {Unit::Count, "ns", 1e-9},
    {Unit::Count, "min", 60},
    {Unit::Count, "minutes", 60},
    {Unit::Count, "h", 3600},
    {Unit::Count, "hours", 3600},
    {Unit::Count, "days", 86'400},
});

// A rate is spelt as a size, with or without "/s".
auto spellings_for(const Column& column) {
  Unit unit = column.unit;
  if (unit == Unit::OpenPercent) unit = Unit::Percent;
  if (unit == Unit::BytesPerSecond) unit = Unit::Bytes;
  const auto all = column.role == Role::Timestamp ? std::span<const Spelling>{time_spellings} : spellings;
  return all | std::views::filter([unit](const Spelling& spelling) { return spelling.unit == unit; });
}

std::optional<Column> column_for_field(std::string_view field) {
  if (field == "time") return Column{.role = Role::Timestamp, .scale = 0};
  if (field == "date") return Column{.role = Role::Date};
  if (field == "gpu" || field == "index" || field == "id") return Column{.role = Role::AnyId};
  if (field == "node") return Column{.role = Role::Node};
  if (field == "pod") return Column{.role = Role::Pod};
  if (field == "namespace") return Column{.role = Role::Namespace};
  if (field == "job") return Column{.role = Role::Job};
  if (field == "user") return Column{.role = Role::User};
  if (field == "name") return Column{.role = Role::Name};
  if (field == "ignore") return Column{};
  if (field == "throttle") return reading_column(&GpuReadings::throttle);
  const auto* metric = std::ranges::find(gpu_metrics, field, &GpuMetric::key);
  if (metric == gpu_metrics.end()) return std::nullopt;
  return reading_column(metric->field);
}

}  // namespace

Column reading_column(GpuField field, double scale) {
  if (field == &GpuReadings::throttle) return {.role = Role::ThrottleMask, .field = field};
  const GpuMetric& metric = gpu_metrics.at(gpu_metric_index(field));
  const bool gives_sol = group_of(metric.key) == "counters" || group_of(metric.key) == "sol";
  return {.role = Role::Figure,
          .field = field,
          .unit = metric.unit,
          .scale = scale,
          .sol_source = gives_sol ? SolSource::Table : SolSource::None};
}

std::optional<double> scale_for_unit(const Column& column, std::string_view unit) {
  if (column.unit == Unit::BytesPerSecond && unit.ends_with("/s")) unit.remove_suffix(2);
  if (column.unit == Unit::BytesPerSecond && (unit == "Mb" || unit == "Gb"))
    return (unit == "Mb" ? 1e6 : 1e9) / 8;
  // NVIDIA's tools count memory in MiB, whatever they or a hand-written header call it.
  if ((column.from_vendor || column.guessed) && column.unit == Unit::Bytes) {
    const std::string name = lower_case(unit);
    if (name == "mb" || name == "m" || name == "mi") return mebibyte;
    if (name == "gb" || name == "g" || name == "gi") return gibibyte;
  }
  if (column.unit == Unit::Bytes && unit == "megabytes") return 1e6;  // As MLflow counts them.
  // Windows writes the degree sign in the machine's own code page.
  if (column.unit == Unit::Celsius && ((unit.size() <= 4 && unit.ends_with('C')) || unit == "℃")) return 1;
  for (const auto& spelling : spellings_for(column)) {
    if (equals_ignoring_case(spelling.name, unit)) return spelling.scale;
  }
  return std::nullopt;
}

ColumnName column_name(std::string_view header) {
  ColumnName name;
  header = trim(header);
  if (const auto open = header.find_last_of("[(");
      open != std::string_view::npos && (header.ends_with(']') || header.ends_with(')'))) {
    name.unit = trim(header.substr(open + 1, header.size() - open - 2));
    header = header.substr(0, open);
  }
  for (const char c : header) {
    if (is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) >= 0x80) name.key += to_lower(c);
  }
  return name;
}

bool titles_summary(std::string_view cell) {
  constexpr auto titles =
      std::to_array<std::string_view>({"total", "sum", "mean", "average", "avg", "median", "all"});
  return std::ranges::any_of(titles, [cell](auto title) { return equals_ignoring_case(cell, title); });
}

Result<ColumnMapping> parse_mapping(std::string_view text) {
  const auto equals = text.rfind('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return failure("--map {}: write it as COLUMN=FIELD[:UNIT], as in --map used=memory.used_bytes:MiB", text);
  }
  auto unit = text.substr(equals + 1);
  const auto field = trim(take_until(unit, ':'));
  auto column = column_for_field(field);
  if (!column) {
    return failure(
        "--map {}: there is no field '{}'. Choose from time, date, gpu, node, pod, namespace, job, user, "
        "name, "
        "throttle, ignore, {}",
        text, field, fmt::join(gpu_metrics | std::views::transform(&GpuMetric::key), ", "));
  }
  if (!unit.empty()) {
    const auto scale = scale_for_unit(*column, unit);
    if (!scale) {
      auto names = spellings_for(*column) | std::views::transform(&Spelling::name);
      if (names.empty()) return failure("--map {}: {} has no unit. Leave out ':{}'", text, field, unit);
      return failure("--map {}: '{}' is no unit of {}. Choose from {}", text, unit, field,
                     fmt::join(names, ", "));
    }
    column->scale = *scale;
    column->unit_stated = true;
  }
  column->is_mapped = true;
  return ColumnMapping{.header = std::string{trim(text.substr(0, equals))}, .column = *column};
}

}  // namespace gpusol
