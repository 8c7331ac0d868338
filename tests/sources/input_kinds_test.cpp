#include "sources/input_kinds.hpp"

#include <gmock/gmock.h>

#include "support/fixture_tree.hpp"

namespace gpusol {
namespace {

using namespace std::string_literals;

// The name of the kind, or else the error.
std::string input_kind_of(const std::string& content) {
  const FixtureTree tree{{{"proc", content}}};
  LineReader lines{Input::open(tree.roots().procfs).value()};
  const auto kind = recognise_input(lines, {});
  return kind ? std::string{kind->kind->name} : kind.error();
}

const std::string smi_banner =
    "| NVIDIA-SMI 550.54.15    Driver Version: 550.54.15    CUDA Version: 12.4 |\n";
const std::string smi_csv = "index, utilization.gpu [%]\n0, 98 %\n";
const std::string dcgm_sample = "DCGM_FI_DEV_GPU_UTIL{gpu=\"0\"} 98\n";

TEST(InputKinds, EachIsKnownByItsContent) {
  EXPECT_EQ(input_kind_of("SQLite format 3\0"s), "history");
  EXPECT_EQ(input_kind_of("{\"type\":\"frame\",\"schema\":1}\n"), "recording");
  EXPECT_EQ(input_kind_of("{\"status\":\"success\",\"data\":{}}\n"), "prometheus-reply");
  EXPECT_EQ(input_kind_of(dcgm_sample), "dcgm-scrape");
  EXPECT_EQ(input_kind_of("vllm:num_requests_running{model_name=\"m\"} 3\n"), "server-log");
  EXPECT_EQ(input_kind_of(smi_csv), "table");
  EXPECT_EQ(input_kind_of(smi_banner), "smi-table");
  EXPECT_EQ(input_kind_of("{\"gpu_util\": 98}\n"), "json");
  EXPECT_EQ(input_kind_of("GPU utilization: 98%\n"), "labelled-text");
}

TEST(InputKinds, TheFirstLineThatMatchesDecides) {
  EXPECT_EQ(input_kind_of("Starting the job\n" + smi_csv + dcgm_sample), "table");
  EXPECT_EQ(input_kind_of("Starting the job\n" + dcgm_sample + smi_csv), "dcgm-scrape");
}

TEST(InputKinds, AJobsOwnWordsOnItsGpuGiveWayToALogThatFollowsThem) {
  EXPECT_EQ(input_kind_of("Starting\n{\"gpus\": 8}\nGPU memory: 300 MiB\n" + smi_csv), "table");
}

TEST(InputKinds, OneSmiTableGivesWayToALogThatFollowsIt) {
  EXPECT_EQ(input_kind_of(smi_banner + smi_csv), "table");
  EXPECT_EQ(input_kind_of(smi_banner + smi_banner + smi_csv), "smi-table");
}

TEST(InputKinds, TheErrorSaysWhatTheInputIsInstead) {
  EXPECT_THAT(input_kind_of(""), testing::HasSubstr("it is empty"));
  EXPECT_THAT(input_kind_of("PK\3\4"), testing::HasSubstr("zip archive"));
}

}  // namespace
}  // namespace gpusol
