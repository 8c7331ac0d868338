#include "analysis/profile/operator_costs.hpp"

#include <gmock/gmock.h>

namespace gpusol::profiling {
namespace {

struct RecordedCall {
  std::string_view name, dims, types, values, strides;
};

OperatorCost cost_of_call(const RecordedCall& call) {
  Names names;
  const Details details{.dims = names.intern(call.dims),
                        .types = names.intern(call.types),
                        .strides = names.intern(call.strides),
                        .values = names.intern(call.values)};
  return operator_cost(call.name, operands_of(details, names));
}

constexpr std::string_view three_halves = R"(["c10::Half", "c10::Half", "c10::Half"])";

TEST(OperatorCost, AProductSkipsItsBiasAndItsOutput) {
  const auto cost = cost_of_call({"aten::addmm", "[[32], [16, 64], [64, 32]]", three_halves});
  EXPECT_EQ(*cost.flops, 2 * 16 * 64 * 32);
  EXPECT_EQ(*cost.bytes, 2 * (32 + (16 * 64) + (64 * 32) + (16 * 32)));
  EXPECT_EQ(*cost_of_call({"aten::bmm", "[[3, 16, 64], [3, 64, 32], [3, 16, 32]]", three_halves}).flops,
            3 * *cost.flops);
}

// ResNet-50's first layer takes 118 million multiply-adds for one image.
TEST(OperatorCost, AConvolutionNeedsItsStride) {
  RecordedCall call{"aten::cudnn_convolution", "[[1, 3, 224, 224], [64, 3, 7, 7], [], [], [], [], []]",
                    three_halves};
  EXPECT_FALSE(cost_of_call(call).flops);
  call.values = R"(["", "", "[3, 3]", "[2, 2]", "[1, 1]", "1", "True"])";
  EXPECT_EQ(*cost_of_call(call).flops, 2 * 118'013'952.0);
  EXPECT_EQ(*cost_of_call(
                 {"aten::convolution_backward",
                  "[[1, 64, 112, 112], [1, 3, 224, 224], [64, 3, 7, 7], [], [], [], [], [], [], [], []]",
                  three_halves, R"(["", "", "", "", "", "", "", "False", "", "1", "[False, True, False]"])"})
                 .flops,
            2 * 118'013'952.0);
}

TEST(OperatorCost, CausalAttentionDoesHalfTheWork) {
  RecordedCall call{"aten::_scaled_dot_product_flash_attention",
                    "[[2, 8, 128, 64], [2, 8, 128, 64], [2, 8, 128, 64], [], []]", three_halves,
                    R"(["", "", "", "0.", "False"])"};
  EXPECT_EQ(*cost_of_call(call).flops, 4 * 2 * 8 * 128 * 128 * 64);
  call.values = R"(["", "", "", "0.", "True"])";
  EXPECT_EQ(*cost_of_call(call).flops, 2 * 2 * 8 * 128 * 128 * 64);
}

TEST(OperatorCost, ABroadcastInputIsReadOnceAndTheResultHasTheWiderType) {
  EXPECT_EQ(*cost_of_call({"aten::mul", "[[10, 8], [8]]", R"(["c10::Half", "float"])"}).bytes,
            160 + 32 + 320);
  EXPECT_EQ(
      *cost_of_call({"aten::copy_", "[[10, 8], [10, 8]]", R"(["float", "float"])", "", "[[8, 1], [0, 1]]"})
           .bytes,
      320 + 32);
}

TEST(OperatorCost, AnOperatorWithoutAFormulaHasNone) {
  const auto cost = cost_of_call({"aten::index_select", "[[1000, 8], [], [2]]", three_halves});
  EXPECT_FALSE(cost.flops);
  EXPECT_FALSE(cost.bytes);
}

}  // namespace
}  // namespace gpusol::profiling
