#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include <functional>
#include "base/cell_splitter.hpp"
#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

// The start of an engine's type, and nvidia-smi's field for it. CUDA kernels run on any of the first four.
constexpr auto windows_engines = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"3d", "utilization.gpu"},
    {"cuda", "utilization.gpu"},
    {"compute", "utilization.gpu"},
    {"graphics", "utilization.gpu"},
    {"videoencode", "utilization.encoder"},
    {"videodecode", "utilization.decoder"},
});

/// A counter is for one process on one engine of an adapter, or for the adapter's memory.
struct WindowsCounter {
  std::size_t column;
  std::string node, adapter, engine;
  std::string_view field;
};

std::optional<WindowsCounter> windows_counter(std::size_t column, std::string_view path) {
  thread_local Regex regex =
      Regex::compile(R"((?i)^\\\\(?<node>[^\\]+)\\GPU (?:Engine\(pid_\d+_|Adapter Memory\())"
                     R"((?<adapter>luid_\w+?_phys_\d+)(?:(?<engine>_eng_\d+)_engtype_(?<type>[^)]*))"
                     R"(\)\\Utilization Percentage|\)\\Dedicated Usage)$)")
          .value();
  // The driver for NVIDIA's professional cards has a counter of its own.
  thread_local Regex of_nvidia =
      Regex::compile(R"((?i)^\\\\(?<node>[^\\]+)\\NVIDIA GPU\(#(?<adapter>\d+).*\)\\% GPU Usage$)").value();
  if (of_nvidia.search(path)) {
    return WindowsCounter{column, std::string{of_nvidia.group("node")},
                          std::string{of_nvidia.group("adapter")}, "", "utilization.gpu"};
  }
  if (!regex.search(path)) return std::nullopt;
  WindowsCounter counter{column, std::string{regex.group("node")}, lower_case(regex.group("adapter")),
                         std::string{regex.group("engine")}, "memory.used [B]"};
  if (counter.engine.empty()) return counter;
  const std::string type = lower_case(regex.group("type"));
  const auto* known = std::ranges::find_if(
      windows_engines, [&](const auto& engine) { return type.starts_with(engine.first); });
  if (known == windows_engines.end()) return std::nullopt;
  counter.field = known->second;
  return counter;
}

// "(PDH-CSV 4.0) (Pacific Daylight Time)(420)" ends with the minutes behind UTC.
std::string utc_offset_in_title(std::string_view title) {
  title.remove_prefix(title.rfind('(') + 1);
  const auto behind = to_integer<short>(take_until(title, ')'));
  if (!behind) return {};
  return fmt::format("{}{:02}:{:02}", *behind > 0 ? '-' : '+', std::abs(*behind) / 60,
                     std::abs(*behind) % 60);
}

class TypeperfParser final : public RecordParser {
 public:
  explicit TypeperfParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    const auto text = trim(line.text);
    if (text.empty()) return {};
    if (is_typeperf_header(text)) return read_header(text);
    const auto& cells = splitter_.split(text, separator_);
    const auto time = cells.front();
    if (time.size() < 19 || time[2] != '/' || time[5] != '/') {
      issues_->count(LeftOut::OtherLine, line.number);
    } else if (cells.size() != width_ || splitter_.quote_left_open()) {
      issues_->count(line.ended ? LeftOut::MalformedRow : LeftOut::CutOff, line.number);
    } else {
      // The month comes first in every language.
      add_records(cells, line.number,
                  fmt::format("{}-{}-{}{}{}", time.substr(6, 4), time.substr(0, 2), time.substr(3, 2),
                              time.substr(10), utc_offset_),
                  records);
    }
    return {};
  }

 private:
  Result<> read_header(std::string_view line) {
    const auto first_separator = line.find_first_of(",;\t");
    separator_ = first_separator == std::string_view::npos ? ',' : line[first_separator];
    const auto& names = splitter_.split(line, separator_);
    width_ = names.size();
    utc_offset_ = utc_offset_in_title(names.front());
    counters_.clear();
    for (std::size_t column = 1; column < width_; ++column) {
      if (auto counter = windows_counter(column, names[column])) counters_.push_back(*std::move(counter));
    }
    // Both kinds of counter are about the same GPUs, under different names.
    const auto is_nvidias = [](const WindowsCounter& counter) { return is_digits(counter.adapter); };
    if (!std::ranges::all_of(counters_, &std::string::empty, &WindowsCounter::engine)) {
      std::erase_if(counters_, is_nvidias);
    } else if (std::ranges::any_of(counters_, is_nvidias)) {
      std::erase_if(counters_, std::not_fn(is_nvidias));
    }
    if (counters_.empty()) {
      return failure(
          R"(its Windows performance counters have no GPU's figures. Log "\GPU Engine(*)\Utilization )"
          R"(Percentage" and "\GPU Adapter Memory(*)\Dedicated Usage")");
    }
    if (std::ranges::all_of(counters_, &std::string::empty, &WindowsCounter::engine)) return {};
    issues_->note(
        "windows-counters",
        "Windows counts each GPU engine for each process. Busy time is that of the busiest engine "
        "that runs kernels or graphics, and covers only the processes that the log has columns for.");
    return {};
  }

  // As in Task Manager, the processes on one engine add up, and the busiest engine stands for the GPU.
  void add_records(std::span<const std::string_view> cells, std::uint64_t line, const std::string& time,
                   std::deque<Record>& records) const {
    using Engines = std::map<std::string_view, double>;
    std::map<std::pair<std::string_view, std::string_view>, std::map<std::string_view, Engines>> adapters;
    for (const WindowsCounter& counter : counters_) {
      std::string cell{trim(cells[counter.column])};
      if (cell.empty()) continue;  // So it is in the first row, and once its process has ended.
      if (separator_ == ';') std::ranges::replace(cell, ',', '.');
      const double value = to_number(cell).value_or(-1);
      if (!std::isfinite(value) || value < 0) {
        issues_->count(LeftOut::MalformedRow, line);
        return;
      }
      adapters[{counter.node, counter.adapter}][counter.field][counter.engine] += value;
    }
    for (const auto& [adapter, figures] : adapters) {
      Record& record = records.emplace_back(line, std::string{adapter.first}, time);
      record.fields.emplace_back("device", std::string{adapter.second});
      for (const auto& [field, engines] : figures) {
        const double highest = std::ranges::max(engines | std::views::values);
        const bool is_share = field.starts_with("utilization");
        record.fields.emplace_back(std::string{field},
                                   fmt::format("{:f}", is_share ? std::min(highest, 100.0) : highest));
      }
    }
  }

  ReadIssues* issues_;
  CellSplitter splitter_;
  char separator_ = ',';
  std::size_t width_ = 0;
  std::string utc_offset_;
  std::vector<WindowsCounter> counters_;
};

}  // namespace

std::unique_ptr<RecordParser> typeperf_parser(ReadIssues& issues) {
  return std::make_unique<TypeperfParser>(issues);
}

bool is_typeperf_header(std::string_view line) {
  take_prefix(line, "\"");
  return equals_ignoring_case(line.substr(0, 5), "(PDH-");
}

}  // namespace gpusol
