#include "platform/stop.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace gpusol {
namespace {

std::atomic<bool> stopping;
// Wakes a wait that began just after the flag was looked at.
std::atomic<int> stop_event{-1};

void on_stop_signal(int /*signal*/) {
  ::alarm(3);
  request_stop();
}

}  // namespace

void allow_stop_requests() { stop_event = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void request_stop() {
  stopping = true;
  const std::uint64_t one = 1;
  [[maybe_unused]] const auto written = ::write(stop_event, &one, sizeof one);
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

bool wait_for_input(int fd, Deadline deadline) {
  std::array watched{pollfd{.fd = fd, .events = POLLIN}, pollfd{.fd = stop_event, .events = POLLIN}};
  while (!stopping) {
    const auto left = std::max(deadline - std::chrono::steady_clock::now(), Deadline::duration::zero());
    const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
    const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (left - seconds).count()};
    const int ready = ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0 && watched.front().revents != 0;
  }
  return false;
}

}  // namespace gpusol
