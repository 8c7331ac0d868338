#include "views/json/health.hpp"

#include <ranges>

#include "views/json/findings.hpp"

namespace gpusol {
namespace {

void write_checks(JsonWriter& json, const CheckList& checks) {
  json.key("passed").texts(checks.passed);
  json.key("not_checked").objects(checks.not_checked, [](JsonWriter& out, const NotChecked& entry) {
    out.key("id").text(entry.id);
    out.key("reason").text(entry.reason);
  });
}

}  // namespace

std::string_view health_json(JsonWriter& json, const Frame& frame, const NodeHealth& health) {
  return document(json, "health", [&] {
    json.key("time").text(frame.clock == Clock::Utc ? to_rfc3339(frame.time) : "");
    json.key("node").text(frame.node);
    json.key("status").text(name_of(health_status_of(health.faults)));
    write_faults(json.key("faults"), health.faults, frame.clock);
    write_checks(json, health.node);
    json.key("gpus").objects(std::views::zip(frame.gpus, health.gpus), [&](JsonWriter&, const auto& entry) {
      const auto& [gpu, checks] = entry;
      auto own = health.faults;
      std::erase_if(own, [&](const Fault& fault) { return fault.gpu != gpu.id; });
      json.key("id").text(gpu.id);
      json.key("index").integer(gpu.index);
      json.key("name").text(gpu.name);
      json.key("pci_address").text(gpu.pci_address);
      json.key("status").text(name_of(health_status_of(own)));
      write_faults(json.key("faults"), own, frame.clock);
      write_checks(json, checks);
    });
    write_faults(json.key("cleared"), health.cleared, frame.clock);
  });
}

}  // namespace gpusol
