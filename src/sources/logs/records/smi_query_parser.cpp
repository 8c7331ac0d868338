#include <pugixml.hpp>

#include <map>
#include <utility>

#include "base/strings.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

struct QueryField {
  std::string_view name;  ///< In --query-gpu.
  std::string_view
      paths;  ///< Under a GPU in XML and in text, over the drivers' versions. Spaces separate them.
};

constexpr auto query_fields = std::to_array<QueryField>({
    {"name", "product_name"},
    {"uuid", "uuid gpu_uuid"},
    {"fan.speed", "fan_speed"},
    {"memory.total", "fb_memory_usage/total memory_usage/total"},
    {"memory.reserved", "fb_memory_usage/reserved"},
    {"memory.used", "fb_memory_usage/used memory_usage/used"},
    {"memory.free", "fb_memory_usage/free memory_usage/free"},
    {"utilization.gpu", "utilization/gpu_util utilization/gpu"},
    {"utilization.memory", "utilization/memory_util utilization/memory"},
    {"utilization.encoder", "utilization/encoder_util utilization/encoder"},
    {"utilization.decoder", "utilization/decoder_util utilization/decoder"},
    {"temperature.gpu", "temperature/gpu_temp temperature/gpu_current_temp temperature/gpu"},
    {"temperature.memory", "temperature/memory_temp temperature/memory_current_temp"},
    {"power.draw",
     "power_readings/power_draw gpu_power_readings/power_draw gpu_power_readings/average_power_draw"},
    {"power.draw.instant",
     "gpu_power_readings/instant_power_draw gpu_power_readings/instantaneous_power_draw"},
    {"enforced.power.limit", "power_readings/enforced_power_limit gpu_power_readings/current_power_limit"},
    {"power.default_limit", "power_readings/default_power_limit gpu_power_readings/default_power_limit"},
    {"clocks.sm", "clocks/sm_clock clocks/sm"},
    {"clocks.mem", "clocks/mem_clock clocks/memory"},
    {"clocks.max.sm", "max_clocks/sm_clock max_clocks/sm"},
    {"pcie.link.gen.max",
     "pci/pci_gpu_link_info/pcie_gen/max_link_gen pci/gpu_link_info/pcie_generation/max"},
    {"pcie.link.gen.current",
     "pci/pci_gpu_link_info/pcie_gen/current_link_gen pci/gpu_link_info/pcie_generation/current"},
    {"pcie.link.width.max",
     "pci/pci_gpu_link_info/link_widths/max_link_width pci/gpu_link_info/link_width/max"},
    {"pcie.link.width.current",
     "pci/pci_gpu_link_info/link_widths/current_link_width pci/gpu_link_info/link_width/current"},
    {"pcie.replay_counter", "pci/replay_counter pci/replays_since_reset"},
    {"ecc.errors.corrected.volatile.total",
     "ecc_errors/volatile/single_bit/total ecc_errors/volatile/dram_correctable "
     "ecc_errors/volatile/sram_correctable"},
    {"ecc.errors.uncorrected.volatile.total",
     "ecc_errors/volatile/double_bit/total ecc_errors/volatile/dram_uncorrectable "
     "ecc_errors/volatile/sram_uncorrectable "
     "ecc_errors/volatile/sram_uncorrectable_parity ecc_errors/volatile/sram_uncorrectable_secded"},
    {"remapped_rows.correctable", "remapped_rows/remapped_row_corr remapped_rows/correctable_error"},
    {"remapped_rows.uncorrectable", "remapped_rows/remapped_row_unc remapped_rows/uncorrectable_error"},
    {"remapped_rows.pending", "remapped_rows/remapped_row_pending remapped_rows/pending"},
    {"remapped_rows.failure", "remapped_rows/remapped_row_failure remapped_rows/remapping_failure_occurred"},
});

// Empty for a value that gpusol does not read.
std::string query_name_of(std::string_view path) {
  static const auto names = [] {
    std::map<std::string, std::string_view> all;
    for (const auto& [name, paths] : query_fields) {
      for (const auto each : split(paths, ' ')) all.emplace(column_name(each).key, name);
    }
    return all;
  }();
  if (const auto found = names.find(column_name(path).key); found != names.end())
    return std::string{found->second};
  const std::string group = column_name(path.substr(0, path.find('/'))).key;
  if (group != "clockseventreasons" && group != "clocksthrottlereasons") return {};
  std::string reason = column_name(path.substr(path.rfind('/') + 1)).key;
  if (reason.starts_with("clocks")) reason.erase(0, reason.find("reason") + 6);
  return reason.starts_with("sw") || reason.starts_with("hw") || reason == "syncboost"
             ? "clocks_event_reasons." + reason
             : "";
}

void add_query_value(Record& record, std::string_view path, std::string_view value) {
  std::string name = query_name_of(path);
  if (name.empty()) return;
  if (name.contains("width") && value.ends_with('x')) value.remove_suffix(1);
  const auto same = std::ranges::find(record.fields, name, &RecordField::name);
  if (same == record.fields.end()) {
    record.fields.emplace_back(std::move(name), std::string{value});
  } else if (const auto count = to_number(value); count && name.starts_with("ecc")) {
    same->value = fmt::to_string(to_number(same->value).value_or(0) + *count);
  }
}

