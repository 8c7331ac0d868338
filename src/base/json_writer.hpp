#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/reading.hpp"

namespace gpusol {

/// Writes one compact JSON document without building a tree, and places the commas.
class JsonWriter {
 public:
  JsonWriter();
  ~JsonWriter();
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;

  /// `name` is one of the program's own, so it needs no escaping.
  JsonWriter& key(std::string_view name);

  /// Any bytes may come in. Empty text is an unknown name, and so null.
  void text(std::string_view value);
  /// Rounded to six decimals. A missing reading is null.
  void number(Reading value);
  void integer(std::optional<std::int64_t> value);
  void boolean(bool value);
  void null();

  void begin_object();
  void end_object();

  void object(std::invocable auto&& write_members) {
    begin_object();
    write_members();
    end_object();
  }

  /// An array with `write(item)` for each item.
  void array(const auto& items, auto&& write) {
    open('[');
    for (const auto& item : items) write(item);
    close(']');
  }

  /// An array with an object for each item, whose members come from `write(*this, item)`.
  void objects(const auto& items, auto&& write) {
    array(items, [&](const auto& item) { object([&] { write(*this, item); }); });
  }

  void texts(const auto& items) {
    array(items, [this](std::string_view item) { text(item); });
  }

  /// The document and a line break, valid until the next write, which starts a new document.
  std::string_view finish_line();

 private:
  void open(char bracket);
  void close(char bracket);
  void separate();

  struct Builder;
  std::unique_ptr<Builder> builder_;
  bool needs_comma_ = false;
  bool finished_ = false;
};

}  // namespace gpusol
