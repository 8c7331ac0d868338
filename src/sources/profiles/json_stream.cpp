#include "sources/profiles/json_stream.hpp"

#include <cstring>
#include <utility>

#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

// Small enough to stay in the processor's cache between simdjson's two passes.
constexpr std::size_t batch_size = 128U << 10U;
constexpr std::size_t unfinished = std::string_view::npos;

char first_sign(std::string_view& text) {
  take_while(text, is_space);
  return text.empty() ? '\0' : text.front();
}

// Whether this text, which follows a '}', goes on with another object of an array.
bool starts_next_object(std::string_view text) {
  if (first_sign(text) != ',') return false;
  text.remove_prefix(1);
  return first_sign(text) == '{';
}

// The position of the quote that ends the string which starts at `at`.
std::size_t string_end(std::string_view text, std::size_t at) {
  for (++at; at < text.size(); ++at) {
    if (text[at] == '"') return at;
    if (text[at] == '\\') ++at;
  }
  return unfinished;
}

// The size of the object that the text starts with, or 0. It stops at the first sign of damage, since a stray
// quote would else hide all the brackets that follow.
std::size_t object_size(std::string_view text) {
  std::string closers;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char sign = text[at];
    if (sign == '"') {
      at = string_end(text, at);
      if (at == unfinished) break;
      auto rest = text.substr(at + 1);
      if (const char next = first_sign(rest); next != '\0' && !std::string_view{":,]}"}.contains(next))
        return 0;
    } else if (sign == '{' || sign == '[') {
      closers += sign == '{' ? '}' : ']';
      if (closers.size() > 32) return 0;
    } else if (sign == '}' || sign == ']') {
      if (closers.back() != sign) return 0;
      closers.pop_back();
      if (closers.empty()) return at + 1;
    } else if (sign == ',' && closers.back() == '}' && starts_next_object(text.substr(at))) {
      return 0;
    }
  }
  return unfinished;
}

// Replaces the bytes that JSON's strings may not have.
void mend(std::span<char> text) {
  const bool is_utf8 = simdjson::validate_utf8(text.data(), text.size());
  for (char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20) c = ' ';
    if (byte >= 0x80 && !is_utf8) c = '?';
  }
}

}  // namespace

bool JsonStream::fill(std::size_t size) {
  if (unread().size() >= size || at_end_) return unread().size() >= size;
  std::memmove(buffer_.data() + 1, buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 1) - 1;
  const std::size_t room = 1 + std::max(size, batch_size);
  buffer_.resize(std::max(buffer_.size(), room + 2 + simdjson::SIMDJSON_PADDING));
  while (unread().size() < size && !at_end_) {
    const std::size_t count = input_->read({buffer_.data() + end_, room - end_});
    end_ += count;
    skipped_too_much_ = position_ - last_object_end_ > max_skipped_;
    at_end_ = count == 0 || skipped_too_much_ || builder_->is_full();
  }
  return unread().size() >= size;
}

void JsonStream::consume(std::size_t size) {
  begin_ += size;
  position_ += size;
}

char JsonStream::peek() {
  while (fill(1)) {
    auto text = unread();
    consume(take_while(text, is_space).size());
    if (!text.empty()) return text.front();
  }
  return '\0';
}

std::string_view JsonStream::seek(std::span<const std::string_view> keys) {
  while (fill(1)) {
    const std::size_t quote = unread().find('"');
    consume(quote == std::string_view::npos ? unread().size() : quote + 1);
    if (quote == std::string_view::npos) continue;
    fill(64);
    const auto text = unread();
    const auto key = std::ranges::find_if(keys, [&](std::string_view name) {
      return text.starts_with(name) && text.substr(name.size()).starts_with('"');
    });
    if (key == keys.end()) continue;
    consume(key->size() + 1);
    if (peek() != ':') continue;
    consume(1);
    return *key;
  }
  return {};
}

