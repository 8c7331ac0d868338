#include "sources/live/host/secrets.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace gpusol {
namespace {

// '|' separates arguments.
std::string masked(std::string arguments) {
  std::ranges::replace(arguments, '|', '\0');
  return masked_command(arguments);
}

TEST(Secrets, AreMasked) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"vllm|--api-key|k1|k2|--port|80", "vllm --api-key *** *** --port 80"},
      {"x|--token=a b|y", "x --token=*** y"},
      {"x|--HF_TOKEN|a b|y", "x --HF_TOKEN *** y"},
      {"x|--password|-starts-with-dash", "x --password ***"},
      {"env|AWS_SECRET_ACCESS_KEY=a/b|x", "env AWS_SECRET_ACCESS_KEY=*** x"},
      {"x|postgres://me:p@ss/w@db/x", "x postgres://me:***@db/x"},
      {"x|--url=redis://:pw@db:6379", "x --url=redis://:***@db:6379"},
      {"git|https://abcdef@host/repo", "git https://***@host/repo"},
      {"x|https://host/f?a=1&token=abc", "x https://host/f?a=1&token=***"},
      {"bash|-c|serve --api-key 'a b' --port 1", "bash -c serve --api-key *** --port 1"},
      {"curl|-H|Authorization: Bearer abc", "curl -H Authorization: ***"},
      {R"(x|{"apiKey": "abc", "n": 1})", R"(x {"apiKey": ***, "n": 1})"},
      {"login|hf_AbCdEfGhIjKlMnOpQrStUvWxYz", "login ***"},
      {"python|/opt/bin/wandb|login|--relogin|0123abcd", "python /opt/bin/wandb login --relogin ***"},
      {"sh|-c|wandb login 0123abcd && python train.py", "sh -c wandb login *** && python train.py"},
      {"curl|-u|me:a b|https://host/a", "curl -u me:*** https://host/a"},
      {"curl|-sSu|me:pw|-ume:pw|--user=me:pw", "curl -sSu me:*** -ume:*** --user=me:***"},
      {"sh|-c|curl --user 'me:a b' host; echo", "sh -c curl --user 'me:*** host; echo"},
  };
  for (const auto& [arguments, expected] : cases) EXPECT_EQ(masked(arguments), expected);
}

TEST(Secrets, OtherUsersArgumentsAreNotStored) {
  Frame frame{.processes = {{.user = "someone-else", .command = "python theirs.py", .workload = "process/1"},
                            {.user = "someone-else", .command = "python rank.py", .workload = "process/2"}},
              .job = Job{.workload = "process/2"}};
  drop_arguments_of_others(frame);
  EXPECT_EQ(frame.processes[0].command, "python");
  EXPECT_EQ(frame.processes[1].command, "python rank.py");
}

TEST(Secrets, AreNotSeenInOrdinaryArguments) {
  for (const std::string command :
       {"train --max-tokens 512 --tokenizer gpt2 --token-file f", "x --use-auth-token --lr 3",
        "docker run -u 1000:1000 image", "curl -u me https://host:8080/a", "wandb sync run1", "x login name",
        "x https://host:8080/a s3://bucket/me@work/x", "x monkey=1 hf_dataset_of_many_lower_case_words"}) {
    std::string arguments = command;
    std::ranges::replace(arguments, ' ', '|');
    EXPECT_EQ(masked(arguments), command);
  }
}

}  // namespace
}  // namespace gpusol
