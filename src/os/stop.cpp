#include "os/stop.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <span>

namespace gpusol {
namespace {

std::atomic<bool> stopping;
// Wakes a wait that began just after the flag was looked at.
std::atomic<int> stop_event{-1};

void on_stop_signal(int /*signal*/) { demand_stop(); }

}  // namespace

void allow_stop_requests() { stop_event = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void request_stop() {
  stopping = true;
  const std::uint64_t one = 1;
  [[maybe_unused]] const auto written = ::write(stop_event, &one, sizeof one);
}

void demand_stop() {
  ::alarm(3);
  request_stop();
}

void catch_stop_signals() {
  allow_stop_requests();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Started by nohup.
    action = {};
    action.sa_handler = on_stop_signal;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    ::sigaction(signal, &action, nullptr);
  }
}

bool stop_requested() { return stopping; }

bool wait_for_input(int fd, Deadline deadline) { return wait_for_any({fd}, deadline).has_value(); }

std::optional<int> wait_for_any(std::initializer_list<int> fds, Deadline deadline) {
  std::array<pollfd, 4> watched{};
  for (std::size_t place = 0; const int fd : fds) watched.at(place++) = {.fd = fd, .events = POLLIN};
  watched.at(fds.size()) = {.fd = stop_event, .events = POLLIN};
  while (!stopping) {
    const auto left = std::max(deadline - std::chrono::steady_clock::now(), Deadline::duration::zero());
    const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
    const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (left - seconds).count()};
    if (::ppoll(watched.data(), fds.size() + 1, &timeout, nullptr) < 0 && errno == EINTR) continue;
    for (const pollfd& entry : std::span{watched}.first(fds.size())) {
      if (entry.revents != 0) return entry.fd;
    }
    break;
  }
  return std::nullopt;
}

}  // namespace gpusol
