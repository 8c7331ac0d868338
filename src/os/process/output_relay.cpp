#include "os/process/output_relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "os/machine.hpp"
#include "os/process/helper_process.hpp"
#include "os/signal_set.hpp"
#include "os/stop.hpp"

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

/// In a batch of copies, this stands before the bytes of each.
struct CopyHeader {
  Time arrival;
  std::uint32_t size;
  std::uint32_t follows_a_loss;
};

constexpr std::size_t longest_copy = 16U << 10U;
constexpr std::size_t longest_batch = (2 * longest_copy) + sizeof(CopyHeader);

/// Waking gpusol for each line costs more than reading it, so a trickle is sent in batches.
class CopySender {
 public:
  explicit CopySender(int socket) : socket_{socket} {
    const timeval timeout{.tv_usec = 50'000};
    ::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  }

  void add(std::string_view bytes, Time arrival) {
    const CopyHeader header{.arrival = arrival,
                            .size = static_cast<std::uint32_t>(bytes.size()),
                            .follows_a_loss = lost_ && batch_.empty() ? 1U : 0U};
    batch_.append_range(std::bit_cast<std::array<char, sizeof header>>(header)).append(bytes);
  }

  /// Negative while nothing waits to be sent, as `poll` takes it.
  [[nodiscard]] int ms_until_due() const {
    if (batch_.empty()) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due_at_ - steady_now()).count();
    return batch_.size() < longest_copy && left > 0 ? static_cast<int>(left) : 0;
  }

  void send() {
    if (batch_.empty()) return;
    lost_ = ::send(socket_, batch_.data(), batch_.size(), MSG_NOSIGNAL | (lost_ ? MSG_DONTWAIT : 0)) < 0;
    batch_.clear();
    due_at_ = steady_now() + std::chrono::milliseconds{100};
  }

 private:
  int socket_;
  std::string batch_;
  Deadline due_at_;
  bool lost_ = false;
};

void pass_on(int source, int target, int copies, bool is_terminal) {
  const sigset_t resized = set_of({SIGWINCH});
  std::array watched{pollfd{.fd = source, .events = POLLIN},
                     pollfd{.fd = is_terminal ? ::signalfd(-1, &resized, 0) : -1, .events = POLLIN},
                     pollfd{.fd = copies, .events = POLLIN}};
  auto& [output, resizes, listener] = watched;
  CopySender sender{copies};
  std::array<char, longest_copy> chunk{};
  int chunks_left = 64;  // After the request to end the copies. A pipe holds no more.
  while (::poll(watched.data(), watched.size(), sender.ms_until_due()) >= 0 || errno == EINTR) {
    if (signalfd_siginfo signal{}; resizes.revents != 0 && ::read(resizes.fd, &signal, sizeof signal) > 0)
      copy_window_size(target, source);
    if (output.revents != 0) {
      const std::string_view bytes(chunk.data(),
                                   std::max<ssize_t>(0, ::read(source, chunk.data(), longest_copy)));
      const Time arrival = wall_clock_now();
      // Ending closes the job's pipe, which gets it the SIGPIPE that it would have had.
      if (bytes.empty() || !deliver(target, bytes)) break;
      if (listener.fd >= 0) sender.add(bytes, arrival);
    }
    if (sender.ms_until_due() == 0) sender.send();
    if (listener.revents != 0 && (!has_input(source) || --chunks_left == 0)) {
      sender.send();
      ::close(std::exchange(listener.fd, -1));
    }
  }
  sender.send();
}

}  // namespace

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
  std::ignore = wall_clock_now();  // The first call fixes this clock, and the relay must inherit it.
  return fork_helper("job-relay", {source, target, theirs.get()},
                     [&] { pass_on(source, target, theirs.get(), is_terminal); })
      .transform([&](pid_t) { return std::move(relay); });
}

void OutputRelay::read(const std::function<void(const Copy&)>& use) {
  batch_.resize(longest_batch);
  const auto size = ::recv(copies_.get(), batch_.data(), batch_.size(), MSG_DONTWAIT);
  if (size == 0) copies_ = {};
  for (std::string_view rest(batch_.data(), std::max<ssize_t>(0, size)); !rest.empty();) {
    CopyHeader header{};
    std::memcpy(&header, rest.data(), sizeof header);
    use({rest.substr(sizeof header, header.size), header.arrival, header.follows_a_loss != 0});
    rest.remove_prefix(sizeof header + header.size);
  }
}

}  // namespace gpusol
