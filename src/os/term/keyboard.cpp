#include "os/term/keyboard.hpp"

#include <termkey.h>
#include <unistd.h>

#include <array>

#include "os/machine.hpp"
#include "os/stop.hpp"

namespace gpusol {
namespace {

// How long after Escape the rest of a sequence may come. Later, it was the key itself.
constexpr std::chrono::milliseconds sequence_timeout{50};

std::optional<KeyPress> press_of(TermKey* decoder, TermKeyKey& key) {
  if (key.type != TERMKEY_TYPE_MOUSE) {
    // tmux and the Linux console send these for Home and End, and terminfo may not be there to say so.
    if (key.type == TERMKEY_TYPE_KEYSYM && key.code.sym == TERMKEY_SYM_FIND) key.code.sym = TERMKEY_SYM_HOME;
    if (key.type == TERMKEY_TYPE_KEYSYM && key.code.sym == TERMKEY_SYM_SELECT) key.code.sym = TERMKEY_SYM_END;
    std::array<char, 64> name{};
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): it is a set of flags.
    ::termkey_strfkey(decoder, name.data(), name.size(), &key, {});
    return KeyPress{name.data()};
  }
  TermKeyMouseEvent event{};
  int button = 0;
  int line = 0;
  int column = 0;
  ::termkey_interpret_mouse(decoder, &key, &event, &button, &line, &column);
  constexpr auto buttons = std::to_array({"", "Click", "", "", "WheelUp", "WheelDown"});
  if (event != TERMKEY_MOUSE_PRESS || button >= std::ssize(buttons)) return std::nullopt;
  return KeyPress{buttons.at(button), column - 1, line - 1};
}

}  // namespace

void Keyboard::Destroy::operator()(TermKey* decoder) const { ::termkey_destroy(decoder); }

Keyboard::Keyboard(int fd)
    : fd_{fd}, decoder_{::termkey_new_abstract(variable("TERM").c_str(), TERMKEY_FLAG_UTF8)} {
  ::termkey_set_canonflags(decoder_.get(), TERMKEY_CANON_DELBS);
}

std::optional<std::vector<KeyPress>> Keyboard::read() {
  TermKey* decoder = decoder_.get();
  std::vector<KeyPress> presses;
  TermKeyKey key{};
  const auto take_keys = [&](auto next) {
    TermKeyResult result{};
    while ((result = next(decoder, &key)) == TERMKEY_RES_KEY) {
      if (auto press = press_of(decoder, key)) presses.push_back(*std::move(press));
    }
    return result;
  };
  std::array<char, 128> bytes{};
  do {
    if (::termkey_get_buffer_remaining(decoder) < bytes.size()) take_keys(::termkey_getkey_force);
    const auto size = ::read(fd_, bytes.data(), bytes.size());
    if (size <= 0) return std::nullopt;
    ::termkey_push_bytes(decoder, bytes.data(), size);
  } while (take_keys(::termkey_getkey) == TERMKEY_RES_AGAIN &&
           wait_for_input(fd_, steady_now() + sequence_timeout));
  take_keys(::termkey_getkey_force);
  return presses;
}

}  // namespace gpusol
