#include "views/json/document.hpp"

namespace gpusol {
namespace {

void write_warning(JsonWriter& json, const Warning& warning) {
  json.key("id").text(warning.id);
  json.key("source").text(warning.source);
  json.key("message").text(warning.message);
  json.key("count").integer(warning.count);
  json.key("first_line").integer(warning.first_line > 0 ? std::optional{warning.first_line} : std::nullopt);
}

void write_note(JsonWriter& json, const Note& note) {
  json.key("id").text(note.id);
  json.key("message").text(note.message);
}

}  // namespace

void write_notices(JsonWriter& json, const Notices& notices) {
  json.key("warnings").objects(notices.warnings, write_warning);
  json.key("notes").objects(notices.notes, write_note);
}

}  // namespace gpusol
