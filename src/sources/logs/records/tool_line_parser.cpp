#include <map>

#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

struct ToolLine {
  std::string_view tool;
  std::string_view mark;     ///< Every such line has it, which is quicker to find than the pattern.
  std::string_view pattern;  ///< Its groups are named as nvidia-smi's fields, with "_" for ".".
  bool is_title = false;     ///< It has the `hostname` and the `time` of the lines below.
};

constexpr auto tool_lines = std::to_array<ToolLine>({
    // [0] NVIDIA A10 | 50°C,  30 %,  20 % (E:   0 %  D:   0 %),   90 / 150 W |  1000 / 23028 MB | user(900M)
    {"gpustat", " MB",
     R"(^\[ *(?<index>\d+)\] +(?<name>[^|]*?) *\| *(?:(?<temperature_gpu>\d+)|\?+)\S{1,2}C,)"
     R"((?: *(?:(?<fan_speed>\d+)|\?+) ?%,(?= *[\d?]+ ?%))? *(?:(?<utilization_gpu>\d+)|\?+) ?%(?: *\([^)]*\))?)"
     R"((?:, *(?:(?<power_draw>\d+)|\?+)(?: */ *(?:(?<power_limit>\d+)|\?+))? W)? *)"
     R"(\| *(?:(?<memory_used>\d+)|\?+) */ *(?:(?<memory_total>\d+)|\?+) MB)"},
    {"gpustat", ":",
     R"(^(?<hostname>[\w.-]+) +(?<time>[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ [\d:]{8} \d{4}|[\d/-]{10} [\d:]{8})(?: +[\d.]+)?$)",
     true},
    // A Jetson's GPU shares the RAM. Only the boards that have a rail for the GPU alone give its power.
    {"tegrastats", "GR3D",
     R"(RAM (?<memory_used>\d+)/(?<memory_total>\d+)MB .*GR3D(?:_FREQ)? (?<utilization_gpu>[\d.]+)%(?:@\[?(?<clocks_sm>\d+))?)"
     R"((?=(?:.* (?:GPU|gpu)@(?<temperature_gpu>\d[\d.]*)C)?))"
     R"((?=(?:.* (?:POM_5V_GPU|VDD_GPU|VDD_SYS_GPU|GPU) (?<power_draw_mW>\d+)(?:mW)?/)?))"},
    // Old releases show the GPU's load only to root.
    {"tegrastats", "(lfb ",
     R"(RAM (?<memory_used>\d+)/(?<memory_total>\d+)MB (?!.*GR3D).* GPU@(?<temperature_gpu>\d[\d.]*)C)"
     R"((?=(?:.* (?:POM_5V_GPU|VDD_GPU|VDD_SYS_GPU|GPU) (?<power_draw_mW>\d+)(?:mW)?/)?))"},
    // | 30%   55C    P2   110W / 350W |   1300MiB / 24576MiB |     10%      Default |
    {"nvidia-smi", "MiB |",
     R"(^\| *(?:(?<fan_speed>\d+)%|N/A|ERR!) +(?<temperature_gpu>\d+)C +P\d+ +(?:(?<power_draw>\d+)W|N/A) +/ +)"
     R"((?:(?<power_limit>\d+)W|N/A) *\| *(?<memory_used>\d+)MiB / +(?<memory_total>\d+)MiB \| *)"
     R"((?:(?<utilization_gpu>\d+)%|N/A) [^|]*\|$)"},
    // 0  2  0x74a1,  47056  71.0°C  682.0W  NPS1, SPX, 0  1653Mhz  1300Mhz  0%  auto  750.0W  80%  100%
    {"rocm-smi", "%",
     R"(^(?<index>\d+) +(?:\S+ +){0,3}?(?:(?<temperature_gpu>[\d.]+)(?:°C|c|C)|N/A) +(?:(?<power_draw>[\d.]+)W|N/A) .*?)"
     R"((?:(?<clocks_sm>\d+)M[hH]z +(?<clocks_mem>\d+)M[hH]z +)?\S+ +[a-z_]+ +(?:(?<power_limit>[\d.]+)W|N/A|Unsupported) +)"
     R"((?:\d+%|N/A) +(?<utilization_gpu>\d+)%$)"},
});

std::vector<Regex>& tool_regexes() {
  thread_local std::vector<Regex> compiled = [] {
    std::vector<Regex> all;
    all.reserve(tool_lines.size());
    for (const auto& line : tool_lines) all.push_back(Regex::compile(line.pattern).value());
    return all;
  }();
  return compiled;
}

// The row of `tool_lines` whose regex now holds the line's groups.
std::optional<std::size_t> match_tool_line(std::string_view line) {
  for (std::size_t row = 0; row < tool_lines.size(); ++row) {
    if (line.size() < 4096 && line.contains(tool_lines.at(row).mark) && tool_regexes()[row].search(line))
      return row;
  }
  return std::nullopt;
}

class ToolLineParser final : public RecordParser {
 public:
  explicit ToolLineParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    const std::string plain = without_styling(line.text);
    const auto text = trim(plain);
    const auto row = match_tool_line(text);
    Record& above = above_[std::string{line.node}];
    if (!line.time.empty()) above.time = line.time;
    if (!row) {
      if (auto time = time_on_line(text); !time.empty()) {
        above.time = std::move(time);
      } else if (std::ranges::any_of(text, is_digit)) {
        issues_->count(line.ended ? LeftOut::OtherLine : LeftOut::CutOff, line.number);
      }
      return {};
    }
    const Regex& regex = tool_regexes()[*row];
    if (tool_lines.at(*row).is_title) {
      above = {.node = std::string{regex.group("hostname")}, .time = std::string{regex.group("time")}};
      return {};
    }
    Record& record = records.emplace_back(
        line.number, line.node.empty() ? above.node : std::string{line.node}, above.time);
    for (std::string& name : regex.group_names()) {
      const auto value = regex.group(name.c_str());
      std::ranges::replace(name, '_', '.');
      if (name.ends_with(".mW")) name.replace(name.size() - 3, 3, " [mW]");
      if (!value.empty()) record.fields.emplace_back(std::move(name), std::string{value});
    }
    if (tool_lines.at(*row).tool == "tegrastats") {
      record.fields.emplace_back("index", "0");
      issues_->note("shared-memory",
                    "A Jetson's GPU shares the machine's RAM, so its memory is that of the whole machine.");
    }
    return {};
  }

 private:
  ReadIssues* issues_;
  std::map<std::string, Record>
      above_;  ///< By the prefix's node: the machine and time that the lines above gave.
};

}  // namespace

std::unique_ptr<RecordParser> tool_line_parser(ReadIssues& issues) {
  return std::make_unique<ToolLineParser>(issues);
}

bool is_tool_line(std::string_view line) {
  const auto row = match_tool_line(trim(without_styling(line)));
  return row && !tool_lines.at(*row).is_title && tool_lines.at(*row).tool != "nvidia-smi";
}

bool is_row_of_smi_table(std::string_view line) {
  const auto row = line.starts_with('|') ? match_tool_line(line) : std::nullopt;
  return row && tool_lines.at(*row).tool == "nvidia-smi";
}

}  // namespace gpusol
