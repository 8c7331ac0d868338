#include <simdjson.h>

#include <ranges>

#include "base/strings.hpp"
#include "sources/logs/columns/header_words.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

using JsonValue = simdjson::dom::element;

constexpr std::size_t max_fields_of_document = 2'000'000;
constexpr int max_nesting = 8;

// Nothing for an array, and for an object other than amd-smi's {"value": 73, "unit": "%"}.
std::optional<std::string> scalar_text(JsonValue value) {
  if (value.is_object()) {
    JsonValue number;
    std::string_view unit;
    if (value["value"].get(number) != simdjson::SUCCESS || value["unit"].get(unit) != simdjson::SUCCESS)
      return std::nullopt;
    return number.is_number() ? fmt::format("{} {}", number.get_double().value_unsafe(), unit) : "";
  }
  if (value.is_array()) return std::nullopt;
  if (value.is_string()) return std::string{value.get_string().value_unsafe()};
  if (value.is_int64()) return fmt::to_string(value.get_int64().value_unsafe());
  return value.is_number() ? fmt::to_string(value.get_double().value_unsafe()) : "";
}

/// Turns one document into records.
class JsonFlattener {
 public:
  explicit JsonFlattener(std::deque<Record>& records) : records_{&records} {}

  /// `record` has what the object inherits. Returns false if the document is too large.
  bool add(simdjson::dom::object object, Record record) {
    std::vector<Task> tasks;
    tasks.emplace_back(object, std::move(record), "", 0);
    while (!tasks.empty() && fields_ < max_fields_of_document) {
      Task task = std::move(tasks.back());
      tasks.pop_back();
      const auto first = tasks.size();
      flatten(task, tasks);
      std::reverse(tasks.begin() + static_cast<std::ptrdiff_t>(first), tasks.end());
    }
    return fields_ < max_fields_of_document;
  }

 private:
  struct Task {
    simdjson::dom::object object;
    Record record;
    std::string path;
    int depth;
  };
  struct List {
    std::string name;
    simdjson::dom::array items;
  };

  // Adds the scalars to the task's record, and returns the arrays.
  static std::vector<List> collect(Task& task) {
    std::vector<List> lists;
    std::deque<std::pair<std::string, simdjson::dom::object>> objects{{task.path, task.object}};
    for (; !objects.empty(); objects.pop_front()) {
      for (const auto [key, value] : objects.front().second) {
        std::string name = objects.front().first + std::string{key};
        if (auto text = scalar_text(value)) {
          task.record.fields.emplace_back(std::move(name), *std::move(text));
        } else if (lower_case(key).contains("process") || std::ranges::count(name, '/') >= max_nesting) {
          continue;
        } else if (value.is_object()) {
          objects.emplace_back(name + '/', value.get_object().value_unsafe());
        } else if (const auto items = value.get_array().value_unsafe(); items.size() > 0) {
          lists.emplace_back(std::move(name), items);
        }
      }
    }
    return lists;
  }

  void flatten(Task& task, std::vector<Task>& tasks) {
    auto lists = collect(task);
    const auto of_objects = std::ranges::stable_partition(
        lists, [](const List& list) { return !(*list.items.begin()).is_object(); });
    const std::span<const List> of_scalars{lists.begin(), of_objects.begin()};
    const auto is_long = [](const List& list) {
      return list.items.size() > 16 || words_of(list.name).has(tag::time);
    };
    if (const auto column = std::ranges::find_if(of_scalars, is_long);
        column != of_scalars.end() && task.depth == 0) {
      add_columns(of_scalars, column->items.size(), task.record);
      return;
    }
    for (const List& list : of_scalars) add_values_of_gpus(list, task.record);
    const auto count = tasks.size();
    for (const List& list : of_objects) {
      if (task.depth < max_nesting) add_tasks(list, task, tasks);
    }
    if (tasks.size() == count) emit(std::move(task.record));
  }

  void add_tasks(const List& list, const Task& parent, std::vector<Task>& tasks) {
    const HeaderWords words = words_of(list.name.substr(list.name.rfind('/') + 1));
    const bool is_of_gpus = words.tags == tag::gpu && !words.has_unknown;
    // A list of disks or cores is no list of samples.
    const auto first = (*list.items.begin()).get_object().value_unsafe();
    bool has_figure = false;
    for (const auto [key, value] : first)
      has_figure = has_figure || words_of(key).has(tag::gpu | tag::util | tag::power);
    if (!is_of_gpus && (words.is_hosts() || !has_figure)) return;
    for (int position = 0; const auto item : list.items) {
      fields_ += parent.record.fields.size();
      if (!item.is_object() || fields_ >= max_fields_of_document) continue;
      Task& task = tasks.emplace_back(item.get_object().value_unsafe(), parent.record,
                                      is_of_gpus ? "gpus/" : "", parent.depth + 1);
      task.record.starts_round = is_of_gpus && position == 0;
      if (is_of_gpus) task.record.fields.emplace_back("gpus/index", std::to_string(position++));
    }
  }

  // "gpu_util": [90, 10]
  static void add_values_of_gpus(const List& list, Record& record) {
    const HeaderWords words = words_of(list.name);
    if (!words.has(tag::gpu) || words.has_unknown || list.items.size() > 16) return;
    for (int position = 0; const auto item : list.items)
      record.fields.emplace_back(fmt::format("{} gpu{}", list.name, position++),
                                 scalar_text(item).value_or(""));
  }

  // "time": [0, 1, 2], "gpu_util": [90, 10, 50]
  void add_columns(std::span<const List> lists, std::size_t length, const Record& around) {
    const auto first = records_->size();
    for (std::size_t row = 0; row < length && fields_ < max_fields_of_document; ++row)
      emit({.line = around.line, .node = around.node});
    for (const List& list : lists) {
      fields_ += length;
      if (list.items.size() != length || fields_ >= max_fields_of_document) continue;
      for (auto at = first; const auto item : list.items) {
        if (at < records_->size())
          (*records_)[at++].fields.emplace_back(list.name, scalar_text(item).value_or(""));
      }
    }
  }

  void emit(Record record) {
    fields_ += record.fields.size() + 1;
    records_->push_back(std::move(record));
  }

  std::deque<Record>* records_;
  std::size_t fields_ = 0;
};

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

  void finish(std::deque<Record>& /*records*/) override {
    if (depth_ > 0) drop_object(LeftOut::CutOff);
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
    if (JsonFlattener{records}.add(object, std::move(start_))) return {};
    return failure(
        "it has a JSON object of over {} values, the most that one may have. Save it as JSON lines",
        max_fields_of_document);
  }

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
