#include "sources/logs/server_log.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace gpusol {
namespace {

constexpr std::size_t largest_scrape = 16U << 20U;

std::string_view metric_in(std::string_view line) { return line.substr(0, line.find_first_of("{ ,;\t")); }

bool is_sample(std::string_view line) {
  const auto sample = engine_of_metric(line).empty() ? std::nullopt : parse_exposition_line(line);
  return sample && to_number(sample->value);
}

// 0 for a line that is no such header.
char separator_of_header(std::string_view line) {
  CellSplitter splitter;
  for (const char separator : {',', ';', '\t'}) {
    const auto& cells = splitter.split(line, separator);
    if (std::ranges::count_if(
            cells, [](std::string_view cell) { return TotalsBuilder::knows(lower_case(cell)); }) >= 2)
      return separator;
  }
  return 0;
}

bool is_time(std::string_view header) {
  return header.starts_with("time ") || header == "time" || header.starts_with("timestamp") ||
         header == "date";
}

}  // namespace

bool starts_server_log(std::string_view line) { return is_sample(line) || separator_of_header(line) != 0; }

std::optional<ServerLog::Sample> ServerLog::end_scrape(std::uint64_t line) {
  if (scrape_.empty()) return std::nullopt;
  return Sample{scrape_stamp_, parse_server_scrape(std::exchange(scrape_, {})), line};
}

Result<std::optional<ServerLog::Sample>> ServerLog::read_scrape_line(const Line& line) {
  std::optional<Sample> ended;
  if (!engine_of_metric(line.text).empty()) {
    if (!TotalsBuilder::knows(metric_in(line.text))) return ended;
    const auto sample = parse_exposition_line(line.text);
    if (!sample) return ended;
    if (sample->series == first_series_ || scrape_.size() > largest_scrape) ended = end_scrape(line.number);
    if (scrape_.empty()) first_series_ = sample->series;
    if (const auto time_ms = to_number(sample->time_ms)) scrape_stamp_ = unix_stamp(*time_ms / 1000);
    scrape_.append(line.text).append("\n");
    return ended;
  }
  // Other programs' metrics, such as Python's own, have an underscore where a date has none.
  if (line.text.starts_with('#') || metric_in(line.text).contains('_')) return ended;
  const auto stamp = times_.read_line(line.text);
  if (!stamp) return error_of(stamp);
  if (*stamp) {
    ended = end_scrape(line.number);
    scrape_stamp_ = *stamp;
  } else {
    issues_->count(LeftOut::OtherLine, line.number);
  }
  return ended;
}

Result<std::optional<ServerLog::Sample>> ServerLog::read_row(const Line& line) {
  const auto& cells = splitter_.split(line.text, separator_);
  if (std::ranges::all_of(cells, &std::string_view::empty)) return std::nullopt;
  if (cells.size() != headers_.size() || !line.ended) {
    issues_->count(line.ended ? LeftOut::MalformedRow : LeftOut::CutOff, line.number);
    return std::nullopt;
  }
  Sample sample{.line = line.number};
  TotalsBuilder builder;
  for (const auto [header, cell] : std::views::zip(headers_, cells)) {
    std::string digits{cell};
    // A spreadsheet that parts cells with something else has its decimal comma, and no other, in these plain
    // numbers.
    if (std::ranges::count(digits, ',') == 1 && separator_ != ',') std::ranges::replace(digits, ',', '.');
    if (is_time(header)) {
      auto stamp = times_.read(digits);
      if (!stamp) return error_of(stamp);
      sample.stamp = *stamp;
      if (sample.stamp) continue;
      issues_->count(LeftOut::BadTime, line.number);
      return std::nullopt;
    }
    if (!TotalsBuilder::knows(header)) continue;
    const auto value = to_number(digits);
    if (!value) issues_->count(cell.empty() ? LeftOut::NotAvailable : LeftOut::NotANumber, line.number);
    builder.add(header, {}, value ? Reading{*value} : Reading{});
  }
  sample.totals = builder.finish();
  return sample;
}

Result<std::optional<ServerLog::Sample>> ServerLog::next_sample() {
  while (auto line = lines_->next()) {
    if (trim(line->text).empty()) continue;
    if (const char separator = line->text.contains('{') ? '\0' : separator_of_header(line->text);
        separator != 0) {
      if (std::exchange(separator_, separator) != 0) issues_->count(LeftOut::RepeatedHeader, line->number);
      headers_.assign_range(splitter_.split(line->text, separator) | std::views::transform(lower_case));
      continue;
    }
    if (separator_ == 0) line->text = trim(line->text);
    auto sample = separator_ != 0 ? read_row(*line) : read_scrape_line(*line);
    if (!sample) return failure("line {}: {}", line->number, sample.error());
    if (*sample) return sample;
  }
  return end_scrape(0);
}

Result<bool> ServerLog::next(Frame& frame) {
  for (;;) {
    const auto found = next_sample();
    if (!found) return error_of(found);
    const std::optional<Sample>& sample = *found;
    if (!sample) return false;
    const Timestamp stamp = sample->stamp.value_or(
        Timestamp{last_ ? *last_ + to_duration(options_->interval) : Time{}, Clock::Assumed});
    if (!sample->stamp && last_) {
      issues_->note("assumed-interval",
                    fmt::format("{} has no times, so its rates assume the --interval between samples.",
                                issues_->source()));
    }
    if (stamp.time <= last_) {
      issues_->count(LeftOut::RepeatedTime, sample->line);
      continue;
    }
    // One sample does not speak for a gap in the log.
    const Seconds step = last_ ? stamp.time - *last_ : options_->interval;
    const bool is_gap = usual_step_ > Seconds::zero() && step > 5 * usual_step_;
    frame = {.time = stamp.time, .clock = stamp.clock, .interval = is_gap ? usual_step_ : step};
    if (std::exchange(last_, stamp.time)) usual_step_ = step;
    Server& server = frame.servers.emplace_back(
        Server{.id = std::string{base_name(issues_->source())},
               .engine = sample->totals.engine,
               .model_name = sample->totals.model_name,
               .readings = meter_.update(stamp.time.time_since_epoch(), sample->totals)});
    add_settings(sample->totals, server.settings);
    return true;
  }
}

}  // namespace gpusol
