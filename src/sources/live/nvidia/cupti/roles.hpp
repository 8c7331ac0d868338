#pragma once

#include <array>
#include <string_view>

#include "model/catalogue.hpp"

namespace gpusol::nvidia {

/// One figure that PM sampling should give, and the base metrics that can give it, the best first.
struct Role {
  std::string_view name;
  GpuField field;
  std::array<std::string_view, 4> candidates;
  std::string_view on_turing;  ///< In their place. On other chips that name means something else.
};

/// In order of importance. The `_realtime` forms are laid out to fit into one pass together.
inline constexpr auto roles = std::to_array<Role>({
    {"tensor",
     &GpuReadings::tensor_pct,
     {"sm__pipe_tensor_cycles_active_realtime_v2", "sm__pipe_tensor_cycles_active_realtime",
      "sm__pipe_tensor_cycles_active"},
     "sm__pipe_shared_cycles_active_realtime"},
    {"dram", &GpuReadings::dram_pct, {"dramc__throughput", "dram__throughput"}},
    {"sm_active", &GpuReadings::sm_active_pct, {"sm__cycles_active"}},
    {"issue", &GpuReadings::issue_pct, {"sm__inst_executed_realtime"}},
    {"fma",
     &GpuReadings::fp32_pct,
     {"sm__pipe_fma_cycles_active_realtime", "sm__inst_executed_pipe_fma_realtime",
      "sm__inst_executed_pipe_fmaheavy_realtime"}},
    {"l2", &GpuReadings::l2_pct, {"lts__throughput", "lts__t_sector_throughput", "lts__t_sectors"}},
    {"l1", &GpuReadings::l1_pct, {"l1tex__throughput", "l1tex__data_pipe_lsu_wavefronts"}},
    {"alu", &GpuReadings::int_pct, {"sm__inst_executed_pipe_alu_realtime"}},
    {"fp64", &GpuReadings::fp64_pct, {"sm__pipe_fp64_cycles_active_realtime", "sm__pipe_fp64_cycles_active"}},
    {"occupancy",
     &GpuReadings::occupancy_pct,
     {"tpc__warps_active_realtime", "tpc__warps_active_shader_cs_realtime"}},
    {"gr_active", &GpuReadings::graphics_pct, {"gr__cycles_active"}},
    {"xu", &GpuReadings::xu_pct, {"sm__inst_executed_pipe_xu_realtime"}},
    {"pcie", &GpuReadings::pcie_pct, {"pcie__throughput"}},
});

}  // namespace gpusol::nvidia
