#include "sources/logs/scrape_reader.hpp"

#include "base/strings.hpp"

namespace gpusol {

void start_dcgm_row(const DcgmOrigin& origin, Row& row) {
  row.clear();
  row.partial = true;
  row.gpu.node = origin.node;
  row.gpu.uuid = origin.uuid;
  row.gpu.index = origin.index;
  row.gpu.pci_address = origin.pci_address;
  row.name = origin.model;
  row.instance_id = origin.instance_id;
  row.slice_name = origin.profile;
  row.pod = origin.pod;
  row.name_space = origin.name_space;
  row.job = origin.job;
}

void store_xid_count(const Labels& labels, std::string_view count, Row& row) {
  // A GPU without errors has a series without the label.
  const auto xid = labels.find("xid");
  row.xid = xid == labels.end() ? 0 : to_integer(xid->second).value_or(0);
  row.xid_count = to_number(count).value_or(0);
  row.readings.last_xid = Missing::NoneSeen;
}

Result<bool> ScrapeReader::next(Row& row) {
  while (auto line = lines_->next()) {
    line->text = trim(line->text);
    if (line->text.empty() || line->text.starts_with("# HELP") || line->text.starts_with("# TYPE")) continue;
    if (is_dcgm_name(line->text)) {
      const auto of_prefix = times_.read_prefix(*line);
      if (!of_prefix) return failure("line {}: {}", line->number, of_prefix.error());
      if (*of_prefix) dated_by_line_ = *of_prefix;
      if (read_sample(*line, row)) return true;
      continue;
    }
    const auto stamp = times_.read_line(line->text);
    if (!stamp) return failure("line {}: {}", line->number, stamp.error());
    if (*stamp) {
      dated_by_line_ = *stamp;
      end_scrape();
    } else {
      issues_->count(LeftOut::OtherLine, line->number);
    }
  }
  return dcgm_values_.check_ratios().transform([] { return false; });
}

void ScrapeReader::end_scrape() {
  std::swap(last_scrape_, this_scrape_);
  this_scrape_.clear();
}

bool ScrapeReader::read_sample(const LogLine& line, Row& row) {
  const auto sample = parse_exposition_line(line.text);
  if (!sample) {
    issues_->count(line.ended ? LeftOut::MalformedRow : LeftOut::CutOff, line.number);
    return false;
  }

  const auto* field = find_dcgm_field(sample->name);
  if (field == nullptr && !is_xid_count(sample->name)) return false;

  start_dcgm_row(dcgm_origin(sample->labels), row);
  row.label = value_of_label(sample->labels, label_);
  if (row.gpu.node.empty()) row.gpu.node = line.node;
  row.line = line.number;
  row.stamp =
      sample->time_ms.empty() ? dated_by_line_ : unix_stamp(to_number(sample->time_ms).value_or(-1) / 1000);
  if (!row.gpu.names_gpu() || (!row.stamp && !sample->time_ms.empty())) {
    issues_->count(row.gpu.names_gpu() ? LeftOut::BadTime : LeftOut::MalformedRow, line.number);
    return false;
  }
  const auto series =
      std::hash<std::string_view>{}(sample->series) ^ std::hash<std::string_view>{}(line.node);
  if (this_scrape_.contains(series)) end_scrape();
  row.starts_round = this_scrape_.empty();
  this_scrape_[series] = sample->value.size();
  // People paste scrapes without the last line end, so only a value that lost digits counts as cut.
  if (!line.ended && sample->value.size() < last_scrape_[series]) {
    issues_->count(LeftOut::CutOff, line.number);
    return false;
  }

  if (field == nullptr) {
    store_xid_count(sample->labels, sample->value, row);
  } else if (const Value value = dcgm_values_.store(*field, sample->value, row); value.is_left_out()) {
    issues_->count(value.why, line.number);
  }
  return true;
}

}  // namespace gpusol
