#include "sources/logs/columns/row_maker.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"

namespace gpusol {
namespace {

// "3", "card3", "cuda:3" and "GPU 3". A data frame with gaps saves whole numbers as "3.0".
std::optional<int> gpu_index_in(std::string_view cell) {
  if (!is_digit(cell.front())) {
    const auto word = lower_case(take_while(cell, is_letter));
    if (word != "gpu" && word != "card" && word != "cuda" && word != "nvidia") return std::nullopt;
    take_while(cell, [](char c) { return c == ' ' || c == ':' || c == '_' || c == '-' || c == '#'; });
    if (cell.size() > 4) return std::nullopt;  // The start of a UUID can have digits only.
  }
  const auto index = to_integer(cell.ends_with(".0") ? cell.substr(0, cell.size() - 2) : cell);
  return index >= 0 ? index : std::nullopt;
}

void read_gpu_cell(std::string_view cell, RowIdentity& gpu) {
  if (cell.size() == 1 && is_digit(cell.front())) {
    gpu.index = cell.front() - '0';
    gpu.label.clear();
  } else if (const auto index = gpu_index_in(cell)) {
    // The numbers of device files need not be nvidia-smi's.
    if (!gpu.index || is_digit(cell.front())) gpu.index = index;
    gpu.label.clear();
  } else if (cell.starts_with("GPU-")) {
    gpu.uuid = cell;
  } else if (!gpu.index && !titles_summary(cell)) {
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

}  // namespace

RowMaker::RowMaker(Layout layout, char decimal_mark, TimestampReader& times, ReadIssues& issues)
    : layout_{std::move(layout)},
      decimal_mark_{decimal_mark},
      times_{&times},
      issues_{&issues},
      readers_(layout_.columns.size()),
      places_(std::max<std::size_t>(layout_.gpus.size(), 1)),
      names_gpu_{layout_.names_gpu()},
      is_of_processes_{layout_.is_of_processes()} {
  for (const auto [position, column] : std::views::enumerate(layout_.columns)) {
    if (column.role == Role::Timestamp) time_column_ = position;
    if (column.role == Role::Date) date_column_ = position;
    if (column.role == Role::MetricName) name_column_ = position;
    if (column.holds_readings()) places_[std::max(column.gpu, 0)].values.push_back(position);
    if (!column.is_identity()) continue;
    for (const auto [gpu, places] : std::views::enumerate(places_)) {
      if (column.gpu < 0 || column.gpu == gpu) places.identities.push_back(position);
    }
  }
}

Result<RowMaker::Outcome> RowMaker::make(std::span<const std::string_view> cells, const LogLine& line,
                                         Row& row) {
  row.clear();
  left_out_.clear();
  const auto filled =
      layout_.gpus.empty() ? fill_row(cells, places_.front(), row) : fill_rows_of_gpus(cells, row);
  if (!filled) return error_of(filled);
  if (!*filled) return Outcome::NoRow;
  if (time_column_) {
    const auto stamp = read_time(cells, *time_column_);
    if (!stamp) return error_of(stamp);
    if (!*stamp) {
      rows_of_line_.clear();
      issues_->count(line.ended ? LeftOut::BadTime : LeftOut::CutOff, line.number);
      return Outcome::BadTime;
    }
    row.stamp = *stamp;
  }
  for (const LeftOut why : left_out_) issues_->count(why, line.number);
  row.line = line.number;
  if (!line.node.empty() && row.gpu.node.empty()) {
    row.gpu.node = line.node;
    for (Row& other : rows_of_line_) other.gpu.node = line.node;
  }
  any_row_ = true;
  return Outcome::Sample;
}

bool RowMaker::next_of_line(Row& row) {
  if (rows_of_line_.empty()) return false;
  row = std::move(rows_of_line_.back());
  rows_of_line_.pop_back();
  return true;
}

void RowMaker::share_stamp(const Row& first) {
  for (Row& other : rows_of_line_) {
    other.stamp = first.stamp;
    other.line = first.line;
  }
}

// False unless a cell holds a number or a marker for none, and the cells name a GPU where they should.
Result<bool> RowMaker::fill_row(std::span<const std::string_view> cells, const Places& places, Row& row) {
  bool understood = false;
  for (const std::size_t position : places.values) {
    const Column& column = layout_.columns[position];
    const auto cell = cells[position];
    if (const Reading usual = readers_[position].read_usual(cell, column, decimal_mark_)) {
      store(column, usual, row);
      understood = true;
    } else if (cell.data() != nullptr) {
      const auto value = read_value(position, cells, row);
      if (!value) return failure("column '{}': {}", layout_.headers[position], value.error());
      if (value->is_left_out()) left_out_.push_back(value->why);
      // Tables that also hold other things leave a GPU's cells empty between its samples.
      understood =
          understood || !value->is_left_out() || (value->why != LeftOut::NotANumber && !cell.empty());
    }
  }
  row.of_process = is_of_processes_;
  return understood && read_identity(cells, places, row);
}

Result<bool> RowMaker::fill_rows_of_gpus(std::span<const std::string_view> cells, Row& row) {
  rows_of_line_.clear();
  for (const auto [gpu, places] : std::views::zip(layout_.gpus, places_) | std::views::reverse) {
    const auto counted = left_out_.size();
    const auto filled = fill_row(cells, places, rows_of_line_.emplace_back(gpu));
    if (!filled) return filled;
    if (*filled) continue;
    rows_of_line_.pop_back();
    left_out_.resize(counted);
  }
  return next_of_line(row);
}

Result<Value> RowMaker::read_value(std::size_t position, std::span<const std::string_view> cells, Row& row) {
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
  const bool is_mask = column.role == Role::ThrottleMask;
  const Value value = is_mask ? read_throttle_mask(cell) : read_throttle_flag(cell, column.throttle_bit);
  if (column.throttle_is_share && value.reading.value_or(0) > 0) {
    row.partial_throttle = column.throttle_bit;
    row.partial_throttle_pct = std::min(100.0, to_number(cell).value_or(100));
  }
  Reading& mask = row.readings.throttle;
  if (value.reading) {
    constexpr std::uint32_t named_reasons = 0xfc;
    if (!mask) row.throttle_unlogged = named_reasons;
    row.throttle_unlogged &= is_mask ? 0 : ~column.throttle_covered;
  }
  const auto bits = [](Reading reading) { return static_cast<std::uint64_t>(reading.value_or(0)); };
  mask =
      mask || value.reading ? Reading{static_cast<double>(bits(mask) | bits(value.reading))} : value.reading;
  return value;
}

// False when a cell shows that the line is about no GPU.
bool RowMaker::read_identity(std::span<const std::string_view> cells, const Places& places, Row& row) const {
  for (const std::size_t position : places.identities) {
    const auto cell = cells[position];
    if (const bool is_number = !cell.empty() && is_digit(cell.front()); !is_number && absence_marker(cell))
      continue;
    switch (layout_.columns[position].role) {
      case Role::AnyId: read_gpu_cell(cell, row.gpu); break;
      case Role::Uuid: row.gpu.uuid = cell; break;
      case Role::PciAddress: row.gpu.pci_address = cell; break;
      case Role::Instance: row.instance_id = to_integer(cell); break;
      case Role::Node: row.gpu.node = cell; break;
      case Role::Pod: row.pod = cell; break;
      case Role::Namespace: row.name_space = cell; break;
      case Role::Job: row.job = cell; break;
      case Role::User: row.user = cell; break;
      case Role::Pid: row.pid = to_integer(cell).value_or(0); break;
      case Role::Name: row.name = cell; break;
      default:
        if (!read_entity(cell, row)) return false;
    }
  }
  // Where nothing else tells them apart, each pod or job has GPUs of its own.
  if (!names_gpu_ && row.gpu.node.empty()) row.gpu.node = row.pod.empty() ? row.job : row.pod;
  return !names_gpu_ || row.gpu.names_gpu();
}

Result<std::optional<Timestamp>> RowMaker::read_time(std::span<const std::string_view> cells,
                                                     std::size_t position) {
  if (date_column_) {
    auto stamp = times_->read(fmt::format("{} {}", cells[*date_column_], cells[position]));
    if (!stamp || *stamp) return stamp;
  }
  return times_->read(cells[position], layout_.columns[position].scale);
}

Result<> RowMaker::finish() {
  if (!any_row_) return {};
  for (const auto& [id, message] : layout_.notes) issues_->note(id, message);
  for (const auto [column, reader, header] : std::views::zip(layout_.columns, readers_, layout_.headers)) {
    if (column.role != Role::Figure) continue;
    const bool may_be_ratio = column.unit == Unit::Percent && column.scale == 1 && reader.only_fractions();
    if (column.unit_from_range && (reader.often_too_high() || (may_be_ratio && column.guessed &&
                                                               column.sol_source == SolSource::None))) {
      const char* units = column.unit == Unit::Percent ? "% or :ratio" : "UNIT";
      return failure(
          "the later values of the column '{0}' do not fit the unit that its first ones have. Say which it "
          "is, "
          "with --map '{0}={1}' and then :{2}",
          header, gpu_metrics.at(gpu_metric_index(column.field)).key, units);
    }
    if (may_be_ratio && column.is_mapped && !column.unit_stated) {
      issues_->note(
          "unscaled-ratio-" + header,
          fmt::format("Column '{}' was read as a percentage, but never passes 1. If it runs from 0 to 1, end "
                      "its --map in :ratio.",
                      header));
    }
  }
  return dcgm_values_.check_ratios();
}

}  // namespace gpusol
