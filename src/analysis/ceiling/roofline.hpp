#pragma once

#include "analysis/ceiling/counts.hpp"

// How fast a server can be. docs/ceiling.md has the method.
namespace gpusol {

enum class Parallel : std::uint8_t {
  Tensor,
  DataAndExperts,  ///< Each GPU attends for its own requests, and the experts are spread over all.
};

struct Deployment {
  Model model;
  Datasheet gpu;
  double gpus = 1;  ///< Of one replica.
  Parallel parallel = Parallel::Tensor;
  double replicas = 1;
  Reading max_batch, kv_capacity_tokens;  ///< Over all replicas.
};

struct Traffic {
  double input_len = 1, output_len = 1;
  Reading concurrency;        ///< Without one, requests never run out.
  double computed_share = 1;  ///< Of a prompt. The rest comes from the prefix cache.
};

/// What a level takes the hardware and software to reach.
struct Level {
  double compute_share, bandwidth_share, link_share;
  double layer_s;              ///< Launches and the small kernels.
  double small_experts_share;  ///< Of the compute rate, with many experts.
  double narrow_share;         ///< Of the compute rate, each time that a narrower type doubles the peak.
  double request_s;            ///< Scheduling and sampling, for each request in a step.
  double max_batch;            ///< For each copy of the attention.
};

inline constexpr double usable_memory_share = 0.9;
inline constexpr double all_reduce_s = 5e-6;
inline constexpr double many_experts = 32;

/// The best measured matrix products and memory copies, and little else.
inline constexpr Level attainable_level{0.8, 0.9, 1, 20e-6, 1, 1, 0, 1e12};

/// All but the link's share and the batch are fitted to published results. `scripts/bench accuracy` fits
/// them again.
inline constexpr Level typical_level{0.663, 0.764, 0.8, 104e-6, 0.187, 0.829, 9.2e-6, 2048};

/// One kind of kernel in one step of one replica.
struct Term {
  std::string_view name;
  double flops, bytes;
  double compute_s, memory_s;  ///< At the datasheet's peaks.
  double peak_doublings;       ///< Over that of BF16.
  bool has_small_experts = false;

  [[nodiscard]] double compute_s_at(const Level& level) const {
    return compute_s / (level.compute_share * std::pow(level.narrow_share, peak_doublings) *
                        (has_small_experts ? level.small_experts_share : 1));
  }
  [[nodiscard]] double memory_s_at(const Level& level) const { return memory_s / level.bandwidth_share; }
};

struct Step {
  double share;  ///< Of all steps.
  double decoding, prompt_tokens;
  std::array<Term, 5> terms;
  double layers, all_reduces;
  double link_s;  ///< At the datasheet's peak.

  [[nodiscard]] double overhead_s_at(const Level& level) const {
    return (layers * level.layer_s) + (decoding * level.request_s);
  }
  [[nodiscard]] double link_s_at(const Level& level) const {
    return (all_reduces * all_reduce_s) + (link_s / level.link_share);
  }
  [[nodiscard]] double seconds_at(const Level& level) const;

  /// The sum of one of the terms' figures.
  [[nodiscard]] double total(double Term::* figure) const;
};

Step step_of(const Deployment& deployment, const Traffic& traffic, double decoding, double prompt_tokens);

/// Over all GPUs of one replica.
struct Footprint {
  double usable_bytes, weight_bytes, kv_capacity_bytes, request_bytes;
};

Footprint footprint_of(const Deployment& deployment, const Traffic& traffic);

struct LevelEstimate {
  double batch;
  std::string_view batch_limit;  ///< "concurrency", "kv-cache" or "max-batch".
  std::vector<Step> steps;       ///< Those that carry prompts, and the rest if there are any.
  double step_s, output_tokens_per_s, compute_sol_pct, memory_sol_pct;

  std::string_view bound;  ///< What most time goes to: "memory", "compute", "links" or "overhead".
  std::string_view largest_part;
  double largest_part_pct;
};

struct Ceiling {
  LevelEstimate attainable, typical;
};

/// Nothing when not even one request fits.
std::optional<Ceiling> ceiling_of(const Deployment& deployment, const Traffic& traffic);

}  // namespace gpusol
