#include "os/process/command_output.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/fs/file.hpp"

namespace gpusol {

Result<> read_command_output(std::vector<std::string> command, std::vector<std::string> variables,
                             const std::function<Result<>(const std::string& path)>& read) {
  const std::string program = command.front();
  const Fd output{::memfd_create("output", MFD_CLOEXEC)};
  if (!output) return failure("cannot keep the output of {}: {}", program, describe_errno(errno));
  std::vector<char*> words;
  std::vector<char*> environment;
  words.reserve(command.size() + 1);
  environment.reserve(variables.size());
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  // Of two variables with one name, the first counts.
  for (std::string& variable : variables) environment.push_back(variable.data());
  for (char* const* inherited = environ; *inherited != nullptr; ++inherited)
    environment.push_back(*inherited);
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  pid_t pid = 0;
  const int error =
      ::posix_spawnp(&pid, program.c_str(), &actions, nullptr, words.data(), environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return failure("cannot run {}: {}", program, describe_errno(error));
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) return failure("{} failed", program);
  return read(fmt::format("/dev/fd/{}", output.get()));
}

}  // namespace gpusol
