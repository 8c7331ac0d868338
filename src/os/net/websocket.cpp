#include "os/net/websocket.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <array>
#include <boost/hash2/sha1.hpp>
#include <cstdint>

namespace gpusol {
namespace {

/// The first byte of a frame that is not split: its opcode, and the bit that marks the last part.
enum class FrameStart : std::uint8_t { Text = 0x81, Close = 0x88, Ping = 0x89, Pong = 0x8a };

constexpr std::size_t max_short_payload = 125;

std::string websocket_frame(FrameStart start, std::string_view payload) {
  std::string frame{static_cast<char>(start)};
  int length_bytes = 1;
  if (payload.size() > max_short_payload) {
    length_bytes = payload.size() > UINT16_MAX ? 8 : 2;
    frame += static_cast<char>(length_bytes == 2 ? 126 : 127);
  }
  while (length_bytes-- > 0) frame += static_cast<char>(std::uint64_t{payload.size()} >> (8 * length_bytes));
  frame += payload;
  return frame;
}

}  // namespace

// OpenSSL's SHA-1 would first set up all its algorithms, which takes megabytes.
std::string websocket_accept_key(std::string_view key) {
  const std::string text = std::string{key} + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  boost::hash2::sha1_160 hash;
  hash.update(text.data(), text.size());
  const auto digest = hash.result();
  using Base64 = boost::archive::iterators::base64_from_binary<
      boost::archive::iterators::transform_width<const unsigned char*, 6, 8>>;
  return std::string{Base64{digest.begin()}, Base64{digest.end()}} + '=';
}

std::string websocket_text_frame(std::string_view text) { return websocket_frame(FrameStart::Text, text); }

std::string websocket_close_frame() { return websocket_frame(FrameStart::Close, "\x03\xe9"); }

bool answer_websocket_pings(std::string& received, std::string& replies) {
  constexpr std::size_t mask_at = 2;
  constexpr std::size_t mask_size = 4;
  constexpr std::size_t payload_at = mask_at + mask_size;
  while (received.size() >= mask_at) {
    const auto start = static_cast<FrameStart>(received[0]);
    // A client must mask its frames. One without the bit that says so gets too large a size here.
    const std::size_t size = static_cast<unsigned char>(received[1]) ^ 0x80U;
    if ((start != FrameStart::Ping && start != FrameStart::Pong) || size > max_short_payload) return false;
    if (received.size() < payload_at + size) break;
    std::string payload = received.substr(payload_at, size);
    for (std::size_t at = 0; at < size; ++at)
      payload[at] = static_cast<char>(payload[at] ^ received[mask_at + (at % mask_size)]);
    if (start == FrameStart::Ping) replies += websocket_frame(FrameStart::Pong, payload);
    received.erase(0, payload_at + size);
  }
  return true;
}

}  // namespace gpusol
