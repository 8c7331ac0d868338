#include "sources/slurm/sacct.hpp"

#include <fmt/ranges.h>

#include "base/cell_splitter.hpp"
#include "base/strings.hpp"
#include "os/fs/line_reader.hpp"
#include "os/process/command_output.hpp"

namespace gpusol {
namespace {

// The name is last, since it can hold the separator.
constexpr std::string_view sacct_format =
    "JobID,JobIDRaw,User,Account,Start,End,State,AllocTRES,NodeList,JobName";
constexpr std::uint64_t max_sacct_title_lines = 50;
constexpr std::size_t max_sacct_entries = 10'000'000, max_gpus_of_a_job = 200'000;

// "gres/gpu=4" counts all, and "gres/gpu:h100=4" those of one type. Before Slurm 20.11, AllocGRES had
// "gpu:4".
std::size_t gpus_in_resources(std::string_view list) {
  std::size_t of_types = 0;
  for (std::string_view entry : split(list, ',')) {
    take_prefix(entry, "gres/");
    if (!take_prefix(entry, "gpu") || !(entry.starts_with('=') || entry.starts_with(':'))) continue;
    const auto count = to_integer<std::uint32_t>(entry.substr(entry.find_last_of("=:") + 1)).value_or(0);
    if (entry.starts_with('=')) return count;
    of_types += count;
  }
  return of_types;
}

/// Each of `stems` followed by each number of "01-03,07".
std::vector<std::string> with_node_numbers(const std::vector<std::string>& stems, std::string_view ranges,
                                           std::size_t limit) {
  std::vector<std::string> names;
  for (std::string_view range : split(ranges, ',')) {
    const auto written = take_until(range, '-');
    const auto first = to_integer<std::uint32_t>(written);
    const auto last = range.empty() ? first : to_integer<std::uint32_t>(range);
    if (!first || !last || *last < *first || written.size() > 10 ||
        names.size() + (stems.size() * (1ULL + *last - *first)) > limit)
      return {};
    for (std::uint64_t number = *first; number <= *last; ++number) {
      for (const std::string& stem : stems)
        names.push_back(fmt::format("{}{:0{}}", stem, number, written.size()));
    }
  }
  return names;
}

class SacctReader {
 public:
  SacctReader(const LogOptions& options, ReadIssues& issues)
      : zone_{options.zone}, times_{options.date_order}, issues_{&issues} {}

  Result<std::vector<SlurmJob>> read(LineReader& lines) {
    while (const auto line = lines.next()) {
      if (trim(line->text).empty()) continue;
      if (!header_.empty()) {
        if (const auto added = read_row(*line); !added)
          return failure("line {}: {}", line->number, added.error());
      } else if (!read_header(line->text) && line->number > max_sacct_title_lines) {
        break;
      }
    }
    if (!lines.error().empty()) return failure("{}", lines.error());
    if (header_.empty()) {
      return failure(
          "it has no header with JobID. Save the output of `sacct --allusers --parsable2 --starttime "
          "DATE --format={}`",
          sacct_format);
    }
    return std::move(jobs_);
  }

 private:
  // sacct itself quotes nothing. A spreadsheet does.
  std::vector<std::string_view> cells_in(std::string_view line) {
    if (separator_ != '|' || is_quoted_) return splitter_.split(line, separator_);
    auto cells = split(line, '|');
    if (line.ends_with('|')) cells.emplace_back();
    for (std::string_view& cell : cells) cell = trim(cell);
    return cells;
  }

  bool read_header(std::string_view line) {
    is_quoted_ = line.contains('"');
    for (const char separator : {'|', '\t', ';', ','}) {
      separator_ = separator;
      header_.clear();
      for (const auto cell : cells_in(line)) header_.push_back(lower_case(cell));
      if (header_.size() > 1 &&
          (std::ranges::contains(header_, "jobid") || std::ranges::contains(header_, "jobidraw")))
        return true;
    }
    header_.clear();
    return false;
  }

  [[nodiscard]] std::size_t position_of(std::string_view column) const {
    return std::ranges::find(header_, column) - header_.begin();
  }

  /// Nothing for "Unknown" and "None".
  Result<std::optional<Time>> time_in(std::string_view text) {
    if (!std::ranges::any_of(text, is_digit)) return std::nullopt;
    if (const auto seconds = to_integer<std::uint32_t>(text)) return Time{std::chrono::seconds{*seconds}};
    const auto parsed = times_.parse(text);
    if (!parsed) return error_of(parsed);
    const WrittenTime written = parsed->value_or(WrittenTime{});
    if (!written.date)
      return failure("'{}' is not a date and time. Run sacct with SLURM_TIME_FORMAT=standard",
                     text.substr(0, 40));
    const TimeZone::WallTime wall = *written.date + written.of_day;
    return written.instant().value_or(zone_.to_instant(wall, Time{wall.time_since_epoch()}));
  }

