#include "cli/parser.hpp"

#include <gtest/gtest.h>

namespace gpusol::cli {
namespace {

using Texts = std::vector<std::string>;

CommandResult<Invocation> parsed(const std::vector<std::string_view>& words) {
  return parse_command_line(words);
}

TEST(CommandLine, WithoutACommandIsStatusWhenJsonIsAskedFor) {
  const Invocation invocation = parsed({"--json", "--devices", "0,2"}).value();
  EXPECT_EQ(invocation.command->name, "status");
  EXPECT_EQ(invocation.arguments.options.at("devices"), Texts{"0,2"});
}

TEST(CommandLine, LeavesTheOptionsOfAJobToTheJob) {
  const Invocation invocation = parsed({"run", "--", "python", "train.py", "--help"}).value();
  EXPECT_EQ(invocation.command->name, "run");
  EXPECT_EQ(invocation.arguments.words, (Texts{"python", "train.py", "--help"}));
}

TEST(CommandLine, HasAnExitCodeForMistakesThatNoJobUses) {
  EXPECT_EQ(parsed({"status", "--no-such-option"}).error().code, ExitCode::BadInput);
  EXPECT_EQ(parsed({"run", "--no-such-option", "--", "true"}).error().code, ExitCode::RunFailed);
}

}  // namespace
}  // namespace gpusol::cli