/// How far one machine's output has come.
struct QueryProgress {
  std::string time;
  bool starts_round = true;
  std::optional<Record> gpu;

  void start_gpu(const LogLine& line, std::string_view address) {
    gpu = {.line = line.number,
           .node = std::string{line.node},
           .time = time,
           .starts_round = std::exchange(starts_round, false),
           .fields = {{"pci.bus_id", std::string{address}}}};
  }
};

class SmiQueryParser final : public RecordParser {
 public:
  explicit SmiQueryParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    const auto text = trim(line.text);
    if (text.empty()) return {};
    auto& [progress, sections] = nodes_[std::string{line.node}];
    const auto indent = static_cast<std::size_t>(text.data() - line.text.data());
    const auto colon = text.find(" : ");
    const auto label = trim(text.substr(0, colon));
    const auto value = colon == std::string_view::npos ? std::string_view{} : trim(text.substr(colon + 3));
    if (!line.ended) {
      issues_->count(LeftOut::CutOff, line.number);
    } else if (indent == 0) {
      if (auto gpu = std::exchange(progress.gpu, std::nullopt)) records.push_back(*std::move(gpu));
      sections.clear();
      if (label == "Timestamp") progress = {.time = std::string{value}};
      if (label.starts_with("GPU ") && label.contains(':')) progress.start_gpu(line, label.substr(4));
    } else if (progress.gpu) {
      while (!sections.empty() && sections.back().first >= indent) sections.pop_back();
      std::string path = (sections.empty() ? "" : sections.back().second + '/') + std::string{label};
      if (!value.empty()) add_query_value(*progress.gpu, path, value);
      if (sections.size() < 8) sections.emplace_back(indent, std::move(path));
    }
    return {};
  }

  void finish(std::deque<Record>& records) override {
    for (auto& [node, state] : nodes_) {
      if (state.first.gpu) records.push_back(*std::move(state.first.gpu));
    }
  }

 private:
  using Sections =
      std::vector<std::pair<std::size_t, std::string>>;  ///< The indent and the path of each open one.
  ReadIssues* issues_;
  std::map<std::string, std::pair<QueryProgress, Sections>> nodes_;
};

/// Parses each <gpu> by itself, since a loop writes one document after another, and a killed one leaves half
/// of one.
class SmiXmlParser final : public RecordParser {
 public:
  explicit SmiXmlParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    auto& [progress, element] = nodes_[std::string{line.node}];
    for (auto text = line.text; !text.empty();) {
      // One tag, with the text that follows it.
      const auto piece = text.substr(0, text.find('<', 1));
      text.remove_prefix(piece.size());
      const bool starts_gpu = piece.starts_with("<gpu id=");
      if ((starts_gpu || piece.starts_with("<nvidia_smi_log")) && progress.gpu)
        drop_gpu(progress, LeftOut::MalformedRow);
      if (starts_gpu) {
        progress.start_gpu(line, "");
        element.clear();
      }
      if (progress.gpu) {
        element += trim(piece);
      } else if (piece.starts_with("<timestamp>")) {
        progress = {.time = std::string{trim(piece.substr(piece.find('>') + 1))}};
      }
      if (progress.gpu && piece.starts_with("</gpu>")) parse_gpu(element, progress, records);
      if (progress.gpu && element.size() > LineReader::longest_line)
        drop_gpu(progress, LeftOut::MalformedRow);
    }
    return {};
  }

  void finish(std::deque<Record>& /*records*/) override {
    for (auto& [node, state] : nodes_) drop_gpu(state.first, LeftOut::CutOff);
  }

 private:
  void drop_gpu(QueryProgress& progress, LeftOut why) {
    if (progress.gpu) issues_->count(why, progress.gpu->line);
    progress.gpu.reset();
  }

  void parse_gpu(const std::string& element, QueryProgress& progress, std::deque<Record>& records) {
    pugi::xml_document document;
    if (!progress.gpu || !document.load_buffer(element.data(), element.size())) {
      drop_gpu(progress, LeftOut::MalformedRow);
      return;
    }
    Record& record = records.emplace_back(*std::move(progress.gpu));
    progress.gpu.reset();
    record.fields.front().value = document.first_child().attribute("id").value();
    std::deque<std::pair<std::string, pugi::xml_node>> parents{{"", document.first_child()}};
    for (; !parents.empty(); parents.pop_front()) {
      for (const pugi::xml_node child : parents.front().second.children()) {
        const std::string path = parents.front().first + child.name();
        if (!child.text().empty()) add_query_value(record, path, child.text().get());
        if (child.text().empty() && path.size() < 100 && path != "supported_clocks")
          parents.emplace_back(path + '/', child);
      }
    }
  }

  ReadIssues* issues_;
  std::map<std::string, std::pair<QueryProgress, std::string>> nodes_;  ///< With the text of the GPU in hand.
};

}  // namespace

std::unique_ptr<RecordParser> smi_xml_parser(ReadIssues& issues) {
  return std::make_unique<SmiXmlParser>(issues);
}

std::unique_ptr<RecordParser> smi_query_parser(ReadIssues& issues) {
  return std::make_unique<SmiQueryParser>(issues);
}

}  // namespace gpusol
