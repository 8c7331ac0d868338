#pragma once

#include <string>
#include <string_view>

// The server's side of a WebSocket (RFC 6455) on which only the server sends messages. It does no I/O.
namespace gpusol {

/// The value of Sec-WebSocket-Accept for a client's Sec-WebSocket-Key.
std::string websocket_accept_key(std::string_view key);

std::string websocket_text_frame(std::string_view text);

/// With the code for "going away".
std::string websocket_close_frame();

/// Removes the whole frames from what the client has sent, and adds a pong to `replies` for each ping. False
/// as soon as anything but a well-formed ping or pong begins, which ends the stream.
bool answer_websocket_pings(std::string& received, std::string& replies);

}  // namespace gpusol
