#pragma once

#include <simdjson.h>

#include <functional>
#include <span>

#include "base/strings.hpp"
#include "os/fs/line_reader.hpp"
#include "sources/profiles/trace_builder.hpp"

namespace gpusol::profiling {

using JsonObject = simdjson::ondemand::object;
using JsonValue = simdjson::ondemand::value;

/// Reads the arrays of objects in a JSON text of any size, with a buffer of one batch. It finds them by their
/// keys and not by the structure around them, so damage costs only the object that it is in.
class JsonStream {
 public:
  /// It takes all the object's members, and returns false if their JSON is invalid.
  using ReadObject = std::function<bool(JsonObject&)>;

  static constexpr std::size_t longest_object = 16U << 20U;

  /// `max_skipped` is the most text that may pass without an object being read. Both must outlive this.
  JsonStream(LineReader& input, TraceBuilder& builder, std::uint64_t max_skipped)
      : input_{&input}, builder_{&builder}, max_skipped_{max_skipped} {}

  /// The next character that is not white space, or '\0' at the end.
  char peek();

  /// Moves to the value of the next member with one of those keys, and returns the key. Empty at the end.
  std::string_view seek(std::span<const std::string_view> keys);

  /// Reads the object here, or each one in the array here. Any other value is left as it is.
  void read_objects(const ReadObject& read);

  /// Notes in the builder what was lost. It fails if the input could not be read.
  Result<> finish();

 private:
  [[nodiscard]] std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }
  bool fill(std::size_t size);
  void consume(std::size_t size);

  bool parse(std::size_t size, const ReadObject& read);
  bool read_batch(const ReadObject& read);
  void read_one(const ReadObject& read);
  void skip_damage();

  LineReader* input_;
  TraceBuilder* builder_;
  std::uint64_t max_skipped_;
  simdjson::ondemand::parser parser_;
  std::string buffer_;
  std::size_t begin_ = 1, end_ = 1;  ///< One byte stays free before the text, for a batch's '['.
  std::uint64_t position_ = 0, last_object_end_ = 0;
  std::uint64_t careful_until_ = 0;  ///< Up to this position, objects are read one at a time.
  bool at_end_ = false, is_cut_off_ = false, skipped_too_much_ = false;
};

/// Calls `visit(key, value)`, which returns false for invalid JSON.
bool for_each_field(JsonObject& object, const auto& visit) {
  for (auto&& result : object) {
    if (result.error() != simdjson::SUCCESS) return false;
    simdjson::ondemand::field& field = result.value_unsafe();
    const std::string_view key = field.escaped_key();
    if (!visit(key, field.value())) return false;
  }
  return true;
}

/// The same for a value, unless it is no object.
bool for_each_field(JsonValue& value, const auto& visit) {
  if (!value.raw_json_token().starts_with('{')) return true;
  JsonObject object;
  return value.get(object) == simdjson::SUCCESS && for_each_field(object, visit);
}

/// A string's content, or the JSON of a number or an array, which is valid while its object is read. An
/// object and null give nothing. False for invalid JSON.
inline bool take_text(JsonValue& value, std::string_view& text) {
  text = trim(value.raw_json_token());
  if (text.starts_with('[')) return value.raw_json().get(text) == simdjson::SUCCESS;
  if (text.starts_with('{') || text == "null") text = {};
  if (text.size() < 2 || !text.starts_with('"')) return true;
  text = text.substr(1, text.size() - 2);
  // PyTorch leaves the backslashes of a Windows path unescaped, and then the text is right as it stands.
  if (std::string_view unescaped; text.contains('\\') && value.get(unescaped) == simdjson::SUCCESS &&
                                  unescaped.find_first_of("\b\f\n\r\t") == std::string_view::npos)
    text = unescaped;
  return true;
}

}  // namespace gpusol::profiling
