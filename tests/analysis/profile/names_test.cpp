#include <gmock/gmock.h>

#include "analysis/profile/chip.hpp"
#include "analysis/profile/kernel_names.hpp"
#include "analysis/profile/python_frames.hpp"

namespace gpusol::profiling {
namespace {

TEST(KernelName, KeepsWhatTellsItApart) {
  EXPECT_EQ(short_kernel_name("void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_64x64>(P::Params)"),
            "cutlass_80_tensorop_s1688gemm_64x64");
  EXPECT_EQ(
      short_kernel_name("void at::native::elementwise_kernel<128, at::native::gpu_kernel_impl<at::native::"
                        "BinaryFunctor<float, at::native::MulFunctor<float> > > >(int)"),
      "elementwise: MulFunctor");
  EXPECT_EQ(short_kernel_name("void (anonymous namespace)::softmax_warp_forward<float, 7>(float*)"),
            "softmax_warp_forward");
}

TEST(KernelName, TellsTheUnitsThatItRunsOn) {
  KernelClassifier classifier;
  for (const auto* name :
       {"ampere_sgemm_128x64_nn", "volta_scudnn_128x64_relu", "Cijk_Ailk_Bljk_SB_MT64x16x32"})
    EXPECT_TRUE(classifier.traits_of(name).is_fp32_product) << name;
  for (const auto* name :
       {"cutlass_80_tensorop_s1688gemm_64x64_tn_align4", "sm80_xmma_gemm_tf32f32_tf32f32_f32",
        "Cijk_Alik_Bljk_BBS_BH_MT256x192x64", "volta_dgemm_64x64_nn", "volta_fp16_sgemm_fp16_128x32_tn"})
    EXPECT_FALSE(classifier.traits_of(name).is_fp32_product) << name;
  EXPECT_TRUE(classifier.traits_of("void vllm::cross_device_reduce_1stage<half, 8>()").communicates);
  EXPECT_FALSE(classifier.traits_of("triton_poi_fused_all_reduce_mul_0").communicates);
}

TEST(PythonFrame, IsTheUsersUnlessItsPathSaysOtherwise) {
  EXPECT_EQ(role_of_frame("models/net.py(12): forward"), FrameRole::User);
  EXPECT_EQ(role_of_frame("transformers/trainer.py(12): train"), FrameRole::Library);
  EXPECT_EQ(role_of_frame("/opt/lib/python3.12/site-packages/acme/net.py(12): forward"), FrameRole::Library);
  for (const auto* name : {"torch/nn/modules/linear.py(124): forward", "contextlib.py(9): __exit__",
                           "/usr/lib/python3.12/runpy.py(8): _run_code", "<built-in function len>"})
    EXPECT_EQ(role_of_frame(name), FrameRole::Plumbing) << name;
}

TEST(Chip, IsKnownByItsTraitsButAPartitionIsNot) {
  Device device{.major = 9, .minor = 4, .sms = 304, .memory_bytes = 206'141'652'992};
  EXPECT_EQ(chip_of(device, {}).peak_flops(Precision::Half).value_or(0), 1307.4e12);
  device.name = "AMD Instinct MI300X";
  device.sms = 38;
  EXPECT_FALSE(chip_of(device, {}).peak_flops(Precision::Half));
}

}  // namespace
}  // namespace gpusol::profiling
