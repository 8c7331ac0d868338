#include "model/peaks.hpp"

#include <algorithm>
#include <array>

namespace gpusol {
namespace {

constexpr auto table = std::to_array<Peaks>({
    {"Tesla V100-SXM2-16GB", 80, 1024, 128, 64, 16, 900},
    {"Tesla V100-SXM2-32GB", 80, 1024, 128, 64, 32, 900},
    {"Tesla V100-PCIE-32GB", 80, 1024, 128, 64, 32, 900},
    {"Tesla T4", 40, 1024, 128, 4, 16, 320},
    {"NVIDIA A10", 72, 1024, 256, 4, 24, 600},
    {"NVIDIA A10G", 80, 0, 256, 4, 24, 600},
    {"NVIDIA A30", 56, 2048, 128, 64, 24, 933},
    {"NVIDIA A40", 84, 1024, 256, 4, 48, 696},
    {"NVIDIA A100-PCIE-40GB", 108, 2048, 128, 64, 40, 1555},
    {"NVIDIA A100 80GB PCIe", 108, 2048, 128, 64, 80, 1935},
    {"NVIDIA A100-SXM4-40GB", 108, 2048, 128, 64, 40, 1555},
    {"NVIDIA A100-SXM4-80GB", 108, 2048, 128, 64, 80, 2039},
    {"NVIDIA RTX A6000", 84, 1024, 256, 4, 48, 768},
    {"NVIDIA GeForce RTX 3090", 82, 512, 256, 4, 24, 936},
    {"NVIDIA L4", 58, 1024, 256, 4, 24, 300},
    {"NVIDIA L40", 142, 512, 256, 4, 48, 864},
    {"NVIDIA L40S", 142, 1024, 256, 4, 48, 864},
    {"NVIDIA RTX 6000 Ada Generation", 142, 1024, 256, 4, 48, 960},
    {"NVIDIA GeForce RTX 4090", 128, 512, 256, 4, 24, 1008},
    {"NVIDIA H100 PCIe", 114, 4096, 256, 128, 80, 2000},
    {"NVIDIA H100 80GB HBM3", 132, 4096, 256, 128, 80, 3350},
    {"NVIDIA H100 NVL", 132, 4096, 256, 128, 94, 3900},
    {"NVIDIA H200", 132, 4096, 256, 128, 141, 4800},
    {"NVIDIA H200 NVL", 132, 4096, 256, 128, 141, 4800},
    {"NVIDIA H20", 78, 0, 256, 0, 96, 4000},
    {"NVIDIA GH200 480GB", 132, 4096, 256, 128, 96, 4000},
    {"NVIDIA GH200 120GB", 132, 4096, 256, 128, 96, 4000},
    {"NVIDIA GH200 144G HBM3e", 132, 4096, 256, 128, 141, 4800},
    {"NVIDIA B200", 148, 8192, 256, 128, 180, 8000},
    {"NVIDIA GB200", 152, 8192, 256, 128, 186, 8000},
    {"NVIDIA GeForce RTX 5090", 170, 512, 256, 4, 32, 1792},
    {"NVIDIA RTX PRO 6000 Blackwell Workstation Edition", 188, 1024, 256, 4, 96, 1792},
    {"NVIDIA RTX PRO 6000 Blackwell Server Edition", 188, 1024, 256, 4, 96, 1597},
});

}  // namespace

const Peaks* find_peaks(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Peaks::name);
  return found == table.end() ? nullptr : found;
}

}  // namespace gpusol