  // A job's name can hold the separator, and so can the line that submitted it. With both, the name ends
  // where that puts a word such as COMPLETED under State.
  bool join_name_cells(std::vector<std::string_view>& cells, std::string& name) const {
    if (cells.size() < header_.size()) return false;
    const std::size_t surplus = cells.size() - header_.size();
    const std::size_t at = position_of("jobname");
    const std::size_t state = position_of("state");
    const std::size_t line = position_of("submitline");
    std::size_t own = at < header_.size() ? surplus : 0;
    if (own > 0 && line < header_.size()) {
      if (at > state || state > line) return false;
      const auto is_state = [](std::string_view cell) {
        return cell.size() > 1 && cell[1] >= 'A' && cell[1] <= 'Z';
      };
      for (own = 0; own < surplus && !is_state(cells[state + own]);) ++own;
    }
    if (own < surplus && line == header_.size()) return false;
    const auto after = [&](std::size_t position) {
      return cells.begin() + static_cast<std::ptrdiff_t>(position + 1);
    };
    if (at < header_.size()) {
      name = fmt::to_string(fmt::join(after(at) - 1, after(at + own), std::string_view{&separator_, 1}));
      cells.erase(after(at), after(at + own));
    }
    if (own < surplus) cells.erase(after(line), after(line + surplus - own));
    return true;
  }

  Result<> read_row(const Line& line) {
    auto cells = cells_in(line.text);
    if (std::ranges::all_of(cells, &std::string_view::empty)) return {};
    SlurmJob job;
    if (!join_name_cells(cells, job.name)) {
      issues_->count(LeftOut::MalformedRow, line.number);
      return {};
    }
    const auto cell = [&](std::string_view column, std::string_view other = "") {
      const std::size_t at =
          position_of(column) < cells.size() || other.empty() ? position_of(column) : position_of(other);
      return at < cells.size() ? cells[at] : "";
    };
    job.id = cell("jobidraw", "jobid");
    job.shown_id = cell("jobid", "jobidraw");
    if (job.id.contains('.') || lower_case(job.id).starts_with("jobid")) return {};
    if (job.id.empty() || !is_digit(job.id.front())) {
      issues_->count(LeftOut::MalformedRow, line.number);
      return {};
    }
    const auto start = time_in(cell("start"));
    const auto end = time_in(cell("end"));
    if (!start || !end) return error_of(start ? end : start);
    if (!*start && !cell("start").empty()) return {};
    std::tie(job.start, job.end) = std::tie(*start, *end);
    job.user = cell("user");
    job.account = cell("account");
    job.state = lower_case(word_at(cell("state"), 0));
    job.gpus = std::min(gpus_in_resources(cell("alloctres", "allocgres")), max_gpus_of_a_job);
    job.nodes = expand_node_list(cell("nodelist"), job.gpus);
    if (!job.nodes.empty() && job.gpus % job.nodes.size() != 0) job.nodes.clear();
    entries_ += 1 + job.nodes.size();
    if (entries_ > max_sacct_entries)
      return failure("there are over {} jobs and nodes of jobs. Give sacct a shorter time",
                     max_sacct_entries);
    jobs_.push_back(std::move(job));
    return {};
  }

  TimeZone zone_;
  TimeParser times_;
  ReadIssues* issues_;
  CellSplitter splitter_;
  char separator_ = '|';
  bool is_quoted_ = false;
  std::vector<std::string> header_;
  std::vector<SlurmJob> jobs_;
  std::size_t entries_ = 0;
};

}  // namespace

std::vector<std::string> expand_node_list(std::string_view list, std::size_t limit) {
  constexpr std::size_t longest_name = 255;
  std::vector<std::string> all;
  for (std::vector<std::string> names{""}; !list.empty();) {
    const auto text = take_while(list, [](char c) { return c != '[' && c != ','; });
    if (names.front().size() + text.size() > longest_name) return {};
    for (std::string& name : names) name += text;
    if (take_prefix(list, "[")) names = with_node_numbers(names, take_until(list, ']'), limit);
    if (names.empty() || all.size() + names.size() > limit) return {};
    if (list.empty() || take_prefix(list, ",")) all.append_range(std::exchange(names, {""}));
  }
  return all;
}

Result<std::vector<SlurmJob>> read_sacct_file(const std::string& path, const LogOptions& options,
                                              ReadIssues& issues) {
  auto input = Input::open(path);
  if (!input) return error_of(input);
  LineReader lines{std::move(*input)};
  auto jobs = SacctReader{options, issues}.read(lines);
  if (!jobs) return failure("cannot read Slurm's jobs from {}: {}", issues.source(), jobs.error());
  return jobs;
}

Result<std::vector<SlurmJob>> run_sacct(Time from, Time to, ReadIssues& issues) {
  const auto in_utc = [](Time time) { return to_rfc3339(time).substr(0, 19); };
  Result<std::vector<SlurmJob>> jobs;
  const auto ran = read_command_output(
      {"sacct", "--allusers", "--allocations", "--duplicates", "--parsable2", "--starttime=" + in_utc(from),
       "--endtime=" + in_utc(to), fmt::format("--format={}", sacct_format)},
      {"TZ=UTC", "SLURM_TIME_FORMAT=%s"}, [&](const std::string& path) {
        jobs = read_sacct_file(path, {}, issues);
        return Result<>{};
      });
  if (!ran)
    return failure("{}. Run gpusol where sacct works, or give its output with --sacct FILE", ran.error());
  return jobs;
}

}  // namespace gpusol
