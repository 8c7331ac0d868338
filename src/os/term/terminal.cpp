#include "os/term/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "os/machine.hpp"

#include "os/signal_set.hpp"

namespace gpusol {
namespace {

// The other screen, no cursor, no wrapping, and clicks and the wheel in SGR form. Then the reverse.
constexpr std::string_view enter_codes = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?1000h\x1b[?1006h";
constexpr std::string_view leave_codes = "\x1b[?1006l\x1b[?1000l\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

bool can_draw() { return ::isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb"; }

}  // namespace

bool is_interactive() { return can_draw() && ::isatty(STDIN_FILENO) != 0; }

Result<std::unique_ptr<Terminal>> Terminal::take() {
  // Standard input may be the log that is shown.
  Fd keys{::isatty(STDIN_FILENO) != 0 ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : ::open("/dev/tty", O_RDONLY | O_CLOEXEC)};
  termios settings{};
  if (!can_draw() || ::tcgetattr(keys.get(), &settings) != 0)
    return failure(
        "top needs a terminal. Over SSH, use `ssh -t`; in a script, `gpusol status` or `gpusol stream`");
  return std::make_unique<Terminal>(std::move(keys), settings);
}

Terminal::Terminal(Fd keys, const termios& settings) : keys_{std::move(keys)}, original_{settings} {
  const sigset_t followed = set_of({SIGWINCH, SIGTSTP, SIGCONT});
  ::pthread_sigmask(SIG_BLOCK, &followed, nullptr);
  signals_ = Fd{::signalfd(-1, &followed, SFD_CLOEXEC | SFD_NONBLOCK)};
  take_over();
}

Terminal::Size Terminal::size() {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  // Serial lines and some containers never say.
  if (size.ws_col == 0 && size.ws_row == 0) return {80, 24};
  return {std::min<int>(size.ws_col, 1000), std::min<int>(size.ws_row, 400)};
}

void Terminal::take_over() {
  termios raw = original_;
  ::cfmakeraw(&raw);
  raw.c_lflag |= ISIG;
  raw.c_cc[VQUIT] = _POSIX_VDISABLE;
  raw.c_cc[VMIN] = 0;
  ::tcsetattr(keys_.get(), TCSANOW, &raw);
  std::ignore = write_all(STDOUT_FILENO, enter_codes);
}

void Terminal::give_back() {
  std::ignore = write_all(STDOUT_FILENO, leave_codes);
  // A click that was not read yet must not reach the shell.
  ::tcflush(keys_.get(), TCIFLUSH);
  ::tcsetattr(keys_.get(), TCSANOW, &original_);
}

void Terminal::follow_signal() {
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof signal) <= 0 || signal.ssi_signo == SIGWINCH) return;
  if (signal.ssi_signo == SIGTSTP) {
    give_back();
    const sigset_t suspension = set_of({SIGTSTP});
    ::pthread_sigmask(SIG_UNBLOCK, &suspension, nullptr);
    std::ignore = ::raise(SIGTSTP);
    ::pthread_sigmask(SIG_BLOCK, &suspension, nullptr);
  }
  take_over();
}

}  // namespace gpusol
