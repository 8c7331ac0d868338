#pragma once

#include "analysis/ceiling/counts.hpp"

// How fast a server can be. docs/ceiling.md has the method.
namespace gpusol {

enum class Parallel : std::uint8_t {
  Tensor,
  DataAndExperts,  ///< Each GPU attends for its own requests, and the experts are spread over all.
};

constexpr std::string_view name_of(Parallel parallel) { return parallel == Parallel::Tensor ? "tp" : "dep"; }

/// How machines are built and joined.
struct Cluster {
  double machine_gpus = 8;       ///< That share the GPU's own link.
  double network_gb_per_s = 50;  ///< Between machines, for each GPU and each way: a port of 400 Gbit/s.
};

struct Deployment {
  Model model;
  Datasheet gpu;
  double gpus = 1;  ///< Of one replica.
  Parallel parallel = Parallel::Tensor;
  double replicas = 1;
  Reading max_batch, kv_capacity_tokens;  ///< Over all replicas.
  Cluster cluster;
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
inline constexpr double all_reduce_s = 5e-6, network_all_reduce_s = 20e-6;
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
  std::array<Term, 6> terms;
  double layers, all_reduces;
  double all_reduce_latency_s;
  double link_s;  ///< At the datasheet's peak.

  [[nodiscard]] double overhead_s_at(const Level& level) const {
    return (layers * level.layer_s) + (decoding * level.request_s);
  }
  [[nodiscard]] double link_s_at(const Level& level) const {
    return (all_reduces * all_reduce_latency_s) + (link_s / level.link_share);
  }
  [[nodiscard]] double seconds_at(const Level& level) const;

  /// The sum of one of the terms' figures.
  [[nodiscard]] double total(double Term::* figure) const;
};

/// The steps of one replica under one kind of traffic.
class StepModel {
 public:
  StepModel(const Deployment& deployment, const Traffic& traffic);

  /// With so many requests that generate a token, and so many prompt tokens, cached ones among them.
  [[nodiscard]] Step step(double decoding, double prompt_tokens) const;

  /// The same where requests do not spread evenly. With data-parallel attention one GPU has all of a request,
  /// and the others wait for the busiest. `piece` is what a step takes in of one prompt.
  [[nodiscard]] Step uneven_step(double decoding, double prompt_tokens, double piece) const;

 private:
  /// FLOPs, with their time at the peak of their type.
  struct Work {
    double flops = 0, seconds = 0, bytes = 0;
  };

  [[nodiscard]] Term term(std::string_view name, const Work& work, double times, double bytes) const;
  void add_flops(Work& work, double flops, Storage storage) const;
  void add_caches(const Deployment& deployment);

  Datasheet gpu_;
  double gpus_, attention_groups_;
  Traffic traffic_;
  Step empty_;
  double link_s_ = 0;  ///< For each token.
  double routed_share_ = 0;
  bool has_small_experts_;
  Work dense_, experts_, head_, decode_, prefill_, state_;  ///< For each token, but for the weights' bytes.
};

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