// Reads the objects in the next `size` bytes as one array, and consumes those that were sound.
bool JsonStream::parse(std::size_t size, const ReadObject& read) {
  char* const text = buffer_.data() + begin_;
  const std::array after{std::exchange(text[size], ']'), std::exchange(text[size + 1], ' ')};
  text[-1] = '[';
  const char* sound_end = text;
  const bool is_sound = [&] {
    simdjson::ondemand::document document;
    simdjson::ondemand::array objects;
    if (parser_.iterate(text - 1, size + 2, size + 2 + simdjson::SIMDJSON_PADDING).get(document) !=
            simdjson::SUCCESS ||
        document.get(objects) != simdjson::SUCCESS)
      return false;
    for (auto item : objects) {
      JsonObject object;
      if (item.get(object) != simdjson::SUCCESS || !read(object)) return false;
      const char* next = nullptr;
      sound_end = document.current_location().get(next) == simdjson::SUCCESS ? next : text + size;
    }
    return true;
  }();
  std::ranges::copy(after, text + size);
  consume(sound_end - text);
  if (sound_end != text) last_object_end_ = position_;
  return is_sound;
}

// The batch ends where one object seems to follow another. If that is wrong, it fails like a damaged one.
bool JsonStream::read_batch(const ReadObject& read) {
  fill(batch_size);
  const auto text = unread().substr(0, batch_size);
  std::size_t last = text.rfind('}');
  while (last != std::string_view::npos && !starts_next_object(text.substr(last + 1)))
    last = text.substr(0, last).rfind('}');
  const std::uint64_t batch_end = position_ + (last == std::string_view::npos ? text.size() : last + 1);
  const std::uint64_t start = position_;
  if (last == std::string_view::npos || !parse(last + 1, read)) careful_until_ = batch_end;
  return position_ > start;
}

void JsonStream::read_one(const ReadObject& read) {
  std::size_t size = object_size(unread());
  while (size == unfinished && !at_end_ && unread().size() < longest_object) {
    fill(unread().size() * 2);
    size = object_size(unread());
  }
  if (size != 0 && size != unfinished) {
    const std::uint64_t start = position_;
    if (parse(size, read) || position_ > start) return;
    mend({buffer_.data() + begin_, size});
    if (parse(size, read) || position_ > start) {
      builder_->leave_out("invalid-text", "invalid bytes in an event's text. The rest of the event was read");
      return;
    }
  }
  skip_damage();
}

// Moves past the next '}' that ends an item of an array. Damage that lasts to the end is a cut.
void JsonStream::skip_damage() {
  while (fill(1)) {
    const std::size_t brace = unread().find('}');
    consume(brace == std::string_view::npos ? unread().size() : brace + 1);
    if (brace == std::string_view::npos) continue;
    fill(256);
    if (auto rest = unread(); starts_next_object(rest) || first_sign(rest) == ']') {
      builder_->leave_out("bad-json", "an event whose JSON is invalid");
      return;
    }
  }
}

void JsonStream::read_objects(const ReadObject& read) {
  if (peek() == '{') {
    read_one(read);
    return;
  }
  if (peek() != '[') return;
  consume(1);
  for (char next = peek(); next != '\0'; next = peek()) {
    if (next == ',' || next == ']') {
      consume(1);
      if (next == ']') return;
    } else if (next != '{') {
      skip_damage();
    } else if (position_ < careful_until_ || !read_batch(read)) {
      read_one(read);
    }
  }
  is_cut_off_ = true;
}

Result<> JsonStream::finish() {
  if (!input_->error().empty()) return std::unexpected{input_->error()};
  if (skipped_too_much_) {
    return failure(
        "it has over {} MiB of text without an event, which no trace has. Check that this is the "
        "right file",
        max_skipped_ >> 20U);
  }
  if (is_cut_off_ || input_->state().cut_off) builder_->mark_cut_off();
  return {};
}

}  // namespace gpusol::profiling
