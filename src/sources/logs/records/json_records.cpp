#include "sources/logs/records/json_records.hpp"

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

/// An array, or an object whose keys are times or the numbers of rows. It has at least one item.
struct JsonList {
  std::string name;
  std::vector<JsonValue> items;
  std::vector<std::string_view> times;  ///< The keys, if they are times.

  [[nodiscard]] bool is_column() const {
    return items.size() > max_values_in_list || !times.empty() || words_of(name).has(tag::time);
  }
};

bool is_time_key(std::string_view key) {
  return key.size() >= 8 && is_digit(key.front()) &&
         (!time_on_line(key).empty() || (key.size() == 13 && is_digits(key)));
}

// pandas saves each column as {"0": 90, "1": 10}. In a short one, the keys could also be those of GPUs.
std::optional<JsonList> keyed_list(simdjson::dom::object object, bool is_in_data_frame) {
  if (object.size() == 0) return std::nullopt;
  const bool has_times = is_time_key((*object.begin()).key);
  if (!has_times && !is_in_data_frame && object.size() <= max_values_in_list) return std::nullopt;
  JsonList list;
  for (const auto [key, value] : object) {
    if (has_times ? !is_time_key(key) : !is_digits(key) || value.is_object()) return std::nullopt;
    list.items.push_back(value);
    if (has_times) list.times.push_back(key);
  }
  return list;
}

bool has_column_of_times(simdjson::dom::object object) {
  bool found = false;
  for (const auto [key, value] : object) {
    found = found || (value.is_object() && words_of(key).has(tag::time) &&
                      keyed_list(value.get_object().value_unsafe(), true));
  }
  return found;
}

class JsonFlattener {
 public:
  Result<std::vector<Record>> records_in(simdjson::dom::object object, Record start) {
    std::vector<Task> tasks;
    tasks.emplace_back(object, std::move(start), "", 0);
    while (!tasks.empty() && !is_full()) {
      Task task = std::move(tasks.back());
      tasks.pop_back();
      const auto first = std::ssize(tasks);
      flatten(task, tasks);
      // Where each GPU has a list of its own, their samples take turns.
      std::ranges::stable_sort(tasks.begin() + first, tasks.end(), {}, &Task::turn);
      std::reverse(tasks.begin() + first, tasks.end());
    }
    if (!is_full()) return std::move(records_);
    return failure(
        "it has a JSON object of over {} values, the most that one may have. Save it as JSON lines",
        max_fields_of_document);
  }

 private:
  struct Task {
    simdjson::dom::object object;
    Record record;  ///< With what the object inherits.
    std::string path;
    int depth;
    std::size_t turn = 0;
  };

  [[nodiscard]] bool is_full() const { return fields_ >= max_fields_of_document; }

  // Adds the scalars to the task's record, and returns the lists.
  static std::vector<JsonList> collect(Task& task) {
    if (auto list = keyed_list(task.object, false); list && !list->times.empty()) return {*std::move(list)};
    std::vector<JsonList> lists;
    std::deque<std::pair<std::string, simdjson::dom::object>> objects{{task.path, task.object}};
    for (; !objects.empty(); objects.pop_front()) {
      const bool is_data_frame = has_column_of_times(objects.front().second);
      for (const auto [key, value] : objects.front().second) {
        std::string name = objects.front().first + std::string{key};
        if (auto text = scalar_text(value)) {
          task.record.fields.emplace_back(std::move(name), *std::move(text));
        } else if (lower_case(key).contains("process") || std::ranges::count(name, '/') >= max_nesting) {
          continue;
        } else if (auto list = list_in(value, is_data_frame)) {
          lists.emplace_back(*std::move(list)).name = std::move(name);
        } else if (value.is_object()) {
          objects.emplace_back(name + '/', value.get_object().value_unsafe());
        }
      }
    }
    return lists;
  }

  static std::optional<JsonList> list_in(JsonValue value, bool is_in_data_frame) {
    if (value.is_object()) return keyed_list(value.get_object().value_unsafe(), is_in_data_frame);
    JsonList list;
    const auto items = value.get_array().value_unsafe();
    for (const auto item : items) list.items.push_back(item);
    return list.items.empty() ? std::nullopt : std::optional{std::move(list)};
  }

  void flatten(Task& task, std::vector<Task>& tasks) {
    auto lists = collect(task);
    const auto of_objects =
        std::ranges::stable_partition(lists, [](const JsonList& list) { return !list.items[0].is_object(); });
    const std::span<const JsonList> of_scalars{lists.begin(), of_objects.begin()};
    // A sample can have a long list too, with the load of each core.
    const auto column = std::ranges::find_if(
        of_scalars, [](const JsonList& list) { return list.is_column() && !words_of(list.name).is_hosts(); });
    if (column != of_scalars.end() && task.depth == 0) {
      add_columns(of_scalars, *column, task.record);
      return;
    }
    for (const JsonList& list : of_scalars) add_values_of_gpus(list, task.record);
    const auto count = tasks.size();
    for (const JsonList& list : of_objects) {
      if (task.depth < max_nesting) add_tasks(list, task, tasks);
    }
    if (tasks.size() == count) emit(std::move(task.record));
  }

