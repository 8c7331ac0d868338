#pragma once

#include "analysis/ceiling/roofline.hpp"
#include "base/result.hpp"
#include "model/notices.hpp"

// What `gpusol size` answers. docs/size.md has the method.
namespace gpusol {

/// Real deployments were between these multiples of the typical speed in 27 of 31 published results.
inline constexpr double slow_speed = 1 / 1.3, fast_speed = 1 / 0.7;

struct CandidateGpu {
  std::string name;
  Datasheet sheet;
  Reading price;  ///< For an hour.
};

struct SizingQuestion {
  std::string model_name;
  Model model;
  bool tries_fp8 = true;  ///< Beside a model of 16 bits.
  Traffic traffic;
  double requests_per_s = 0;
  Reading ttft_s, tpot_s;  ///< Limits on the means.
  double headroom_pct = 20;
  std::vector<CandidateGpu> gpus;
  std::string currency = "USD";
  Reading gpus_per_replica, machine_gpus;  ///< Where the user has chosen.
  double network_gb_per_s = Cluster{}.network_gb_per_s;
  Reading observed_speed;  ///< Of a real server, as a multiple of the typical one.
  Notices notices;
};

struct SizedDeployment {
  std::string gpu;
  double gpus_per_replica = 1, replicas = 1;
  Parallel parallel = Parallel::Tensor;
  gpusol::Storage weights{}, kv{};           ///< Qualified, since plans have a Storage too.
  double requests_per_s = 0;                 ///< The most that keeps the limits.
  double ttft_s = 0, tpot_s = 0, batch = 0;  ///< At the rate that was asked for. The batch is one replica's.
  /// If the GPUs are at either end of the error band. Replicas are missing if no number of them would do.
  double slow_requests_per_s = 0, fast_requests_per_s = 0;
  Reading slow_replicas, fast_replicas;
  Reading cost_per_hour, cost_per_million_tokens;  ///< Output tokens, at the rate that was asked for.

  [[nodiscard]] double gpus() const { return gpus_per_replica * replicas; }
};

struct RuledOut {
  std::string gpu;
  std::string_view cause;  ///< "memory", "tpot", "ttft", "heads" or "weights".
  std::string reason;
};

struct Sizing {
  SizingQuestion question;
  std::string verdict;
  /// For each GPU and type of weights the one with the fewest GPUs. The cheapest is first, and those without
  /// a price follow by their GPUs.
  std::vector<SizedDeployment> deployments;
  std::vector<RuledOut> ruled_out;
};

/// It fails only for lengths that the model cannot take.
Result<Sizing> size_deployments(SizingQuestion question);

}  // namespace gpusol
