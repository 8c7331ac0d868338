#include "commands/common/command_result.hpp"

#include <cerrno>

#include "os/fs/output.hpp"

namespace gpusol {

CommandResult<> with_exit_code(ExitCode code, const Result<>& result) {
  if (!result) return error_of(code, result);
  return {};
}

CommandResult<> print_result(std::string_view text) {
  return with_exit_code(ExitCode::Failed, Output::standard().write(text));
}

std::unexpected<Failure> cannot_run(const std::string& program, int error) {
  const bool is_absent = error == ENOENT || error == ENOTDIR;
  return fail(is_absent ? ExitCode::NoSuchCommand : ExitCode::CannotExecute, "cannot run {}: {}. Check {}",
              program, describe_errno(error),
              is_absent ? "its name and PATH" : "that it is a program that you may run");
}

}  // namespace gpusol
