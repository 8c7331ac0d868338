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
  std::string_view memory_owner;  ///< A label for the memory that it names last.
  bool names_host = false;        ///< In a label that is not among the values.
  std::size_t without_gpu = 0;    ///< So many of the values stand before any GPU's number.
};

// rocm-smi writes "GPU[0] : GPU use (%): 50", and amd-smi "GPU: 0" above that GPU's values.
constexpr std::string_view labelled_pattern =
    R"((?i)\b(?:gpu|card|device|cuda)(?:[ _]?(?:id|index))?(?:[ #\[:=]|: )?(?<gpu>\d{1,2})\]?(?![\w%./]| ?(?:%|[MG]i?B|W\b|C\b|°)))"
    R"(|(?:\b(?:time|timestamp|date|ts) ?[:=] *|(?=\b\d+[/-]\d+[/-]\d+[ T]))(?<time>\d[\d/-]+[ T]\d\d:[\d:.]+(?:Z|[+-]\d\d:?\d\d)?|\d\d:\d\d:[\d.]+|1\d{9}(?:\.\d+)?))"
    R"(|\b(?<ctime>[a-z]{3} [a-z]{3} +\d+ \d\d:\d\d:\d\d \d{4}(?: [+-]\d{4})?))"
    R"(|\b(?:time|elapsed|t) ?[:=] *(?<elapsed>\d+(?:\.\d+)?) ?s(?:ec)?\b)"
    R"(|\b(?<size>\d+(?:\.\d+)? ?(?:[KMG]i?B|%(?= util))) (?<state>used|free|total|available|util\w*)\b(?! ?[:=(]| [\d.]| mem))"
    R"(|(?<label>\b[a-z][\w.%°()\[\]-]*+(?: (?!(?:gpu|card)[ #]?\d)[a-z(\[%][\w.%°()\[\]-]*+){0,6}+)['"]?(?: *[:=] *['"]?| +(?=[\d.]+(?: ?/ ?[\d.]+)? ?(?:%|[MG]i?B|W\b|(?:°)?C\b))))"
    R"((?<value>\d+(?:,\d{1,3}(?=[\d.]*(?: ?/ ?[\d,.]+)? ?(?:%|[KMG]i?B|m?W\b|°)))?(?:\.\d+)?)"
    R"((?: ?(?:%|[KMG]i?B\b|[MG]\b|m?W\b|(?:°)?C\b|MHz))?)(?![\w:-]|\.\d|(?<=\d),\d))"
    R"((?: ?/ ?(?<whole>\d+(?:,\d{1,3}(?=[\d.]* ?[KMG]i?B))?(?:\.\d+)?)(?<unit> ?(?:[KMG]i?B|[MG]|m?W)\b)?)?)"
    R"((?<after>(?<=B) (?:used|free|total|available|allocated|reserved|cached|peak)\b(?! ?[:=(]| [\d.]| mem))?)";

// A value can also be followed by what it is, as in "800 MiB free". Empty if the line does not show whose
// that is.
std::string label_of_value(const Regex& regex, LabelledLine& line) {
  const bool has_label = regex.group("size").empty();
  std::string label{regex.group(has_label ? "label" : "state")};
  label += regex.group("after");
  const HeaderWords words = words_of(label);
  if (words.has(tag::memory)) {
    line.memory_owner = words.has(tag::gpu) ? "VRAM " : "memory ";
    if (words.is_hosts()) line.memory_owner = "RAM ";
  }
  // A bare "used" is about the memory that the line named before.
  const bool is_bare =
      !words.has_unknown && (words.tags == tag::used || words.tags == tag::free || words.tags == tag::total);
  if (is_bare && !line.memory_owner.empty()) return label.insert(0, line.memory_owner);
  return has_label || line.gpu ? label : "";
}

void add_labelled_value(const Regex& regex, LabelledLine& line) {
  std::string label = label_of_value(regex, line);
  std::string value = fmt::format("{}{}", regex.group("value"), regex.group("size"));  // One is empty.
  const HeaderWords words = words_of(label);
  // It shows that a bare "mem" or "temp" beside it may be the host's.
  if (words.has(tag::host) && words.has_unknown) line.names_host = true;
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
    if (is_digit(value.back())) value += unit;
    if (words.has(tag::memory)) {
      line.values.emplace_back(words.has(tag::free) ? label : label + " used", value);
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

// "GPU 0: 45% 900MiB / 8192MiB 110W 55C" has only the units to go by.
void add_values_without_labels(std::string_view text, int gpu, LabelledLine& line) {
  thread_local Regex regex =
      Regex::compile(
          R"(\G[ ,|:]++(?:(?<util>\d+(?:\.\d+)? ?%)|(?<power>\d+(?:\.\d+)? ?W)(?: ?/ ?[\d.]+ ?W)?)"
          R"(|(?<temp>\d+(?:\.\d+)? ?(?:°)?C)|(?<used>\d+(?:\.\d+)?)(?: ?[MG]i?B)? ?/ ?(?<total>\d+(?:\.\d+)?) ?(?<unit>[MG]i?B)(?: \([\d.]+ ?%\))?))")
          .value();
  std::vector<RecordField> values;
  for (; !trim(text).empty(); text.remove_prefix(regex.group(0).size())) {
    if (!regex.search(text)) return;
    for (const char* name : {"util", "power", "temp", "used", "total"}) {
      if (regex.group(name).empty()) continue;
      std::string label = fmt::format("GPU {} {}{}", gpu, regex.group("unit").empty() ? "" : "VRAM ", name);
      if (std::ranges::contains(values, label, &RecordField::name)) return;
      values.emplace_back(std::move(label), fmt::format("{}{}", regex.group(name), regex.group("unit")));
    }
  }
  // A share alone could be that of memory.
  if (values.size() > 1) line.values = std::move(values);
}

LabelledLine labels_on_line(std::string_view styled) {
  thread_local Regex regex = Regex::compile(labelled_pattern).value();
  const std::string plain = in_english(without_styling(styled.substr(0, 4096)));
  LabelledLine line;
  std::string_view elapsed;
  std::string_view after_gpu;
  for (std::string_view rest = plain; !rest.empty() && regex.search(rest);) {
    if (const auto gpu = to_integer(regex.group("gpu"))) line.gpu = gpu;
    if (const auto time = regex.group("time"); !time.empty()) line.time = time;
    if (const auto time = regex.group("ctime"); !time.empty()) line.time = time;
    if (const auto time = regex.group("elapsed"); !time.empty()) elapsed = time;
    if (!regex.group("label").empty() || !regex.group("size").empty()) add_labelled_value(regex, line);
    rest = {regex.group(0).end(), rest.end()};
    if (!regex.group("gpu").empty()) after_gpu = rest;
  }
  if (line.gpu && line.values.empty()) add_values_without_labels(after_gpu, *line.gpu, line);
  if (line.values.empty()) return line;
  const auto put_first = [&](const char* name, std::string_view value) {
    line.values.emplace(line.values.begin(), name, std::string{value});
    ++line.without_gpu;
  };
  if (line.names_host) put_first("CPU", "");
  if (!elapsed.empty() && !line.gpu) put_first("time (s)", elapsed);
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
      if (gpu && !words.gpu && !words.is_hosts() && !words.has(tag::time))
        field.name = fmt::format("GPU {} {}", *gpu, field.name);
    }
    // A line that names a GPU and has no values is the title of those below.
    if (found.gpu) gpu = found.gpu;
    const auto repeats = [&](const RecordField& field) {
      return std::ranges::contains(record.fields, field.name, &RecordField::name);
    };
    if (std::ranges::any_of(found.values, repeats) || record.fields.size() > 1000)
      end_record(record, records);
    if (line.node.empty()) time_of_all_ = time;
    if (record.fields.empty())
      record = {
          .line = line.number, .node = std::string{line.node}, .time = time.empty() ? time_of_all_ : time};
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
  std::string time_of_all_;  ///< From a line without a machine's prefix.
};

}  // namespace

std::unique_ptr<RecordParser> labelled_text_parser(ReadIssues& issues) {
  return std::make_unique<LabelledTextParser>(issues);
}

bool has_gpu_label(std::string_view line, LineSpan below) {
  const std::string text = lower_case(line);
  if (!text.contains("gpu") && !text.contains("gfx") && !text.contains("vram") && !text.contains("util") &&
      !text.contains("cuda:"))
    return false;
  const auto is_gpus = [](const RecordField& field) {
    const HeaderWords words = words_of(field.name);
    return !words.is_hosts() && !words.has(tag::other) && (words.has(tag::gpu) || words.tags == tag::util);
  };
  const LabelledLine found = labels_on_line(line);
  // A GPU's number can be the title of the values below it.
  return std::ranges::any_of(found.values, is_gpus) ||
         (found.gpu && std::ranges::any_of(below | std::views::take(3), [&](std::string_view next) {
            return std::ranges::any_of(labels_on_line(next).values, is_gpus);
          }));
}

}  // namespace gpusol
