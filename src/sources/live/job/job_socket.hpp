#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "os/fs/file.hpp"

// How a job speaks to the `run` that started it: datagrams to an abstract Unix socket, which needs no
// file and so reaches into Apptainer and its like. Anyone can see the socket's name, so each message
// starts with a token that only the job's environment has. docs/python.md has the messages.
namespace gpusol {

/// Holds "NAME:TOKEN".
inline constexpr const char* job_socket_variable = "GPUSOL_JOB";

class JobFeed;

class JobSocket {
 public:
  static Result<JobSocket> open();

  /// The value for `job_socket_variable`.
  [[nodiscard]] std::string address() const { return name_ + ':' + token_; }

  [[nodiscard]] int socket() const { return socket_.get(); }

  /// Hands up to `max` of the job's messages to the feed, and sends back its answers. Never waits.
  void deliver(JobFeed& feed, std::size_t max);

 private:
  Fd socket_;
  std::string name_, token_;
};

/// False when nobody is listening there. It waits a second at most.
bool send_to_job_socket(std::string_view address, std::string_view message);

}  // namespace gpusol
