#include "os/process/output_relay.hpp"
#include "os/signal_set.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "os/process/helper_process.hpp"

namespace gpusol {
namespace {

struct Ends {
  Fd read, write;
};

void copy_window_size(int from, int to) {
  if (winsize size{}; ::ioctl(from, TIOCGWINSZ, &size) == 0) ::ioctl(to, TIOCSWINSZ, &size);
}

// Programs draw bars and flush each line only on a terminal, so the job must still have one.
Ends open_terminal_like(int target) {
  Ends ends{.read = Fd{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)}};
  std::array<char, 64> name{};
  termios modes{};
  if (!ends.read || ::unlockpt(ends.read.get()) != 0 ||
      ::ptsname_r(ends.read.get(), name.data(), name.size()) != 0 || ::tcgetattr(target, &modes) != 0)
    return {};
  ends.write = Fd{::open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC)};
  modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // The real terminal does that.
  ::tcsetattr(ends.write.get(), TCSANOW, &modes);
  copy_window_size(target, ends.read.get());
  return ends;
}

Ends open_pipe() {
  std::array<int, 2> fds{};
  return ::pipe2(fds.data(), O_CLOEXEC) == 0 ? Ends{Fd{fds[0]}, Fd{fds[1]}} : Ends{};
}

bool has_input(int fd) {
  pollfd readable{.fd = fd, .events = POLLIN};
  return ::poll(&readable, 1, 0) > 0;
}

// False when nobody reads any more. What a full disk refuses is dropped, and the job goes on.
bool deliver(int target, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto size = ::write(target, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(size);
    } else if (pollfd writable{.fd = target, .events = POLLOUT}; errno == EAGAIN) {
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno != EPIPE;
    }
  }
  return true;
}

}  // namespace

void OutputRelay::pass_on(int source, int target, int copies, bool is_terminal) {
  const sigset_t resized = set_of({SIGWINCH});
  std::array watched{pollfd{.fd = source, .events = POLLIN},
                     pollfd{.fd = is_terminal ? ::signalfd(-1, &resized, 0) : -1, .events = POLLIN},
                     pollfd{.fd = copies, .events = POLLIN}};
  auto& [output, resizes, listener] = watched;
  const timeval timeout{.tv_usec = 50'000};
  ::setsockopt(copies, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);

  std::array<char, 1 + chunk_size> message{};
  char& lost = message.front();
  int chunks_left = 64;  // After the request to end the copies. A pipe holds no more.
  while (::poll(watched.data(), watched.size(), -1) > 0 || errno == EINTR) {
    if (signalfd_siginfo signal{}; resizes.revents != 0 && ::read(resizes.fd, &signal, sizeof signal) > 0)
      copy_window_size(target, source);
    if (output.revents != 0) {
      const auto size = ::read(source, &message[1], chunk_size);
      // Ending closes the job's pipe, which gets it the SIGPIPE that it would have had.
      if (size <= 0 || !deliver(target, {&message[1], static_cast<std::size_t>(size)})) return;
      lost = ::send(listener.fd, message.data(), size + 1, MSG_NOSIGNAL | (lost != 0 ? MSG_DONTWAIT : 0)) < 0
                 ? 1
                 : 0;
    }
    if (listener.revents != 0 && (!has_input(source) || --chunks_left == 0))
      ::close(std::exchange(listener.fd, -1));
  }
}

void OutputRelay::end_copies() const { ::shutdown(copies_.get(), SHUT_WR); }

Result<OutputRelay> OutputRelay::start(int target) {
  const bool is_terminal = ::isatty(target) == 1;
  Ends ends = is_terminal ? open_terminal_like(target) : open_pipe();
  auto pair = ends.write ? message_pair() : std::unexpected{errno};
  if (!pair)
    return failure("cannot relay the job's output: {}. Leave out --progress, or use --job-log",
                   describe_errno(pair.error()));
  OutputRelay relay;
  relay.job_end_ = std::move(ends.write);
  relay.copies_ = std::move(pair->first);
  const Fd& theirs = pair->second;
  const int source = ends.read.get();
  return fork_helper("job-relay", {source, target, theirs.get()},
                     [&] { pass_on(source, target, theirs.get(), is_terminal); })
      .transform([&](pid_t) { return std::move(relay); });
}

std::optional<OutputRelay::Copy> OutputRelay::read() {
  const auto size = ::recv(copies_.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
  if (size == 0) copies_ = {};
  if (size <= 0) return std::nullopt;
  return Copy{{&buffer_[1], static_cast<std::size_t>(size - 1)}, buffer_.front() != 0};
}

}  // namespace gpusol
