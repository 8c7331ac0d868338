#include "views/json/alert.hpp"

#include "base/utf8.hpp"

namespace gpusol {
namespace {

// In a chat, "<!channel>" and "@channel" call everyone, and "<URL|words>" or "[words](URL)" hides a link.
std::string chat_text(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '@':
      case ']': safe.append(1, c).append("\u200b"); break;
      default: safe += c;
    }
  }
  return safe;
}

}  // namespace

std::string_view alert_json(JsonWriter& json, const Alert& alert) {
  return document(json, "alert", [&] {
    json.key("text").text(chat_text(alert.text()));
    json.key("status").text(alert.to ? "resolved" : "firing");
    json.key("key").text(alert.key);
    json.key("kind").text(alert.kind);
    json.key("id").text(alert.id);
    json.key("title").text(alert.title);
    json.key("severity").text(alert.severity);
    json.key("node").text(alert.node);
    json.key("gpus").texts(alert.gpus);
    json.key("place").text(alert.place);
    json.key("workload").text(alert.owner.id);
    json.key("workload_name").text(alert.owner.name);
    json.key("user").text(alert.owner.user);
    json.key("namespace").text(alert.owner.name_space);
    json.key("from").text(to_rfc3339(alert.from));
    json.key("to").text(alert.to ? to_rfc3339(*alert.to) : "");
    json.key("summary").text(alert.summary);
    json.key("advice").text(alert.advice);
  });
}

}  // namespace gpusol
