#include "sources/logs/tables/headerless.hpp"

#include <array>
#include <map>
#include <ranges>
#include <set>

#include "base/cell_splitter.hpp"
#include "base/strings.hpp"
#include "sources/logs/columns/column_sample.hpp"
#include "sources/logs/columns/header_words.hpp"
#include "sources/logs/timestamps.hpp"

namespace gpusol {
namespace {

struct BareColumn {
  ColumnSample sample;
  std::vector<double> values;  ///< For each row. 0 where it has none.
  std::string name = "-";
};
using BareColumns = std::vector<BareColumn*>;
using ColumnsByUnit = std::map<std::string_view, BareColumns>;

std::vector<BareColumn> columns_in(LineSpan lines) {
  CellSplitter splitter;
  std::map<std::pair<char, std::size_t>, std::size_t> shapes;
  std::size_t dates = 0;
  const auto is_number = [](std::string_view cell) {
    return !cell.empty() && is_digit(cell.front()) && !cell.contains(':');
  };
  for (const auto line : lines) {
    const auto other = line.find_first_of(";\t");
    const char separator = other == std::string_view::npos ? ',' : line[other];
    const auto& cells = splitter.split(line, separator);
    if (!time_on_line(line).empty()) {
      ++dates;
    } else if (std::ranges::count_if(cells, is_number) * 4 > std::ssize(cells) - 1) {
      ++shapes[{separator, cells.size()}];
    }
  }
  const auto usual = std::ranges::max_element(shapes, {}, [](const auto& shape) { return shape.second; });
  if (usual == shapes.end() || usual->second * 3 < (lines.size() - dates) * 2) return {};
  const auto [separator, width] = usual->first;
  std::vector<BareColumn> columns(width);
  for (const auto line : lines) {
    const auto& cells = splitter.split(line, separator);
    if (cells.size() != width || (width == 1 && !time_on_line(line).empty())) continue;
    // Under a header that names no GPU figure, the numbers are something else.
    if (columns[0].values.empty() && width > 1 && std::ranges::none_of(cells, is_number)) return {};
    for (auto [column, cell] : std::views::zip(columns, cells)) {
      column.sample.add(cell);
      std::string_view text = cell;
      column.values.push_back(take_number(text).value_or(0));
    }
  }
  return columns;
}

std::string_view name_by_looks(const ColumnSample& sample) {
  const std::string& text = sample.first_text;
  if (sample.times * 2 > sample.cells ||
      (sample.is_numeric() && sample.unit.empty() && sample.min > 1e9 && sample.falls == 0))
    return "timestamp";
  if (text.starts_with("GPU-")) return "uuid";
  if (text.starts_with("0000") && text.contains(':')) return "pci.bus_id";
  for (const char* brand : {"NVIDIA", "Tesla", "GeForce", "Quadro", "TITAN", "GRID", "A100", "RTX"}) {
    if (text.contains(brand)) return "name";
  }
  return "-";
}

// An index goes round and round, or stands before everything else that is a number.
bool is_index(const BareColumn& column, bool is_first_number) {
  const ColumnSample& sample = column.sample;
  if (!sample.is_numeric() || !sample.unit.empty() || sample.fractions > 0 || sample.min < 0 ||
      sample.max > 15)
    return false;
  if (sample.changes == 0) return is_first_number;
  const auto period = static_cast<std::size_t>(
      std::ranges::find(column.values | std::views::drop(1), column.values[0]) - column.values.begin());
  std::size_t out_of_turn = 0;
  for (std::size_t row = period; row < column.values.size(); ++row)
    out_of_turn += column.values[row] != column.values[row - period] ? 1 : 0;
  return period > 1 && (is_first_number || period < column.values.size()) &&
         out_of_turn * 4 <= column.values.size();
}

// 1 if the two rise together, -1 if one falls as the other rises, and 0 if chance could explain it.
int trend_between(const BareColumn& left, const BareColumn* right) {
  if (right == nullptr) return 0;
  double both = 0;
  double of_left = 0;
  double of_right = 0;
  for (const auto [a, b] : std::views::zip(left.values, right->values)) {
    both += (a - left.sample.mean()) * (b - right->sample.mean());
    of_left += std::pow(a - left.sample.mean(), 2);
    of_right += std::pow(b - right->sample.mean(), 2);
  }
  const double correlation = both / std::sqrt(std::max(of_left * of_right, 1.0));
  const bool is_clear =
      std::abs(correlation) > std::max(0.2, std::min(0.9, 4 / std::sqrt(left.values.size())));
  return is_clear ? static_cast<int>(std::copysign(1, correlation)) : 0;
}

// Most GPUs have whole GiB or a few MiB less, which a machine's own memory and a clock have not.
bool is_memory_of_a_gpu(double mib) {
  constexpr std::array others{23'028.0, 32'607.0, 46'068.0, 81'559.0, 97'887.0, 143'771.0};
  return mib >= 2048 && mib < 300'000 &&
         ((std::ceil(mib / 1024) * 1024) - mib <= 12 || std::ranges::contains(others, mib));
}

bool is_total(const BareColumn* size, const BareColumns& sizes) {
  const auto distinct = std::ranges::to<std::set>(size->values).size();
  if (sizes.size() == 1)
    return distinct == 1 && size->sample.max >= 4000 && is_memory_of_a_gpu(size->sample.max);
  return distinct <= 4 && std::ranges::all_of(sizes, [&](const BareColumn* other) {
           const auto passes =
               std::ranges::count_if(std::views::zip(other->values, size->values), [](const auto& pair) {
                 return std::get<0>(pair) > std::get<1>(pair) && std::get<1>(pair) > 0;
               });
           return other == size || (passes == 0 && other->sample.sum < size->sample.sum);
         });
}

// nvidia-smi's documentation, and so nearly every script, has the GPU's share before the memory's.
bool name_shares(const BareColumns& shares) {
  if (shares.empty()) return true;
  shares[0]->name = "utilization.gpu";
  if (shares.size() == 1) return true;
  shares[1]->name = "utilization.memory";
  return shares.size() == 2 && shares[1] == shares[0] + 1 &&
         shares[0]->sample.mean() + 1 >= shares[1]->sample.mean();
}

bool name_sizes(BareColumns sizes, const BareColumn* busy) {
  const auto total =
      std::ranges::find_if(sizes, [&](const BareColumn* size) { return is_total(size, sizes); });
  // Two sizes that never change can also be what is used and what is free.
  const bool may_be_free =
      sizes.size() == 2 && sizes[0]->sample.changes + sizes[1]->sample.changes == 0 && total == sizes.begin();
  if (total != sizes.end()) {
    (*total)->name = "memory.total";
    sizes.erase(total);
  }
  if (sizes.empty()) return true;
  // Of what is used and what is free, the first rises with the work, or is nothing while there is none.
  const bool is_idle = busy != nullptr && busy->sample.max == 0;
  const int trend = trend_between(*sizes[0], busy);
  if (sizes.size() == 2 && (trend == 0 ? sizes[0]->values.front() > sizes[1]->values.front() : trend < 0))
    std::swap(sizes[0], sizes[1]);
  sizes[0]->name = "memory.used";
  if (sizes.size() > 1) sizes[1]->name = "memory.free";
  if (sizes.size() == 1) return trend >= 0 && (!may_be_free || is_idle);
  return sizes.size() == 2 && (trend != 0 || (is_idle && sizes[0]->sample.max < 1024));
}

bool name_powers(const BareColumns& powers) {
  if (powers.empty()) return true;
  const auto draw = std::ranges::max_element(
      powers, {}, [](const BareColumn* power) { return power->sample.fractions + power->sample.changes; });
  (*draw)->name = "power.draw";
  if (powers.size() != 2) return powers.size() == 1;
  BareColumn* other = powers[draw == powers.begin() ? 1 : 0];
  if (other->sample.changes == 0) other->name = "power.limit";
  return (*draw)->sample.changes > 0 || (*draw)->sample.fractions > 0;
}

// The likeliest unit of a column that has none. A GPU at work is neither very cold nor at 100 degrees.
std::string_view likely_unit(const ColumnSample& sample) {
  if (sample.fractions > 0) return "W";
  if (sample.max > 100) return "MiB";
  return sample.min < 10 || sample.max == 100 || sample.max - sample.min > 65 ? "%" : "% or C";
}

bool leaps_by(const BareColumn* column, double step) {
  return std::ranges::adjacent_find(column->values, [&](double a, double b) {
           return std::abs(a - b) > step;
         }) != column->values.end();
}

bool is_from_smi(std::span<const BareColumn> columns) {
  return std::ranges::any_of(columns, [](const BareColumn& column) {
    const std::string& text = column.sample.first_text;
    return column.name == "name" || column.name == "uuid" ||
           (column.name == "timestamp" && text.size() == 23 && text[4] == '/');
  });
}

// Without units, a share could be a fan's or a temperature. So only one may leap as busy time does.
bool bare_busy_is_sure(ColumnsByUnit& by_unit) {
  const BareColumns& shares = by_unit["%"];
  if (shares.empty()) return false;
  const ColumnSample& busy = shares[0]->sample;
  return (leaps_by(shares[0], 30) || (busy.max == 100 && busy.changes * 4 > busy.cells)) &&
         std::ranges::none_of(by_unit["% or C"], [](const BareColumn* other) { return leaps_by(other, 30); });
}

// Without units, a size could be a clock. So something must show that the rows are about one GPU each, and
// the sizes must stand beside their total.
bool bare_sizes_are_sure(std::span<const BareColumn> columns, ColumnsByUnit& by_unit) {
  const BareColumns& sizes = by_unit["MiB"];
  const auto total = std::ranges::find(sizes, "memory.total", &BareColumn::name);
  if (sizes.size() < 2 || total == sizes.end()) return false;
  // Another program's fractions can be anything.
  const auto is_unsure_power = [&](const BareColumn* power) {
    return !is_from_smi(columns) && trend_between(*power, by_unit["%"][0]) <= 0;
  };
  return (is_memory_of_a_gpu((*total)->sample.min) ||
          (is_from_smi(columns) && (*total)->sample.min >= 4000)) &&
         std::ranges::none_of(by_unit["W"], is_unsure_power) &&
         sizes.back() - sizes.front() + 1 == std::ssize(sizes);
}

// A driver gives whole percents up to 100. Other shares are a processor's, unless the rows name a GPU.
bool shares_can_be_a_gpus(std::span<const BareColumn> columns, const BareColumns& shares) {
  return is_from_smi(columns) || std::ranges::none_of(shares, [](const BareColumn* share) {
           return share->sample.fractions > 0 || share->sample.is_common(share->sample.over_hundred);
         });
}

// Returns whether the names are sure.
bool name_figures(std::span<const BareColumn> columns, ColumnsByUnit& by_unit, bool has_units) {
  const BareColumns& shares = by_unit[by_unit["%"].empty() ? "% or C" : "%"];
  const bool shares_are_sure = name_shares(shares);
  const bool sizes_are_sure = name_sizes(by_unit["MiB"], shares.empty() ? nullptr : shares[0]);
  if (!name_powers(by_unit["W"]) || !shares_are_sure) return false;
  if (has_units) {
    for (const char* unit : {"C", "°C"}) {
      if (by_unit[unit].size() == 1) by_unit[unit][0]->name = "temperature.gpu";
    }
    return sizes_are_sure && shares_can_be_a_gpus(columns, shares);
  }
  if (!bare_busy_is_sure(by_unit)) return false;
  if (!sizes_are_sure || !bare_sizes_are_sure(columns, by_unit)) {
    // In nvidia-smi's own rows the busy time is worth reading alone, and numbers that may be clocks are left.
    if (!is_from_smi(columns) || shares.size() > 1) return false;
    for (BareColumn* size : by_unit["MiB"]) size->name = "-";
  }
  if (shares.size() > 1) shares[1]->name = "-";  // It could be a fan's.
  return true;
}

}  // namespace

std::optional<GuessedColumns> guess_columns(LineSpan lines) {
  auto columns = columns_in(lines.first(std::min<std::size_t>(lines.size(), 2000)));
  const bool has_units = std::ranges::any_of(columns, [](const BareColumn& column) {
    return column.sample.is_numeric() &&
           (column.sample.unit == "%" || column.sample.unit == "MiB" || column.sample.unit == "W");
  });
  // Text with labels has commas too.
  const auto has_label = [](const BareColumn& column) {
    const std::string_view text = column.sample.first_text;
    const auto end = text.rfind(": ");
    return end != std::string_view::npos &&
           words_of(text.substr(0, end)).has(tag::util | tag::memory | tag::power);
  };
  if (std::ranges::any_of(columns, has_label)) return std::nullopt;
  if (columns.empty() || (columns.size() == 1 && !columns[0].sample.is_numeric())) return std::nullopt;
  ColumnsByUnit by_unit;
  for (BareColumn& column : columns) {
    column.name = name_by_looks(column.sample);
    if (column.name != "-" || !column.sample.is_numeric()) continue;
    const bool has_index = std::ranges::contains(columns, "index", &BareColumn::name);
    if (!has_index && columns.size() > 1 && is_index(column, by_unit.empty())) {
      column.name = "index";
    } else {
      by_unit[has_units ? std::string_view{column.sample.unit} : likely_unit(column.sample)].push_back(
          &column);
    }
  }
  const bool is_sure = name_figures(columns, by_unit, has_units);
  return GuessedColumns{columns | std::views::transform(&BareColumn::name) | std::ranges::to<std::vector>(),
                        is_sure};
}

}  // namespace gpusol
