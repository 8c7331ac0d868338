#include "sources/logs/table_reader.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"

namespace gpusol {
namespace {

std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

bool is_blank(std::string_view line) {
  return std::ranges::all_of(line, [](char c) { return is_space(c) || c == ',' || c == ';' || c == '"'; });
}

void read_gpu_cell(std::string_view cell, RowIdentity& gpu) {
  // A data frame with gaps saves whole numbers as "3.0".
  if (const auto index = to_integer(cell.ends_with(".0") ? cell.substr(0, cell.size() - 2) : cell);
      index >= 0) {
    gpu.index = index;
  } else if (cell.starts_with("GPU-")) {
    gpu.uuid = cell;
  } else {
    gpu.label = cell;
  }
}

// False for an entity that is neither a GPU nor a GPU instance.
bool read_entity(std::string_view cell, Row& row) {
  const auto kind = take_word(cell);
  const auto number = to_integer(trim(cell));
  if (equals_ignoring_case(kind, "GPU")) row.gpu.index = number;
  if (equals_ignoring_case(kind, "GPU-I")) {
    row.gpu.label = "unknown";  // dcgmi does not say which card an instance is on.
    row.instance_id = number;
  }
  return row.gpu.index || row.instance_id;
}

// False when a cell shows that the line is about no GPU.
bool read_identity(const Layout& layout, const std::vector<std::string_view>& cells, Row& row) {
  for (const auto [column, cell] : std::views::zip(layout.columns, cells)) {
    if (column.role < Role::AnyId || column.role > Role::Name) continue;
    if (absence_marker(cell)) continue;
    switch (column.role) {
      case Role::AnyId: read_gpu_cell(cell, row.gpu); break;
      case Role::Uuid: row.gpu.uuid = cell; break;
      case Role::PciAddress: row.gpu.pci_address = cell; break;
      case Role::Instance: row.instance_id = to_integer(cell); break;
      case Role::Node: row.gpu.node = cell; break;
      case Role::Name: row.name = cell; break;
      default:
        if (!read_entity(cell, row)) return false;
    }
  }
  return row.gpu.names_gpu() || !layout.names_gpu();
}

}  // namespace

Result<bool> TableReader::next(Row& row) {
  while (const auto line = lines_->next()) {
    const auto found = read_line(*line, row);
    if (!found) return failure("line {}: {}", line->number, found.error());
    if (*found) return true;
  }
  note_unscaled_ratios();
  return false;
}

Result<bool> TableReader::read_line(Line line, Row& row) {
  if (is_blank(line.text)) return false;
  if (line.text == header_line_) {
    issues_->count(LeftOut::RepeatedHeader, line.number);
    after_header_ = starts_round_ = true;
    return false;
  }
  if (layout_.columns.empty()) {
    if (auto given = layout_of_given_columns(line.text, *options_)) use_layout(std::move(*given));
  }

  auto result = layout_.columns.empty() ? RowResult::NoRow : read_row(line, row);
  if (result == RowResult::NoRow && splitter_.quote_left_open() && line.ended) {
    // A spreadsheet keeps a line break inside a quoted cell. One more line is tried, and no more,
    // so that a stray quote cannot swallow the file.
    joined_lines_ = line.text;
    line.text = joined_lines_;
    auto ahead = trim(lines_->peek(4096));
    if (std::ranges::count(take_until(ahead, '\n'), '"') % 2 == 1) {
      line.text = joined_lines_.append(" ").append(lines_->next().value_or(Line{}).text);
      result = read_row(line, row);
    }
  }
  if (!result) return error_of(result);
  if (*result == RowResult::NoRow) {
    auto was_row = read_other_line(line);
    if (!was_row || !*was_row) return was_row;
  }
  after_header_ = false;
  if (*result != RowResult::Sample) {
    if (layout_.names_gpu() || !line.ended) return false;
    row.clear();
    row.unreadable = true;
  }
  row.line = line.number;
  row.starts_round = std::exchange(starts_round_, false);
  return true;
}

// Returns whether the line seems to be a damaged row.
Result<bool> TableReader::read_other_line(const Line& line) {
  if (auto layout = layout_of_header(line.text, *options_)) {
    if (layout->headers == layout_.headers) {
      issues_->count(LeftOut::RepeatedHeader, line.number);
    } else {
      use_layout(std::move(*layout));
    }
    header_line_ = line.text;
    after_header_ = starts_round_ = true;
    return false;
  }
  const bool is_units_line = std::exchange(after_header_, false) && layout_.names_gpu() &&
                             (line.text.contains("Idx") || lower_case(line.text).contains("id "));
  if (is_units_line || equals_ignoring_case(trim(line.text), "id")) return false;
  if (!line.ended && any_row_) {
    issues_->count(LeftOut::CutOff, line.number);
    return false;
  }
  if (!time_column_) {
    // An ambiguous date matters only where it would time rows, and a title's date would not.
    const auto stamp = times_.read_line(line.text);
    if (!stamp && any_row_) return error_of(stamp);
    if (stamp && *stamp) {
      dated_by_line_ = *stamp;
      starts_round_ = true;
      return false;
    }
  }
  if (line.text.contains("NVIDIA-SMI")) dated_by_line_.reset();  // That date was the table's.
  const bool like_row =
      !layout_.columns.empty() && line.text.contains(layout_.separator) &&
      std::ranges::count_if(line.text, is_digit) > std::ranges::count_if(line.text, is_letter) / 3;
  issues_->count(like_row ? LeftOut::MalformedRow : LeftOut::OtherLine, line.number);
  return like_row;
}

void TableReader::use_layout(Layout layout) {
  note_unscaled_ratios();
  layout_ = std::move(layout);
  readers_.assign(layout_.columns.size(), {});
  const auto position_of = [this](Role role) -> std::optional<std::size_t> {
    if (!layout_.has(role)) return std::nullopt;
    return std::ranges::find(layout_.columns, role, &Column::role) - layout_.columns.begin();
  };
  time_column_ = position_of(Role::Timestamp);
  date_column_ = position_of(Role::Date);
  name_column_ = position_of(Role::MetricName);
  if (decimal_mark_ == 0 && (layout_.separator == ',' || layout_.separator == ' ')) decimal_mark_ = '.';

  std::vector<std::string_view> unread;
  for (const auto [column, header] : std::views::zip(layout_.columns, layout_.headers)) {
    if (column.role == Role::Ignored && !header.empty()) unread.emplace_back(header);
    const bool is_size = column.unit == Unit::Bytes || column.unit == Unit::BytesPerSecond;
    if (const auto unit = column_name(header).unit; column.role == Role::Figure && is_size &&
                                                    !column.unit_stated && !unit.empty() &&
                                                    !scale_for_unit(column, unit)) {
      issues_->note("unread-unit", fmt::format("The column '{}' was not read, since its unit is not known. "
                                               "Give that with --map COLUMN=FIELD:UNIT.",
                                               header));
      column = {};
    }
  }
  if (!unread.empty() && (!options_->mappings.empty() || !options_->columns.empty())) {
    issues_->note("unread-columns", fmt::format("Columns that were not read: {}. --map can name them.",
                                                fmt::join(unread | std::views::take(30), ", ")));
  }
}

bool TableReader::fit_cells(std::vector<std::string_view>& cells) {
  const auto wanted = layout_.columns.size();
  time_prefix_ = {};
  if (layout_.separator != ' ') {
    while (cells.size() > wanted && cells.back().empty()) cells.pop_back();
    return cells.size() == wanted;
  }
  if (layout_.has(Role::Entity)) {
    const auto kind = std::ranges::find_if(cells, [](auto cell) { return cell.starts_with("GPU"); });
    if (cells.end() - kind < 2) return false;
    kind[0] = spanning(kind[0], kind[1]);
    cells.erase(kind + 1);
  }
  if (cells.size() <= wanted) return cells.size() == wanted;
  // Surplus words at the start are a time with spaces in it.
  const auto surplus = std::ssize(cells) - std::ssize(layout_.columns);
  if (time_column_ == 0) {
    cells[surplus] = spanning(cells.front(), cells[surplus]);
  } else {
    time_prefix_ = spanning(cells.front(), cells[surplus - 1]);
  }
  cells.erase(cells.begin(), cells.begin() + surplus);
  return true;
}

Result<TableReader::RowResult> TableReader::read_row(const Line& line, Row& row) {
  auto& cells = splitter_.split(line.text, layout_.separator);
  if (splitter_.quote_left_open() || !fit_cells(cells)) return RowResult::NoRow;
  if (!line.ended && readers_.back().looks_cut_off(cells.back())) return RowResult::NoRow;

  row.clear();
  left_out_.clear();
  const auto understood = read_values(cells, row);
  if (!understood) return error_of(understood);
  if (*understood == 0 || !read_identity(layout_, cells, row)) return RowResult::NoRow;
  if (!any_row_ && !options_->columns.empty() && std::ranges::contains(left_out_, LeftOut::NotANumber)) {
    return failure(
        "its values do not have the units of the fields in --columns. Check their order against: {}",
        line.text.substr(0, 200));
  }

  const auto timed = read_time(cells, row);
  if (!timed) return error_of(timed);
  if (!*timed) {
    issues_->count(line.ended ? LeftOut::BadTime : LeftOut::CutOff, line.number);
    return RowResult::Unusable;
  }
  for (const LeftOut why : left_out_) issues_->count(why, line.number);
  any_row_ = true;
  return RowResult::Sample;
}

// Returns the number of cells that held a number or a marker for none.
Result<std::size_t> TableReader::read_values(const std::vector<std::string_view>& cells, Row& row) {
  std::size_t understood = 0;
  for (std::size_t position = 0; position < cells.size(); ++position) {
    const Column& column = layout_.columns[position];
    if (!column.holds_readings()) continue;
    if (const Reading usual = readers_[position].read_usual(cells[position], column, decimal_mark_)) {
      store(column, usual, row);
      ++understood;
      continue;
    }
    const auto value = read_value(position, cells, row);
    if (!value) return failure("column '{}': {}", layout_.headers[position], value.error());
    if (!value->reading) left_out_.push_back(value->why);
    if (value->reading || (value->why != LeftOut::NotANumber && (any_row_ || !cells[position].empty())))
      ++understood;
  }
  return understood;
}

Result<Value> TableReader::read_value(std::size_t position, const std::vector<std::string_view>& cells,
                                      Row& row) {
  const Column& column = layout_.columns[position];
  const auto cell = cells[position];
  if (column.role == Role::Figure) {
    auto value = readers_[position].read(cell, column, decimal_mark_);
    if (value) store(column, value->reading, row);
    return value;
  }
  if (column.role == Role::MetricValue) {
    row.partial = true;
    const auto* field = find_dcgm_field(cells[name_column_.value_or(0)]);
    if (field == nullptr) return Value{.why = LeftOut::OtherLine};
    return dcgm_values_.store(*field, cell, row);
  }
  const Value value = column.role == Role::ThrottleMask ? read_throttle_mask(cell)
                                                        : read_throttle_flag(cell, column.throttle_bit);
  Reading& mask = row.readings.throttle;
  const auto bits = [](Reading reading) { return static_cast<std::uint64_t>(reading.value_or(0)); };
  mask =
      mask || value.reading ? Reading{static_cast<double>(bits(mask) | bits(value.reading))} : value.reading;
  return value;
}

// False when the row should have a time and has none.
Result<bool> TableReader::read_time(const std::vector<std::string_view>& cells, Row& row) {
  Result<std::optional<Timestamp>> stamp;
  if (time_column_ && date_column_) {
    stamp = times_.read(fmt::format("{} {}", cells[*date_column_], cells[*time_column_]));
    if (stamp && !*stamp) stamp = times_.read(cells[*time_column_], layout_.columns[*time_column_].scale);
  } else if (time_column_) {
    stamp = times_.read(cells[*time_column_], layout_.columns[*time_column_].scale);
  } else if (!time_prefix_.empty()) {
    stamp = time_prefix_.contains(':') ? times_.read_line(time_prefix_) : times_.read(time_prefix_);
  } else {
    row.stamp = dated_by_line_;
    return true;
  }
  if (!stamp) return error_of(stamp);
  row.stamp = *stamp;
  return stamp->has_value();
}

void TableReader::note_unscaled_ratios() {
  for (const auto [column, reader, header] : std::views::zip(layout_.columns, readers_, layout_.headers)) {
    if (column.unit != Unit::Percent || column.from_vendor || column.unit_stated || !reader.only_fractions())
      continue;
    if (options_->mappings.empty()) continue;
    issues_->note(
        "unscaled-ratio-" + header,
        fmt::format("Column '{}' was read as a percentage, but never passes 1. If it runs from 0 to 1, end "
                    "its --map in :ratio.",
                    header));
  }
}

}  // namespace gpusol
