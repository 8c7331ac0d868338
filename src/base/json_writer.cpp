#include "base/json_writer.hpp"

#include <simdjson.h>

#include <utility>

#include "base/utf8.hpp"

namespace gpusol {

struct JsonWriter::Builder : simdjson::builder::string_builder {};

JsonWriter::JsonWriter() : builder_{std::make_unique<Builder>()} {}
JsonWriter::~JsonWriter() = default;

void JsonWriter::separate() {
  if (std::exchange(finished_, false)) builder_->clear();
  if (std::exchange(needs_comma_, true)) builder_->append_comma();
}

void JsonWriter::open(char bracket) {
  separate();
  builder_->append(bracket);
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  builder_->append(bracket);
  needs_comma_ = true;
}

void JsonWriter::begin_object() { open('{'); }
void JsonWriter::end_object() { close('}'); }

JsonWriter& JsonWriter::key(std::string_view name) {
  open('"');
  builder_->append_raw(name);
  builder_->append_raw(std::string_view{"\":"});
  return *this;
}

void JsonWriter::text(std::string_view value) {
  separate();
  if (value.empty()) {
    builder_->append_null();
  } else if (is_plain_ascii(value)) {
    builder_->escape_and_append_with_quotes(value);
  } else {
    builder_->escape_and_append_with_quotes(printable(value));
  }
}

void JsonWriter::number(Reading value) {
  if (!value) {
    null();
    return;
  }
  separate();
  const double rounded = std::abs(*value) < 1e9 ? std::round(*value * 1e6) / 1e6 : *value;
  if (rounded == std::trunc(rounded) && std::abs(rounded) < 1e18) {
    builder_->append(static_cast<std::int64_t>(rounded));
  } else {
    builder_->append(rounded);
  }
}

void JsonWriter::integer(std::optional<std::int64_t> value) {
  number(value ? static_cast<double>(*value) : Reading{});
}

void JsonWriter::boolean(bool value) {
  separate();
  builder_->append_raw(std::string_view{value ? "true" : "false"});
}

void JsonWriter::null() {
  separate();
  builder_->append_null();
}

std::string_view JsonWriter::finish_line() {
  builder_->append('\n');
  needs_comma_ = false;
  finished_ = true;
  return builder_->view().value();
}

}  // namespace gpusol
