#include "sources/logs/smi_table_reader.hpp"

#include <utility>

#include "base/strings.hpp"
#include "sources/logs/values.hpp"

namespace gpusol {
namespace {

// "0  NVIDIA A40   On" and "00000000:31:00.0 Off". Windows has the driver model in place of "On".
bool read_gpu_title(const std::vector<std::string_view>& cells, Row& row) {
  auto title = cells[1];
  const auto index = to_integer(take_word(title));
  const auto address = word_at(cells[2], 0);
  if (!index || !(address.contains(':') || address == "N/A")) return false;
  row.clear();
  row.gpu.index = index;
  if (address.contains(':')) row.gpu.pci_address = address;
  row.name = trim(title.substr(0, title.rfind(' ')));
  return true;
}

}  // namespace

Result<bool> SmiTableReader::next(Row& row) {
  while (auto line = lines_->next()) {
    line->text = trim(line->text);
    if (line->text.empty() || line->text.starts_with("+-")) continue;
    if (!line->text.starts_with('|')) {
      const auto stamp = times_.read_line(line->text);
      if (!stamp) return failure("line {}: {}", line->number, stamp.error());
      if (*stamp) {
        date_above_ = *stamp;
      } else {
        issues_->count(LeftOut::OtherLine, line->number);
      }
    } else if (!line->text.ends_with('|')) {
      issues_->count(line->ended ? LeftOut::MalformedRow : LeftOut::CutOff, line->number);
    } else if (read_boxed_line(*line, row)) {
      row.stamp = table_time_;
      row.starts_round = std::exchange(starts_round_, false);
      return true;
    }
  }
  return false;
}

// Returns whether the row is complete.
bool SmiTableReader::read_boxed_line(const Line& line, Row& row) {
  const bool had_title = std::exchange(awaits_figures_, false);
  if (line.text.contains("Driver Version") || line.text.contains("NVIDIA-SMI")) {
    section_ = Section::Gpus;
    table_time_ = std::exchange(date_above_, std::nullopt);
    starts_round_ = true;
    return false;
  }
  if (line.text.contains("MIG devices:")) section_ = Section::Slices;
  if (line.text.contains("rocesses:")) section_ = Section::Other;

  const auto& cells = splitter_.split(line.text, '|');
  if (section_ == Section::Other || cells.size() < 5) return false;
  row.line = line.number;
  if (section_ == Section::Slices) return read_slice(cells, row);
  if (had_title && !cells[2].contains(':')) {
    read_gpu_figures(cells, row);
    return true;
  }
  awaits_figures_ = read_gpu_title(cells, row);
  return false;
}

// "0%  38C  P0  97W / 300W", "1835MiB / 46068MiB" and "29%  Default".
void SmiTableReader::read_gpu_figures(const std::vector<std::string_view>& cells, Row& row) {
  read_figure(word_at(cells[1], 0), &GpuReadings::fan_pct, row);
  read_figure(word_at(cells[1], 1), &GpuReadings::temperature_c, row);
  read_figure(word_at(cells[1], 3), &GpuReadings::power_w, row);
  read_figure(word_at(cells[1], 5), &GpuReadings::power_limit_w, row);
  const bool has_memory = cells[2].contains(" / ");
  read_figure(has_memory ? word_at(cells[2], 0) : cells[2], &GpuReadings::memory_used_bytes, row);
  read_figure(has_memory ? word_at(cells[2], 2) : cells[2], &GpuReadings::memory_total_bytes, row);
  read_figure(word_at(cells[3], 0), &GpuReadings::busy_pct, row);
}

// "0  2  0  0" (GPU, GPU instance, compute instance, device) and "22MiB / 71424MiB". Compute
// instances share their GPU instance's memory, so their rows repeat it.
bool SmiTableReader::read_slice(const std::vector<std::string_view>& cells, Row& row) {
  const auto index = to_integer(word_at(cells[1], 0));
  const auto instance = to_integer(word_at(cells[1], 1));
  if (!index || !instance) return false;
  row.clear();
  row.gpu.index = index;
  row.instance_id = instance;
  row.partial = true;
  read_figure(word_at(cells[2], 0), &GpuReadings::memory_used_bytes, row);
  read_figure(word_at(cells[2], 2), &GpuReadings::memory_total_bytes, row);
  return true;
}

void SmiTableReader::read_figure(std::string_view text, GpuField field, Row& row) {
  char decimal_mark = '.';
  const Value value = CellReader{}
                          .read(text, reading_column(field), decimal_mark)
                          .value_or(Value{.why = LeftOut::NotANumber});
  row.readings.*field = value.reading;
  if (!value.reading) issues_->count(value.why, row.line);
}

}  // namespace gpusol
