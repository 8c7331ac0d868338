#include "sources/logs/reply_reader.hpp"

#include <simdjson.h>

#include <deque>

#include "sources/logs/scrape_reader.hpp"
#include "sources/logs/values.hpp"

namespace gpusol {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t largest_reply = 32U << 20U;

struct Series {
  Row row;         ///< Without a time or a value.
  GpuField field;  ///< Null for a count of Xid errors.
};

struct Point {
  Time time;
  std::uint32_t series;
  Reading reading;
};

class ReplyReader final : public RowReader {
 public:
  ReplyReader(std::string label, ReadIssues& issues) : label_{std::move(label)}, issues_{&issues} {}

  Result<> load(dom::array results) {
    std::string other_name;
    for (const dom::element result : results) {
      Labels labels;
      dom::object metric;
      if (result["metric"].get(metric) != simdjson::SUCCESS) return failure("{}", not_a_reply);
      for (const auto [name, value] : metric) {
        if (std::string_view text; value.get(text) == simdjson::SUCCESS) labels.emplace(name, text);
      }
      if (!add_series(labels, result)) {
        other_name = labels["__name__"];
        issues_->count(LeftOut::OtherLine, 0);
      }
    }
    if (series_.empty() && results.size() > 0) {
      return failure(
          "it has no series of DCGM's that names a GPU{}. Save the reply to a query for a plain metric, "
          "such as DCGM_FI_DEV_GPU_UTIL: functions and sums drop the name and the labels",
          other_name.empty() ? "" : fmt::format(" (it has {})", other_name));
    }
    std::ranges::stable_sort(points_, {}, &Point::time);
    return dcgm_values_.check_ratios();
  }

  Result<bool> next(Row& row) override {
    if (position_ == points_.size()) return false;
    const Point& point = points_[position_++];
    const Series& series = series_[point.series];
    row = series.row;
    row.stamp = Timestamp{.time = point.time};
    if (series.field == nullptr) row.xid_count = point.reading.value_or(0);
    if (series.field != nullptr) row.readings.*series.field = point.reading;
    return true;
  }

  static constexpr std::string_view not_a_reply =
      "it is JSON, but neither a recording of gpusol's nor a reply from Prometheus. Check that this is the "
      "right file";

 private:
  bool add_series(Labels& labels, dom::element result) {
    const auto* field = find_dcgm_field(labels["__name__"]);
    Row row;
    start_dcgm_row(dcgm_origin(labels), row);
    row.label = value_of_label(labels, label_);
    if ((field == nullptr && !is_xid_count(labels["__name__"])) || !row.gpu.names_gpu()) return false;
    if (field == nullptr) store_xid_count(labels, "0", row);
    if (dom::array values; result["values"].get(values) == simdjson::SUCCESS) {
      for (const dom::element pair : values) add_point(pair, field, row);
    } else if (dom::element pair; result["value"].get(pair) == simdjson::SUCCESS) {
      add_point(pair, field, row);
    }
    series_.emplace_back(std::move(row), field == nullptr ? nullptr : field->field);
    return true;
  }

  void add_point(dom::element pair, const DcgmField* field, Row& row) {
    double seconds = 0;
    std::string text;
    if (double number = 0; pair.at(1).get(number) == simdjson::SUCCESS) text = fmt::to_string(number);
    if (std::string_view quoted; pair.at(1).get(quoted) == simdjson::SUCCESS) text = quoted;
    const auto stamp = pair.at(0).get(seconds) == simdjson::SUCCESS ? unix_stamp(seconds) : std::nullopt;
    if (!stamp) {
      issues_->count(LeftOut::BadTime, 0);
      return;
    }
    const Value value =
        field == nullptr ? Value{to_number(text).value_or(0)} : dcgm_values_.store(*field, text, row);
    if (value.is_left_out()) issues_->count(value.why, 0);
    points_.emplace_back(stamp->time, static_cast<std::uint32_t>(series_.size()), value.reading);
  }

  std::string label_;
  ReadIssues* issues_;
  DcgmValues dcgm_values_;
  std::deque<Series> series_;
  std::vector<Point> points_;
  std::size_t position_ = 0;
};

}  // namespace

Result<std::unique_ptr<RowReader>> read_prometheus_reply(LineReader& lines, const std::string& label,
                                                         ReadIssues& issues) {
  const auto text = lines.take_rest(largest_reply, simdjson::SIMDJSON_PADDING);
  if (!text) {
    return failure(
        "it is JSON of over {} MiB, the most that a saved reply may have. Save shorter ranges, and name all "
        "the files",
        largest_reply >> 20U);
  }
  dom::parser parser;
  dom::element document;
  if (const auto error = parser.parse(*text).get(document); error != simdjson::SUCCESS) {
    return failure("it is not whole, valid JSON ({}). Save it again", simdjson::error_message(error));
  }
  if (std::string_view error; document["error"].get(error) == simdjson::SUCCESS) {
    return failure("it is Prometheus's reply to a query that failed ({}). Correct the query", error);
  }
  for (const auto* pointer : {"/data/result", "/result", ""}) {
    dom::array results;
    if (document.at_pointer(pointer).get(results) != simdjson::SUCCESS) continue;
    auto reader = std::make_unique<ReplyReader>(label, issues);
    if (const auto loaded = reader->load(results); !loaded) return error_of(loaded);
    return reader;
  }
  return failure("{}", ReplyReader::not_a_reply);
}

}  // namespace gpusol
