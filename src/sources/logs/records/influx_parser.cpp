#include <algorithm>

#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

// Null unless the line is about a GPU. `telegraf --test` starts each line with "> ".
const Regex* match_influx_line(std::string_view line) {
  thread_local Regex regex =
      Regex::compile(
          R"re(^(?:> )?(?<measurement>\w*(?:nvidia|gpu|rocm|dcgm)\w*)(?<tags>(?:,[\w.-]+=(?:[^\\ ,]|\\.)++)*+))re"
          R"re( (?<fields>(?:[\w.-]+=(?:"(?:[^"\\]|\\.)*+"|[\w.+-]++),?)++)(?: (?<time>\d{10,19}))?$)re")
          .value();
  return line.size() < 16'384 && line.contains('=') && regex.search(line) ? &regex : nullptr;
}

// Adds those of `name=value,name=value`. A backslash or quotes protect a comma.
void add_influx_pairs(std::string_view text, Record& record) {
  while (!text.empty()) {
    take_prefix(text, ",");
    const auto name = take_until(text, '=');
    std::string value;
    for (bool in_quotes = false; !text.empty() && (in_quotes || text.front() != ','); text.remove_prefix(1)) {
      if (text.front() == '"') {
        in_quotes = !in_quotes;
        continue;
      }
      if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
      value += text.front();
    }
    // A whole number ends in "i" or "u".
    if ((value.ends_with('i') || value.ends_with('u')) && to_number(value.substr(0, value.size() - 1)))
      value.pop_back();
    if (!name.empty()) record.fields.emplace_back(std::string{name}, std::move(value));
  }
}

class InfluxParser final : public RecordParser {
 public:
  explicit InfluxParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    const auto text = trim(line.text);
    if (text.empty()) return {};
    const Regex* regex = match_influx_line(text);
    const bool is_ours = measurement_.empty() || text.contains(measurement_ + ',');
    if (regex == nullptr || (!measurement_.empty() && regex->group("measurement") != measurement_)) {
      const bool is_damaged = regex == nullptr && is_ours && !measurement_.empty();
      issues_->count(is_damaged ? LeftOut::MalformedRow : LeftOut::OtherLine, line.number);
      return {};
    }
    const auto time = regex->group("time");
    if (measurement_.empty()) time_digits_ = time.size();
    measurement_ = regex->group("measurement");
    // The time comes last, so it shows whether the line is whole.
    if (time.size() != time_digits_ || (time.empty() && !line.ended)) {
      issues_->count(line.ended ? LeftOut::MalformedRow : LeftOut::CutOff, line.number);
      return {};
    }
    Record& record = records.emplace_back(line.number, std::string{line.node}, std::string{line.time});
    add_influx_pairs(regex->group("tags"), record);
    add_influx_pairs(regex->group("fields"), record);
    // Telegraf keeps nvidia-smi's fields and units, with "_" for ".".
    for (RecordField& field : record.fields) {
      if (measurement_ == "nvidia_smi") std::ranges::replace(field.name, '_', '.');
    }
    if (!time.empty()) record.fields.emplace_back("timestamp", std::string{time});
    return {};
  }

 private:
  ReadIssues* issues_;
  std::string measurement_;  ///< The first one that is about GPUs. Others list their processes, for example.
  std::size_t time_digits_ = 0;
};

}  // namespace

std::unique_ptr<RecordParser> influx_parser(ReadIssues& issues) {
  return std::make_unique<InfluxParser>(issues);
}

bool is_influx_line(std::string_view line) {
  const Regex* regex = match_influx_line(line);
  return regex != nullptr && (!regex->group("tags").empty() || !regex->group("time").empty());
}

}  // namespace gpusol
