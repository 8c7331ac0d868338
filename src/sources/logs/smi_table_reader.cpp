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
    const std::string plain = without_styling(line->text);
    line->text = trim(plain);
    if (line->text.empty() || line->text.starts_with("+-") || line->text.starts_with("|-") ||
        line->text.starts_with("|="))
      continue;
    Progress& progress = progress_of_node_[std::string{line->node}];
    const bool is_boxed = line->text.starts_with('|');
    const auto stamp = is_boxed ? times_.read_prefix(*line) : times_.read_line(line->text);
    if (!stamp) return failure("line {}: {}", line->number, stamp.error());
    if (!is_boxed) {
      if (*stamp) progress.date_above = *stamp;
      if (!*stamp) issues_->count(LeftOut::OtherLine, line->number);
    } else if (!line->text.ends_with('|')) {
      progress.title.reset();
      issues_->count(line->ended ? LeftOut::MalformedRow : LeftOut::CutOff, line->number);
    } else if (read_boxed_line(*line, progress, row)) {
      if (!progress.table_time) progress.table_time = *stamp;
      row.gpu.node = line->node;
      row.stamp = progress.table_time;
      row.starts_round = std::exchange(progress.starts_round, false);
      return true;
    }
  }
  return false;
}

// Returns whether the row is complete.
bool SmiTableReader::read_boxed_line(const Line& line, Progress& progress, Row& row) {
  auto title = std::exchange(progress.title, std::nullopt);
  if (line.text.contains("Driver Version") || line.text.contains("NVIDIA-SMI")) {
    progress = {.section = Section::Gpus, .table_time = progress.date_above, .starts_round = true};
    return false;
  }
  if (line.text.contains("MIG devices:")) progress.section = Section::Slices;
  if (line.text.contains("rocesses:")) progress.section = Section::Other;

  const auto& cells = splitter_.split(line.text, '|');
  if (progress.section == Section::Other || cells.size() < 5) return false;
  row.line = line.number;
  if (progress.section == Section::Slices) return read_slice(cells, row);
  if (title && !cells[2].contains(':')) {
    row = *std::move(title);
    row.line = line.number;
    read_gpu_figures(cells, row);
    return true;
  }
  if (read_gpu_title(cells, row)) progress.title = row;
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
