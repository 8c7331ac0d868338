#include <map>
#include <ranges>
#include <utility>

#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/columns/header_words.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

struct LabelledLine {
  std::optional<int> gpu;  ///< The last one that it names.
  std::string time;
  std::vector<RecordField> values;
  std::size_t without_gpu = 0;  ///< So many of the values stand before any GPU's number.
};

// rocm-smi writes "GPU[0] : GPU use (%): 50", and amd-smi "GPU: 0" above that GPU's values.
constexpr std::string_view labelled_pattern =
    R"((?i)\b(?:gpu|card|device|cuda)(?:[ _]?(?:id|index))?(?:[ #\[:=]|: )?(?<gpu>\d{1,2})\]?(?![\w%./]| ?(?:%|[MG]i?B|W\b|C\b|°)))"
    R"(|(?:\b(?:time|timestamp|date|ts) ?[:=] *|(?=\b\d+[/-]\d+[/-]\d+[ T]))(?<time>\d[\d/-]+[ T]\d\d:[\d:.]+(?:Z|[+-]\d\d:?\d\d)?|\d\d:\d\d:[\d.]+|1\d{9}(?:\.\d+)?))"
    R"(|(?<label>\b[a-z][\w.%°()\[\]-]*+(?: (?!(?:gpu|card)[ #]?\d)[a-z(\[%][\w.%°()\[\]-]*+){0,6}+)['"]?(?: *[:=] *['"]?| +(?=[\d.]+ ?(?:%|[MG]i?B|W\b|(?:°)?C\b))))"
    R"((?<value>\d+(?:\.\d+)?(?: ?(?:%|[KMG]i?B\b|[MG]\b|m?W\b|(?:°)?C\b|MHz))?)(?![\w:-]|\.\d))"
    R"((?: ?/ ?(?<whole>\d+(?:\.\d+)?)(?<unit> ?(?:[KMG]i?B|[MG]|m?W)\b)?)?)";

void add_labelled_value(const Regex& regex, LabelledLine& line) {
  std::string label{regex.group("label")};
  const HeaderWords words = words_of(label);
  std::string value{regex.group("value")};
  const bool has_unit = !to_number(value) || !words.unit.empty() || !regex.group("whole").empty();
  // Any other label, such as "loss" or "step", would end a sample when it repeats.
  if ((words.tags & ~(tag::gpu | tag::id | tag::name | tag::time | tag::other)) == 0 &&
      !(words.has(tag::gpu) && has_unit))
    return;
  if (words.has_unknown || words.has(tag::time)) return;
  if (line.gpu && !words.gpu && !words.is_hosts()) label = fmt::format("GPU {} {}", *line.gpu, label);
  if (!line.gpu) ++line.without_gpu;
  if (const auto whole = regex.group("whole"); !whole.empty()) {
    const auto unit = regex.group("unit");
    if (to_number(value)) value += unit;
    if (words.has(tag::memory)) {
      line.values.emplace_back(label + " used", value);
      if (!line.gpu) ++line.without_gpu;
      const char* own = words.has(tag::gpu) ? "VRAM" : "memory";
      line.values.emplace_back(fmt::format("{}{} total", line.gpu ? fmt::format("GPU {} ", *line.gpu) : "",
                                           words.is_hosts() ? "RAM" : own),
                               fmt::format("{}{}", whole, unit));
      return;
    }
  }
  line.values.emplace_back(std::move(label), std::move(value));
}

LabelledLine labels_on_line(std::string_view styled) {
  thread_local Regex regex = Regex::compile(labelled_pattern).value();
  const std::string plain = without_styling(styled.substr(0, 4096));
  LabelledLine line;
  for (std::string_view rest = plain; !rest.empty() && regex.search(rest);) {
    if (const auto gpu = to_integer(regex.group("gpu"))) line.gpu = gpu;
    if (const auto time = regex.group("time"); !time.empty()) line.time = time;
    if (!regex.group("label").empty()) add_labelled_value(regex, line);
    rest = {regex.group(0).end(), rest.end()};
  }
  return line;
}

class LabelledTextParser final : public RecordParser {
 public:
  explicit LabelledTextParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    if (trim(line.text).empty()) return {};
    auto& [record, gpu, time] = nodes_[std::string{line.node}];
    LabelledLine found = labels_on_line(line.text);
    if (found.values.empty() && found.time.empty()) found.time = time_on_line(line.text);
    if (!found.time.empty() || !line.time.empty()) time = found.time.empty() ? line.time : found.time;
    if (!found.time.empty() && found.values.empty()) end_record(record, records);
    if (found.values.empty() && found.time.empty() && !found.gpu)
      issues_->count(LeftOut::OtherLine, line.number);
    // A last value that has lost its unit or digits cannot be told from a whole one.
    if (!line.ended && is_digit(trim(line.text).back()) && !found.values.empty()) {
      found.values.pop_back();
      issues_->count(LeftOut::CutOff, line.number);
    }
    for (RecordField& field : found.values | std::views::take(found.without_gpu)) {
      const HeaderWords words = words_of(field.name);
      if (gpu && !words.gpu && !words.is_hosts()) field.name = fmt::format("GPU {} {}", *gpu, field.name);
    }
    // A line that names a GPU and has no values is the title of those below.
    if (found.gpu) gpu = found.gpu;
    const auto repeats = [&](const RecordField& field) {
      return std::ranges::contains(record.fields, field.name, &RecordField::name);
    };
    if (std::ranges::any_of(found.values, repeats) || record.fields.size() > 1000)
      end_record(record, records);
    if (record.fields.empty()) record = {.line = line.number, .node = std::string{line.node}, .time = time};
    record.fields.append_range(found.values);
    return {};
  }

  void finish(std::deque<Record>& records) override {
    for (auto& [node, state] : nodes_) end_record(state.record, records);
  }

 private:
  struct State {
    Record record;
    std::optional<int> gpu;  ///< That the lines above named last.
    std::string time;
  };

  static void end_record(Record& record, std::deque<Record>& records) {
    if (!record.fields.empty()) records.push_back(std::exchange(record, {}));
  }

  ReadIssues* issues_;
  std::map<std::string, State> nodes_;
};

}  // namespace

std::unique_ptr<RecordParser> labelled_text_parser(ReadIssues& issues) {
  return std::make_unique<LabelledTextParser>(issues);
}

bool has_gpu_label(std::string_view line) {
  const std::string text = lower_case(line);
  if (!text.contains("gpu") && !text.contains("gfx") && !text.contains("vram") && !text.contains("util"))
    return false;
  return std::ranges::any_of(labels_on_line(line).values, [](const RecordField& field) {
    const HeaderWords words = words_of(field.name);
    return !words.is_hosts() && !words.has(tag::other) && (words.has(tag::gpu) || words.tags == tag::util);
  });
}

}  // namespace gpusol
