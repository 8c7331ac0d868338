#include <simdjson.h>

#include <ranges>

#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"
#include "sources/logs/records/json_records.hpp"
#include "sources/logs/records/long_form.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

/// Cuts the text into objects. Those of an outermost array are parsed one by one, so it can have any length.
class JsonRecordParser final : public RecordParser {
 public:
  explicit JsonRecordParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    // An object that starts at the margin is a new one, so the one before has lost its end.
    if (depth_ > 0 && !in_array_ && line.text.starts_with('{')) drop_object(LeftOut::MalformedRow);
    auto text = trim(line.text);
    if (!line.time.empty()) time_ = line.time;
    if (depth_ == 0 && !in_array_ && !starts_json_record(text)) {
      if (auto time = time_on_line(text); !time.empty()) {
        time_ = std::move(time);
      } else if (!text.empty()) {
        issues_->count(LeftOut::OtherLine, line.number);
      }
      return {};
    }
    while (!text.empty()) {
      if (depth_ == 0) skip_to_object(text, line);
      if (!take_object(text)) continue;
      if (auto parsed = parse_object(records); !parsed) return parsed;
    }
    if (object_.size() <= largest_json_object) return {};
    return failure("it has a JSON object of over {} MiB, the most that one may have. Save it as JSON lines",
                   largest_json_object >> 20U);
  }

  void finish(std::deque<Record>& records) override {
    if (depth_ > 0) drop_object(LeftOut::CutOff);
    long_form_.finish(records);
  }

 private:
  void drop_object(LeftOut why) {
    issues_->count(why, start_.line);
    object_.clear();
    depth_ = 0;
  }

  void skip_to_object(std::string_view& text, const LogLine& line) {
    for (const char c : take_while(text, [](char each) { return each != '{'; })) {
      if (c == '[') position_ = 0;
      if (c == '[' || c == ']') in_array_ = c == '[';
    }
    start_ = {.line = line.number, .node = std::string{line.node}, .time = time_};
  }

  // Moves text to `object_`, and returns whether that is complete. No string goes on past a line's end.
  bool take_object(std::string_view& text) {
    for (bool in_string = false; !text.empty();) {
      // Python writes these, and JSON does not have them.
      if (!in_string &&
          (take_prefix(text, "NaN") || take_prefix(text, "Infinity") || take_prefix(text, "-Infinity"))) {
        object_ += "null";
        continue;
      }
      const char c = text.front();
      const auto taken = text.substr(0, in_string && c == '\\' ? 2 : 1);
      object_ += taken;
      text.remove_prefix(taken.size());
      if (c == '"') in_string = !in_string;
      if (!in_string && c == '{') ++depth_;
      if (!in_string && c == '}' && --depth_ == 0) return true;
    }
    return false;
  }

  Result<> parse_object(std::deque<Record>& records) {
    simdjson::dom::object object;
    const auto error = parser_.parse(object_).get(object);
    if (error == simdjson::DEPTH_ERROR)
      return failure("its JSON is nested too deep. Check that this is the right file");
    if (error != simdjson::SUCCESS) {
      drop_object(LeftOut::MalformedRow);
      return {};
    }
    object_.clear();
    // nvtop's snapshot is an array of GPUs, which have no index.
    if (in_array_ && object["device_name"].is_string() && object["gpu_util"].is_string() &&
        object["timestamp"].error() != simdjson::SUCCESS)
      start_.fields.emplace_back("index", std::to_string(position_));
    start_.starts_round = in_array_ && position_++ == 0;
    auto found = records_in_json(object, std::move(start_));
    if (!found) return error_of(found);
    for (Record& record : *found) {
      if (auto added = add_record(std::move(record), records); !added) return added;
    }
    return {};
  }

  // {"time": 1, "metric": "gpu_util", "value": 90} holds only a part of a sample.
  Result<> add_record(Record record, std::deque<Record>& records) {
    const auto is_value = [](const RecordField& field) {
      return field.name.size() <= 12 && lower_case(field.name).contains("val");
    };
    if (std::ranges::any_of(record.fields, is_value)) {
      const auto names =
          record.fields | std::views::transform(&RecordField::name) | std::ranges::to<std::vector>();
      const auto cells = record.fields | std::views::transform(&RecordField::value) |
                         std::ranges::to<std::vector<std::string_view>>();
      if (const auto form = LongForm::of(names); form && !is_dcgm_name(cells[form->metric]))
        return long_form_.add(*form, names, cells, {record.line, record.node, record.time});
    }
    records.push_back(std::move(record));
    return {};
  }

  LongFormJoiner long_form_;
  ReadIssues* issues_;
  simdjson::dom::parser parser_;
  std::string object_, time_;
  Record start_;  ///< Of the object in hand.
  int depth_ = 0;
  bool in_array_ = false;
  int position_ = 0;
};

}  // namespace

std::unique_ptr<RecordParser> json_parser(ReadIssues& issues) {
  return std::make_unique<JsonRecordParser>(issues);
}

bool starts_json_record(std::string_view line) {
  if (line == "[") return true;
  if (take_prefix(line, "[")) line = trim(line);
  return take_prefix(line, "{") && (trim(line).empty() || trim(line).starts_with('"'));
}

}  // namespace gpusol