  void add_tasks(const JsonList& list, const Task& parent, std::vector<Task>& tasks) {
    const auto leaf = std::string_view{list.name}.substr(list.name.rfind('/') + 1);
    const HeaderWords words = words_of(leaf);
    const auto gpu = leaf.size() <= 2 && is_digits(leaf) ? to_integer(leaf) : words_of(list.name).gpu;
    const auto first = list.items[0].get_object().value_unsafe();
    WordTags tags = 0;
    for (const auto [key, value] : first) tags |= words_of(key).tags;
    // "gpu": [{"time": 1, "util": 90}] holds the samples of one GPU.
    const bool has_own_times = (tags & tag::time) != 0 && (tags & tag::id) == 0 && times_differ(list);
    const bool names_gpu = words.tags == tag::gpu && !words.has_unknown;
    const bool is_of_gpus = names_gpu && !gpu && list.times.empty() && !has_own_times;
    // A list of disks or cores is no list of samples.
    const bool has_figure = (tags & (tag::gpu | tag::util | tag::power)) != 0 ||
                            ((tags & tag::time) != 0 && first["value"].error() == simdjson::SUCCESS);
    if (!names_gpu && (words.is_hosts() || !has_figure)) return;
    for (const auto [position, item] : std::views::enumerate(list.items)) {
      fields_ += parent.record.fields.size();
      if (!item.is_object() || is_full()) continue;
      Task& task = tasks.emplace_back(item.get_object().value_unsafe(), parent.record,
                                      names_gpu ? "gpus/" : "", parent.depth + 1, gpu ? position : 0);
      task.record.starts_round = is_of_gpus && position == 0;
      if (is_of_gpus || gpu)
        task.record.fields.emplace_back("gpus/index",
                                        fmt::to_string(gpu.value_or(static_cast<int>(position))));
      if (!list.times.empty())
        task.record.fields.emplace_back("timestamp", std::string{list.times[position]});
    }
  }

  // Whether the first and the last item were sampled at different times. The GPUs of one sample are read
  // within a second, and no machine has a long list of them.
  static bool times_differ(const JsonList& list) {
    if (list.items.size() > max_values_in_list) return true;
    const auto first = list.items[0].get_object().value_unsafe();
    for (const auto [key, value] : first) {
      JsonValue last;
      if (!words_of(key).has(tag::time) || list.items.back()[key].get(last) != simdjson::SUCCESS) continue;
      const std::string from = scalar_text(value).value_or("");
      const std::string to = scalar_text(last).value_or("");
      const auto seconds = to_number(from);
      if (!seconds) return from.substr(0, 19) != to.substr(0, 19);
      return std::abs(to_number(to).value_or(0) - *seconds) >= (*seconds > 1e12 ? 1000 : 1);
    }
    return false;
  }

  // "gpu_util": [90, 10]
  static void add_values_of_gpus(const JsonList& list, Record& record) {
    const HeaderWords words = words_of(list.name);
    if (!words.has(tag::gpu) || words.has_unknown || list.items.size() > max_values_in_list) return;
    for (const auto [gpu, item] : std::views::enumerate(list.items))
      record.fields.emplace_back(fmt::format("{} gpu{}", list.name, gpu), scalar_text(item).value_or(""));
  }

  // "time": [0, 1, 2], "gpu_util": [90, 10, 50]
  void add_columns(std::span<const JsonList> lists, const JsonList& first, const Record& around) {
    for (std::size_t row = 0; row < first.items.size() && !is_full(); ++row) {
      Record record{.line = around.line, .node = around.node};
      if (!first.times.empty()) record.fields.emplace_back("timestamp", std::string{first.times[row]});
      for (const JsonList& list : lists) {
        ++fields_;
        if (list.items.size() != first.items.size()) continue;
        if (auto of_gpus = list.items[row].is_array() ? list_in(list.items[row], false) : std::nullopt) {
          of_gpus->name = list.name;
          add_values_of_gpus(*of_gpus, record);
        } else {
          record.fields.emplace_back(list.name, scalar_text(list.items[row]).value_or(""));
        }
      }
      records_.push_back(std::move(record));
    }
  }

  void emit(Record record) {
    fields_ += record.fields.size() + 1;
    records_.push_back(std::move(record));
  }

  std::vector<Record> records_;
  std::size_t fields_ = 0;
};

}  // namespace

Result<std::vector<Record>> records_in_json(simdjson::dom::object object, Record start) {
  return JsonFlattener{}.records_in(object, std::move(start));
}

}  // namespace gpusol
