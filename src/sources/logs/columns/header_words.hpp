#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What the words of a column's name say, however they are joined: `gpu_util_pct`, `GPU Load [%]`,
// `memUsedMB`.
namespace gpusol {

using WordTags = std::uint64_t;

/// Words that mean the same have one tag.
namespace tag {
inline constexpr WordTags gpu = 1ULL << 0U, gfx = 1ULL << 1U, memory = 1ULL << 2U, util = 1ULL << 3U,
                          active = 1ULL << 4U, used = 1ULL << 5U, total = 1ULL << 6U, free = 1ULL << 7U,
                          power = 1ULL << 8U, limit = 1ULL << 9U, temperature = 1ULL << 10U,
                          clock = 1ULL << 11U, fan = 1ULL << 12U, energy = 1ULL << 13U, sm = 1ULL << 14U,
                          occupancy = 1ULL << 15U, tensor = 1ULL << 16U, dram = 1ULL << 17U,
                          fp16 = 1ULL << 18U, fp32 = 1ULL << 19U, fp64 = 1ULL << 20U, engine = 1ULL << 21U,
                          controller = 1ULL << 22U, encoder = 1ULL << 23U, decoder = 1ULL << 24U,
                          pcie = 1ULL << 25U, nvlink = 1ULL << 26U, rx = 1ULL << 27U, tx = 1ULL << 28U,
                          throttle = 1ULL << 29U, time = 1ULL << 30U, id = 1ULL << 31U, name = 1ULL << 32U,
                          max = 1ULL << 33U;
inline constexpr WordTags host = 1ULL << 34U;  ///< "cpu" and "disk": it is not the GPU's.
inline constexpr WordTags maybe_host = 1ULL
                                       << 35U;  ///< "system" and "ram": the host's, unless a GPU is named.
inline constexpr WordTags other = 1ULL << 36U;  ///< "min" and "process": it is no sample of a whole GPU.
}  // namespace tag

struct HeaderWords {
  WordTags tags = 0;
  std::string_view unit;     ///< As `scale_for_unit` spells it.
  std::optional<int> gpu;    ///< The number in "gpu0_util", "card1/use" or "gpu_util_2".
  bool has_unknown = false;  ///< Words before the one for the GPU, as in "train/gpu_util", do not count.
  int weakness = 0;          ///< Of two columns for one figure, the lower wins.

  [[nodiscard]] bool has(WordTags any) const { return (tags & any) != 0; }
  [[nodiscard]] bool is_hosts() const { return has(tag::host) || (has(tag::maybe_host) && !has(tag::gpu)); }
};

HeaderWords words_of(std::string_view header);

/// The text with its Chinese, Japanese, Korean and Russian words for figures in English, if it has any.
std::string in_english(std::string_view text);

}  // namespace gpusol
