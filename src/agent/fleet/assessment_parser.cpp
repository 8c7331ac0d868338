#include "agent/fleet/assessment_parser.hpp"

#include "base/json_reader.hpp"
#include "base/time_parser.hpp"

namespace gpusol {
namespace {

// No agent has so many of one kind.
constexpr std::size_t max_assessed = 1024;

class AssessmentParser {
 public:
  explicit AssessmentParser(std::deque<std::string>& texts) : texts_{&texts} {}

  Finding finding(const Json& json) {
    const auto* severity = std::ranges::find(severity_names, text(json["severity"]));
    Finding own{.id = kept(text(json["id"])),
                .title = kept(text(json["title"])),
                .severity = severity != severity_names.end()
                                ? static_cast<Severity>(severity - severity_names.begin())
                                : Severity::Warning,
                .sure = value_or(json["sure"], false),
                .cause = kept(text(json["cause"])),
                .summary = std::string{text(json["summary"])},
                .advice = std::string{text(json["advice"])},
                .confirm = std::string{text(json["confirm"])},
                .look_for = std::string{text(json["look_for"])},
                .evidence = evidence(json["evidence"]),
                .span = span(json),
                .phase = std::string{text(json["phase"])},
                .server = std::string{text(json["server"])}};
    for_each(json["gpus"], [&](const Json& id) { own.gpus.emplace_back(text(id)); });
    own.lost_s = number(json["lost_gpus"]).times(own.span.length().count());
    // An agent of an earlier release does not say what a finding loses.
    if (!own.lost_s && (own.id == "idle-allocated" || own.id == "hung"))
      own.lost_s = own.span.length().count() * static_cast<double>(own.gpus.size());
    return own;
  }

  Fault fault(const Json& json, const std::string& node) {
    return {.id = kept(text(json["id"])),
            .status =
                text(json["status"]) == name_of(HealthStatus::Fail) ? HealthStatus::Fail : HealthStatus::Warn,
            .cause = kept(text(json["cause"])),
            .summary = std::string{text(json["summary"])},
            .action = kept(text(json["action"])),
            .evidence = evidence(json["evidence"]),
            .node = node,
            .gpu = std::string{text(json["gpu"])},
            .span = span(json)};
  }

 private:
  std::string_view kept(std::string_view words) { return texts_->emplace_back(words); }

  static Span span(const Json& json) {
    const auto from = from_rfc3339(text(json["from"]));
    const auto to = from_rfc3339(text(json["to"]));
    return from && to ? Span{*from, *to} : Span{};
  }

  // A key is written again without escapes.
  std::vector<Evidence> evidence(const Json& json) {
    std::vector<Evidence> all;
    for_each_member(json, [&](std::string_view key, const Json& value) {
      if (key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") == std::string_view::npos)
        all.emplace_back(kept(key), number(value));
    });
    return all;
  }

  std::deque<std::string>* texts_;
};

}  // namespace

void parse_assessment(const std::string& frame_text, NodeState& node) {
  const auto texts = std::make_shared<std::deque<std::string>>();
  node.texts = texts;
  AssessmentParser read{*texts};
  simdjson::dom::parser parser;
  const Json given = parser.parse(frame_text)["assessment"];
  Assessment& assessment = node.assessment;
  assessment.headline = headline_of(node.frame);
  for_each(given["findings"], [&](const Json& json) {
    if (assessment.findings.size() < max_assessed) assessment.findings.push_back(read.finding(json));
  });
  for_each(given["health"], [&](const Json& json) {
    if (assessment.faults.size() < max_assessed) assessment.faults.push_back(read.fault(json, node.name));
  });
}

}  // namespace gpusol
