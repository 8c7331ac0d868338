#include "sources/logs/records/record_reader.hpp"

#include <ranges>

#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr std::size_t fields_to_sample = 60'000, records_of_pipe_to_sample = 32;
constexpr std::size_t max_names = 4096;

}  // namespace

// Reads lines until there is one more record, or the log ends.
Result<> RecordReader::parse_more() {
  for (const auto count = records_.size(); records_.size() == count && !at_end_;) {
    const auto line = lines_->next();
    at_end_ = !line;
    if (at_end_) {
      parser_->finish(records_);
    } else if (const auto added = parser_->add_line(*line, records_); !added) {
      return failure("line {}: {}", line->number, added.error());
    }
  }
  return {};
}

// A name that is new is judged by the values of the records ahead. The others keep their samples.
Result<> RecordReader::learn_names() {
  const auto known = names_.size();
  std::size_t fields = 0;
  for (std::size_t at = 0;
       fields < fields_to_sample && (!lines_->is_pipe() || at < records_of_pipe_to_sample); ++at) {
    if (at == records_.size()) {
      if (auto parsed = parse_more(); !parsed) return parsed;
      if (at == records_.size()) break;
    }
    fields += records_[at].fields.size() + 4;
    for (const auto& [name, value] : records_[at].fields) {
      const auto [place, is_new] = places_.try_emplace(name, names_.size());
      if (is_new) {
        names_.push_back(name);
        samples_.emplace_back();
      }
      if (place->second >= known) samples_[place->second].add(value);
    }
    if (names_.size() > max_names) {
      return failure(
          "line {}: its records have over {} different names, which no log of GPUs has. Check that this is "
          "the "
          "right file",
          records_[at].line, max_names);
    }
  }
  if (maker_) {
    if (auto finished = maker_->finish(); !finished) return finished;
  }
  maker_.emplace(make_layout(names_, samples_, *options_),
                 options_->decimal_mark == 0 ? parser_->decimal_mark() : options_->decimal_mark, times_,
                 *issues_);
  return {};
}

Result<bool> RecordReader::make_row(const Record& record, Row& row) {
  const auto is_new = [this](const RecordField& field) { return !places_.contains(field.name); };
  if (!maker_ || std::ranges::any_of(record.fields, is_new)) {
    if (const auto learned = learn_names(); !learned) return error_of(learned);
  }
  if (!maker_) return false;
  cells_.assign(names_.size(), {});
  for (const auto& [name, value] : record.fields) cells_[places_.at(name)] = trim(value);
  const auto outcome = maker_->make(cells_, {{.number = record.line}, record.node}, row);
  if (!outcome) return failure("line {}: {}", record.line, outcome.error());
  if (*outcome == RowMaker::Outcome::NoRow) issues_->count(LeftOut::OtherLine, record.line);
  if (*outcome != RowMaker::Outcome::Sample) return false;
  if (!record.time.empty() && !maker_->time_column()) {
    const auto stamp = times_.read(record.time);
    if (!stamp) return failure("line {}: {}", record.line, stamp.error());
    row.stamp = *stamp;
  }
  row.starts_round = record.starts_round;
  maker_->share_stamp(row);
  return any_row_ = true;
}

Result<bool> RecordReader::finish() {
  if (!maker_) return false;
  for (const auto& mapping : options_->mappings) {
    if (positions_of(mapping, names_).empty())
      return failure("it has no field '{}' for --map", mapping.header);
  }
  if (!any_row_ && !maker_->layout().has_readings())
    return std::unexpected{maker_->layout().explain_no_readings()};
  return maker_->finish().transform([] { return false; });
}

Result<bool> RecordReader::next(Row& row) {
  if (maker_ && maker_->next_of_line(row)) return true;
  for (;;) {
    if (records_.empty()) {
      if (const auto parsed = parse_more(); !parsed) return error_of(parsed);
      if (records_.empty()) return finish();
    }
    auto made = make_row(records_.front(), row);
    records_.pop_front();
    if (!made || *made) return made;
  }
}

}  // namespace gpusol
