#include "os/process/background_program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/machine.hpp"
#include "os/signal_set.hpp"

namespace gpusol {

std::string find_program(const std::string& name) {
  const auto can_run = [](const std::string& path) {
    return is_regular_file(path) && ::access(path.c_str(), X_OK) == 0;
  };
  if (name.contains('/')) return can_run(name) ? name : "";
  const std::string folders = variable("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    if (std::string path = std::string{folder.empty() ? "." : folder} + '/' + name; can_run(path))
      return path;
  }
  return {};
}

SystemResult<BackgroundProgram> BackgroundProgram::start(std::vector<std::string> command,
                                                         std::string output_path) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return std::unexpected{errno};
  const Fd its_end{pipe[0]};
  BackgroundProgram program;
  program.input_ = Fd{pipe[1]};
  program.output_path_ = std::move(output_path);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, its_end.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, program.output_path_.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  const sigset_t none = set_of({});
  const sigset_t usual = set_of({SIGINT, SIGPIPE, SIGCHLD});
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &usual);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, words.front(), &actions, &attributes, words.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return std::unexpected{error};
  program.pid_ = pid;
  return program;
}

BackgroundProgram::BackgroundProgram(BackgroundProgram&& other) noexcept
    : pid_{std::exchange(other.pid_, 0)},
      exit_code_{other.exit_code_},
      input_{std::move(other.input_)},
      output_path_{std::move(other.output_path_)} {}

BackgroundProgram::~BackgroundProgram() {
  if (pid_ == 0) return;
  ::kill(-pid_, SIGKILL);
  wait_until(steady_now() + std::chrono::milliseconds{200});
}

std::optional<int> BackgroundProgram::wait_until(Deadline deadline) {
  while (pid_ != 0) {
    if (int status = 0; ::waitpid(pid_, &status, WNOHANG) != 0) {
      pid_ = 0;
      exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    } else if (steady_now() >= deadline) {
      return std::nullopt;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
  }
  return exit_code_;
}

void BackgroundProgram::interrupt() const {
  if (pid_ != 0) ::kill(pid_, SIGINT);
}

void BackgroundProgram::lower_priority() const {
  if (pid_ != 0) ::setpriority(PRIO_PGRP, static_cast<id_t>(pid_), ::getpriority(PRIO_PROCESS, 0) + 5);
}

std::string BackgroundProgram::complaint() const {
  const std::string output = read_file(output_path_, 1U << 16U).value_or("");
  std::string_view found;
  for (const std::string_view line : split(output, '\n')) {
    if (!trim(line).empty()) found = trim(line);
    if (lower_case(line).contains("error:")) break;
  }
  while (found.ends_with('.')) found.remove_suffix(1);
  return found.empty() ? "it gave no reason" : shortened(found, 200);
}

}  // namespace gpusol
