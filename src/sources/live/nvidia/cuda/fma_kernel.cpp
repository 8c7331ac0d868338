#include "sources/live/nvidia/cuda/fma_kernel.hpp"

#include <fmt/format.h>

namespace gpusol::nvidia {

std::string fma_kernel_ptx() {
  constexpr int chains = 8;  // Independent ones hide the pipe's latency.
  std::string start;
  std::string round;
  std::string sum;
  for (int chain = 0; chain < chains; ++chain) {
    start += fmt::format("  ld.global.f32 %x{}, [%data+{}];\n", chain, 4 * chain);
    if (chain > 0) sum += fmt::format("  add.f32 %x0, %x0, %x{};\n", chain);
  }
  // x = x / 2 + step stays finite from any start.
  for (int fma = 0; fma < fmas_per_round; ++fma)
    round += fmt::format("  fma.rn.f32 %x{0}, %x{0}, 0f3F000000, %step;\n", fma % chains);
  return fmt::format(R"(.version 6.3
.target sm_70
.address_size 64
.visible .entry {}(.param .u64 data, .param .u32 rounds) {{
  .reg .f32 %x<{}>, %step;
  .reg .u64 %data;
  .reg .u32 %left, %thread;
  .reg .pred %again;
  ld.param.u64 %data, [data];
  cvta.to.global.u64 %data, %data;
  ld.param.u32 %left, [rounds];
  mov.u32 %thread, %tid.x;
  cvt.rn.f32.u32 %step, %thread;
{}ROUND:
  .pragma "nounroll";
{}  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  @%again bra ROUND;
{}  st.global.f32 [%data+64], %x0;
  ret;
}}
.visible .entry {}(.param .u64 stamp) {{
  .reg .u64 %stamp, %cycles, %time;
  .reg .u32 %sm;
  .reg .pred %first;
  ld.param.u64 %stamp, [stamp];
  cvta.to.global.u64 %stamp, %stamp;
  mov.u32 %sm, %smid;
  setp.eq.u32 %first, %sm, 0;
  mov.u64 %cycles, %clock64;
  mov.u64 %time, %globaltimer;
  @%first st.global.v2.u64 [%stamp], {{%cycles, %time}};
  ret;
}}
)",
                     fma_kernel_name, chains, start, round, sum, stamp_kernel_name);
}

}  // namespace gpusol::nvidia
