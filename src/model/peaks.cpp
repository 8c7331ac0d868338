#include "model/peaks.hpp"

#include <algorithm>
#include <array>

namespace gpusol {
namespace {

constexpr auto table = std::to_array<Peaks>({
    {"Tesla V100-SXM2-16GB", 80, 1024, 128, 64, {125, 0, 0, 0, 16, 900, 150}},
    {"Tesla V100-SXM2-32GB", 80, 1024, 128, 64, {125, 0, 0, 0, 32, 900, 150}},
    {"Tesla V100-PCIE-32GB", 80, 1024, 128, 64, {112, 0, 0, 0, 32, 900, 16}},
    {"Tesla T4", 40, 1024, 128, 4, {65, 0, 130, 0, 16, 320, 16}},
    {"NVIDIA A10", 72, 1024, 256, 4, {125, 0, 250, 0, 24, 600, 32}},
    {"NVIDIA A10G", 80, 0, 256, 4, {70, 0, 0, 0, 24, 600, 32}},
    {"NVIDIA A30", 56, 2048, 128, 64, {165, 0, 330, 0, 24, 933, 32}},
    {"NVIDIA A40", 84, 1024, 256, 4, {149.7, 0, 299.3, 0, 48, 696, 32}},
    {"NVIDIA A100-PCIE-40GB", 108, 2048, 128, 64, {312, 0, 624, 0, 40, 1555, 32}},
    {"NVIDIA A100 80GB PCIe", 108, 2048, 128, 64, {312, 0, 624, 0, 80, 1935, 32}},
    {"NVIDIA A100-SXM4-40GB", 108, 2048, 128, 64, {312, 0, 624, 0, 40, 1555, 300}},
    {"NVIDIA A100-SXM4-80GB", 108, 2048, 128, 64, {312, 0, 624, 0, 80, 2039, 300}},
    {"NVIDIA A800 80GB PCIe", 108, 2048, 128, 64, {312, 0, 624, 0, 80, 1935, 32}},
    {"NVIDIA A800-SXM4-40GB", 108, 2048, 128, 64, {312, 0, 624, 0, 40, 1555, 200}},
    {"NVIDIA A800-SXM4-80GB", 108, 2048, 128, 64, {312, 0, 624, 0, 80, 2039, 200}},
    {"NVIDIA RTX A6000", 84, 1024, 256, 4, {154.8, 0, 309.7, 0, 48, 768, 32}},
    {"NVIDIA GeForce RTX 3090", 82, 512, 256, 4, {71.2, 0, 284, 0, 24, 936, 32}},
    {"NVIDIA L4", 58, 1024, 256, 4, {121, 242, 242, 0, 24, 300, 32}},
    {"NVIDIA L40", 142, 512, 256, 4, {181, 362, 362, 0, 48, 864, 32}},
    {"NVIDIA L40S", 142, 1024, 256, 4, {362, 733, 733, 0, 48, 864, 32}},
    {"NVIDIA RTX 6000 Ada Generation", 142, 1024, 256, 4, {364.2, 728.5, 728.5, 0, 48, 960, 32}},
    {"NVIDIA GeForce RTX 4090", 128, 512, 256, 4, {165.2, 330.3, 660.6, 0, 24, 1008, 32}},
    {"NVIDIA H100 PCIe", 114, 4096, 256, 128, {756, 1513, 1513, 0, 80, 2000, 64}},
    {"NVIDIA H100 80GB HBM3", 132, 4096, 256, 128, {989.5, 1979, 1979, 0, 80, 3350, 450}},
    {"NVIDIA H100 NVL", 132, 4096, 256, 128, {835.5, 1670.5, 1670.5, 0, 94, 3900, 300}},
    {"NVIDIA H800 PCIe", 114, 4096, 256, 4, {756, 1513, 1513, 0, 80, 2000, 64}},
    {"NVIDIA H800", 132, 4096, 256, 4, {989.5, 1979, 1979, 0, 80, 3350, 200}},
    {"NVIDIA H200", 132, 4096, 256, 128, {989.5, 1979, 1979, 0, 141, 4800, 450}},
    {"NVIDIA H200 NVL", 132, 4096, 256, 128, {835.5, 1670.5, 1670.5, 0, 141, 4800, 450}},
    {"NVIDIA H20", 78, 0, 256, 0, {148, 296, 0, 0, 96, 4000, 450}},
    {"NVIDIA GH200 480GB", 132, 4096, 256, 128, {989.5, 1979, 1979, 0, 96, 4000, 450}},
    {"NVIDIA GH200 120GB", 132, 4096, 256, 128, {989.5, 1979, 1979, 0, 96, 4000, 450}},
    {"NVIDIA GH200 144G HBM3e", 132, 4096, 256, 128, {989.5, 1979, 1979, 0, 141, 4800, 450}},
    {"NVIDIA B200", 148, 8192, 256, 128, {2250, 4500, 4500, 9000, 180, 8000, 900}},
    {"NVIDIA GB200", 152, 8192, 256, 128, {2500, 5000, 5000, 10000, 186, 8000, 900}},
    {"NVIDIA B300 SXM6 AC", 148, 8192, 256, 4, {2250, 4500, 153.5, 14000, 270, 7750, 900}},
    {"NVIDIA GB300", 152, 8192, 256, 4, {2500, 5000, 165, 15000, 279, 8000, 900}},
    // NVIDIA states only its FP4 rate, and each wider type has half of the one before. Of the 128 GB on the
    // label, Linux shows 120 GiB. Two are joined by 200 Gb/s Ethernet.
    {"NVIDIA GB10", 48, 1024, 256, 4, {125, 250, 250, 500, 120, 273, 25}},
    {"NVIDIA GeForce RTX 5090", 170, 512, 256, 4, {209.5, 419, 838, 1676, 32, 1792, 64}},
    {"NVIDIA RTX PRO 6000 Blackwell Workstation Edition",
     188,
     1024,
     256,
     4,
     {503.8, 1007.6, 1007.6, 2015.2, 96, 1792, 64}},
    {"NVIDIA RTX PRO 6000 Blackwell Server Edition",
     188,
     1024,
     256,
     4,
     {467.8, 935.6, 935.6, 1871.2, 96, 1597, 64}},
    {"AMD Instinct MI210", 104, 1024, 0, 0, {181, 0, 181, 0, 64, 1638, 200}},
    {"AMD Instinct MI250X", 110, 1024, 0, 0, {191.5, 0, 191.5, 0, 64, 1638, 200}},
    {"AMD Instinct MI250X/MI250", 110, 1024, 0, 0, {191.5, 0, 191.5, 0, 64, 1638, 200}},
    {"AMD Instinct MI300A", 228, 2048, 0, 0, {980.6, 1961.2, 1961.2, 0, 128, 5300, 384}},
    {"AMD Instinct MI300X", 304, 2048, 0, 0, {1307.4, 2614.9, 2614.9, 0, 192, 5300, 448}},
    {"AMD Instinct MI325X", 304, 2048, 0, 0, {1307.4, 2614.9, 2614.9, 0, 256, 6000, 448}},
    {"AMD Instinct MI350X", 256, 4096, 0, 0, {2300, 4600, 4600, 9200, 288, 8000, 538}},
    {"AMD Instinct MI355X", 256, 4096, 0, 0, {2500, 5000, 5000, 10100, 288, 8000, 538}},
});

}  // namespace

std::span<const Peaks> known_gpus() { return table; }

const Datasheet* find_datasheet(std::string_view name, const OwnGpus& own) {
  if (const auto given = own.find(name); given != own.end()) return &given->second;
  const Peaks* peaks = find_peaks(name);
  return peaks != nullptr ? &peaks->sheet : nullptr;
}

const Peaks* find_peaks(std::string_view name) {
  // A cloud hands out the whole card as a "virtual function".
  if (name.ends_with(" VF")) name.remove_suffix(3);
  const auto* found = std::ranges::find(table, name, &Peaks::name);
  return found == table.end() ? nullptr : found;
}

std::optional<double> tensor_counter_ceiling_pct(std::string_view name) {
  if (name.contains("GeForce RTX 30") || name.contains("GeForce RTX 40")) return 50;
  // These run FP32 accumulation at half speed too, but nobody has published what their counter shows.
  if (name.contains("GeForce RTX") || name == "NVIDIA L40" || name == "NVIDIA A10G") return std::nullopt;
  return 100;
}

Reading reachable_clock_mhz(std::string_view name, Reading highest_mhz) {
  if (!highest_mhz || (!name.contains("RTX") && !name.contains("GeForce"))) return highest_mhz;
  const Peaks* peaks = find_peaks(name);
  // The rated boost clock of the table's cards is 0.78 to 0.86 of their highest.
  if (peaks == nullptr) return highest_mhz.times(0.8);
  return std::min(*highest_mhz, peaks->sheet.bf16_tflops * 1e6 / (peaks->sms * peaks->tensor_flops));
}

}  // namespace gpusol
