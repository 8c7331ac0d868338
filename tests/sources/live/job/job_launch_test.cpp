#include "sources/live/job/job_launch.hpp"

#include <gtest/gtest.h>

#include "sources/live/job/memory_failure.hpp"

namespace gpusol {
namespace {

using namespace std::string_view_literals;

TEST(JobLaunch, QuotesArgumentsAndMasksSecrets) {
  EXPECT_EQ(shell_command_of("python\0train.py\0--lr=1e-3\0"sv), "");
  EXPECT_EQ(shell_command_of("sh\0-c\0a; b\0--token\0s3cret\0"sv), "sh -c 'a; b' --token '***'");
  EXPECT_EQ(shell_command_of("echo\0\x1b[2J'\0"sv), R"(echo $'\033[2J\047')");
}

TEST(JobLaunch, TrustsCudasNumbersOnlyWhereTheyAreTheDrivers) {
  std::vector<Gpu> gpus(2);
  for (int index = 0; Gpu& gpu : gpus) {
    gpu.id = index == 0 ? "GPU-aaaa" : "GPU-bbbb";
    gpu.name = index == 0 ? "NVIDIA T4" : "NVIDIA H100";
    gpu.index = index++;
  }
  const std::vector<std::string> second{"GPU-bbbb"};
  EXPECT_EQ(visible_gpus_of("HOME=/\0"sv, gpus), std::nullopt);
  EXPECT_EQ(visible_gpus_of("CUDA_VISIBLE_DEVICES=1\0"sv, gpus), std::nullopt);
  EXPECT_EQ(visible_gpus_of("CUDA_VISIBLE_DEVICES=1\0CUDA_DEVICE_ORDER=PCI_BUS_ID\0"sv, gpus), second);
  EXPECT_EQ(visible_gpus_of("CUDA_VISIBLE_DEVICES=GPU-bb\0"sv, gpus), second);
}

TEST(MemoryFailure, IsWhatTheJobDiedOfAndNotWhatItSurvived) {
  const std::string traceback = "Traceback (most recent call last):\n  File \"train.py\", line 9\n";
  const std::string on_gpu =
      traceback + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n";
  EXPECT_EQ(memory_failure_in(on_gpu), "gpu");
  EXPECT_EQ(memory_failure_in(on_gpu + traceback + "errors.ChildFailedError:\n"), "gpu");
  EXPECT_EQ(memory_failure_in(on_gpu + "step 1\n" + traceback + "KeyError: 'loss'\n"), "none");
  EXPECT_EQ(memory_failure_in(traceback + "MemoryError\n"), "host");
  EXPECT_EQ(memory_failure_in("step 1\n"), "");
}

}  // namespace
}  // namespace gpusol
