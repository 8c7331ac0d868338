#include "sources/dcgm/labels.hpp"

#include "platform/strings.hpp"

namespace gpusol {
namespace {

// `text` starts after the opening quote.
std::optional<std::string> take_label_value(std::string_view& text) {
  std::string value;
  for (;;) {
    value += take_while(text, [](char c) { return c != '"' && c != '\\'; });
    if (take_prefix(text, "\"")) return value;
    if (text.size() < 2) return std::nullopt;
    value += text[1] == 'n' ? '\n' : text[1];
    text.remove_prefix(2);
  }
}

}  // namespace

std::optional<ExpositionLine> parse_exposition_line(std::string_view line) {
  line = trim(line);
  auto rest = line;
  ExpositionLine result;
  result.name = take_while(rest, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == ':'; });
  if (take_prefix(rest, "{")) {
    for (;;) {
      take_while(rest, [](char c) { return c == ',' || c == ' '; });
      if (take_prefix(rest, "}")) break;
      const auto name = trim(take_until(rest, '='));
      auto value = take_prefix(rest, "\"") ? take_label_value(rest) : std::nullopt;
      if (!value) return std::nullopt;
      result.labels.emplace(name, std::move(*value));
    }
  }
  result.series = line.substr(0, line.size() - rest.size());
  result.value = take_word(rest);
  result.time_ms = take_word(rest);
  if (result.name.empty() || result.value.empty()) return std::nullopt;
  return result;
}

DcgmOrigin dcgm_origin(const Labels& labels) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) -> std::string_view {
    for (const auto name : names) {
      if (const auto found = labels.find(name); found != labels.end() && !found->second.empty())
        return found->second;
    }
    return {};
  };
  DcgmOrigin origin{.node = first_of({"Hostname", "hostname", "node", "instance"}),
                    .uuid = first_of({"UUID", "uuid"}),
                    .pci_address = first_of({"pci_bus_id"}),
                    .model = first_of({"modelName"}),
                    .index = to_integer(first_of({"gpu"})),
                    .instance_id = to_integer(first_of({"GPU_I_ID"})),
                    .profile = first_of({"GPU_I_PROFILE"}),
                    .pod = first_of({"exported_pod", "pod", "pod_name"}),
                    .name_space = first_of({"exported_namespace", "namespace", "pod_namespace"}),
                    .job = first_of({"hpc_job"})};
  // Prometheus labels a GPU that no pod holds with the exporter's own pod.
  if (origin.pod.contains("dcgm-exporter")) origin.pod = origin.name_space = {};
  return origin;
}

}  // namespace gpusol
