#include "sources/live/job/job_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <random>

#include "base/strings.hpp"
#include "sources/live/job/job_feed.hpp"

namespace gpusol {
namespace {

struct AbstractAddress {
  explicit AbstractAddress(std::string_view name)
      : size{static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                    name.copy(&address.sun_path[1], sizeof address.sun_path - 1))} {}

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

}  // namespace

Result<JobSocket> JobSocket::open() {
  std::random_device random;
  JobSocket job_socket;
  job_socket.name_ = fmt::format("gpusol-job-{:08x}{:08x}", random(), random());
  job_socket.token_ = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
  job_socket.socket_ = Fd{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const AbstractAddress address{job_socket.name_};
  if (!job_socket.socket_ || ::bind(job_socket.socket_.get(), address.get(), address.size) != 0)
    return failure("cannot open a socket for the job's marks: {}", describe_errno(errno));
  return job_socket;
}

void JobSocket::deliver(JobFeed& feed, std::size_t max) {
  std::array<char, 1024> bytes;
  for (std::size_t count = 0; count < max; ++count) {
    sockaddr_un sender{};
    auto* address = reinterpret_cast<sockaddr*>(&sender);
    socklen_t address_size = sizeof sender;
    const auto size = ::recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, address, &address_size);
    if (size < 0) return;
    std::string_view message{bytes.data(), static_cast<std::size_t>(size)};
    if (take_until(message, ' ') != token_) continue;
    if (const auto answer = feed.add_message(message))
      ::sendto(socket_.get(), answer->data(), answer->size(), MSG_NOSIGNAL, address, address_size);
  }
}

bool send_to_job_socket(std::string_view address, std::string_view message) {
  const AbstractAddress job_socket{take_until(address, ':')};
  const Fd socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  const timeval timeout{.tv_sec = 1};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const std::string bytes = fmt::format("{} {}", address, message);
  return ::sendto(socket.get(), bytes.data(), bytes.size(), 0, job_socket.get(), job_socket.size) >= 0;
}

}  // namespace gpusol
