#include "analysis/sizing/sizing.hpp"

#include "analysis/ceiling/latency.hpp"
#include "analysis/ceiling/limits.hpp"
#include "model/figures.hpp"

namespace gpusol {
namespace {

constexpr std::array replica_sizes{1.0, 2.0, 4.0, 8.0, 16.0, 32.0};
// Beyond this, a replica's rate says that the limits leave no room, and not that so many replicas are a plan.
constexpr double max_replicas = 1e6;

/// The best that was seen of one GPU, which says why it is ruled out.
struct NearestMiss {
  bool divides = false, fits = false;
  double weight_bytes = 0, request_bytes = 0, most_gpus = 0;
  double tpot_s = 1e9, ttft_s = 1e9;
};

class DeploymentSearch {
 public:
  DeploymentSearch(const SizingQuestion& question, const CandidateGpu& gpu) : q_{&question}, gpu_{&gpu} {}

  std::optional<SizedDeployment> best_with(Storage weights) {
    Deployment replica{
        .model = q_->model,
        .gpu = gpu_->sheet,
        .cluster = {q_->machine_gpus.value_or(usual_machine_gpus(gpu_->name)), q_->network_gb_per_s}};
    replica.model.weights = weights;
    std::optional<Deployment> best;
    std::pair<double, double> best_rank;
    for (const double gpus : replica_sizes) {
      replica.gpus = q_->gpus_per_replica.value_or(gpus);
      if (best && replica.gpus > best_rank.first) break;
      for (const Parallel parallel : {Parallel::Tensor, Parallel::DataAndExperts}) {
        replica.parallel = parallel;
        const double rate = try_replica(replica);
        const Reading replicas = replicas_for(rate);
        const std::pair rank{replicas.value_or(0) * replica.gpus, -replicas.value_or(0) * rate};
        if (!replicas || (best && rank >= best_rank)) continue;
        best = replica;
        best_rank = rank;
      }
      if (q_->gpus_per_replica) break;
    }
    return best.transform([this](const Deployment& chosen) { return describe(chosen); });
  }

  [[nodiscard]] RuledOut ruled_out() const {
    const auto because = [&](std::string_view cause, std::string reason) {
      return RuledOut{gpu_->name, cause, std::move(reason)};
    };
    if (!miss_.divides)
      return because("heads", "tensor parallelism over that many GPUs does not divide the heads");
    if (!miss_.fits) {
      return because("memory",
                     fmt::format("the weights ({}) and one request ({}) do not fit on {}, the most that a "
                                 "replica could have",
                                 byte_size(miss_.weight_bytes), byte_size(miss_.request_bytes),
                                 counted(static_cast<std::uint64_t>(miss_.most_gpus), "GPU")));
    }
    if (miss_.tpot_s > q_->tpot_s.value_or(1e9)) {
      return because("tpot", fmt::format("a token takes {} at best, even for a single request",
                                         with_unit(miss_.tpot_s, Unit::Duration)));
    }
    return because("ttft", fmt::format("the first token takes {} at best, even for a single request",
                                       with_unit(miss_.ttft_s, Unit::Duration)));
  }

 private:
  [[nodiscard]] LatencyModel model_of(const Deployment& replica, double speed = 1) const {
    return {replica, q_->traffic, typical_level, speed * q_->observed_speed.value_or(1)};
  }

  [[nodiscard]] double capacity_of(const LatencyModel& model) const {
    // Without a limit, the queue must still end: no request waits for longer than it generates.
    const auto keeps_limits = [this](const OperatingPoint& point) {
      const bool keeps_ttft =
          q_->ttft_s ? point.ttft_s <= *q_->ttft_s
                     : point.batch_wait_s <= point.tpot_s * q_->traffic.output_len && point.ttft_s < 1e6;
      return keeps_ttft && point.tpot_s <= q_->tpot_s.value_or(1e9);
    };
    return model.busiest(keeps_limits).requests_per_s;
  }

  [[nodiscard]] Reading replicas_for(double rate_of_each) const {
    const double needed = q_->requests_per_s * (1 + (q_->headroom_pct / 100));
    return needed < max_replicas * rate_of_each ? std::ceil(needed / rate_of_each) : Reading{};
  }

  // The requests a second that it carries, or 0.
  double try_replica(const Deployment& replica) {
    const bool spreads_experts = replica.parallel == Parallel::DataAndExperts;
    if (spreads_experts && (replica.gpus == 1 || replica.model.shape.experts < replica.gpus)) return 0;
    if (!why_heads_do_not_divide(replica).empty()) return 0;
    miss_.divides = true;
    const LatencyModel model = model_of(replica);
    if (model.max_batch() < 1) {
      const Footprint footprint = footprint_of(replica, q_->traffic);
      if (!spreads_experts) {
        miss_.weight_bytes = footprint.weight_bytes;
        miss_.request_bytes = footprint.request_bytes;
      }
      miss_.most_gpus = replica.gpus;
      return 0;
    }
    miss_.fits = true;
    const OperatingPoint alone = model.at_batch(0);
    miss_.tpot_s = std::min(miss_.tpot_s, alone.tpot_s);
    if (alone.tpot_s <= q_->tpot_s.value_or(1e9)) miss_.ttft_s = std::min(miss_.ttft_s, alone.ttft_s);
    return capacity_of(model);
  }

  [[nodiscard]] SizedDeployment describe(const Deployment& replica) const {
    const LatencyModel model = model_of(replica);
    const double rate = capacity_of(model);
    const double slow_rate = capacity_of(model_of(replica, slow_speed));
    const double fast_rate = capacity_of(model_of(replica, fast_speed));
    const double replicas = replicas_for(rate).value_or(1);
    const OperatingPoint point = model.busiest(
        [&](const OperatingPoint& other) { return other.requests_per_s * replicas <= q_->requests_per_s; });
    const Reading cost = gpu_->price.times(replicas * replica.gpus);
    return {
        .gpu = gpu_->name,
        .gpus_per_replica = replica.gpus,
        .replicas = replicas,
        .parallel = replica.parallel,
        .weights = replica.model.weights,
        .kv = replica.model.kv,
        .requests_per_s = replicas * rate,
        .ttft_s = point.ttft_s,
        .tpot_s = point.tpot_s,
        .batch = point.batch,
        .slow_requests_per_s = replicas * slow_rate,
        .fast_requests_per_s = replicas * fast_rate,
        .slow_replicas = replicas_for(slow_rate),
        .fast_replicas = replicas_for(fast_rate),
        .cost_per_hour = cost,
        .cost_per_million_tokens = cost.times(1e6 / (3600 * q_->requests_per_s * q_->traffic.output_len))};
  }

  const SizingQuestion* q_;
  const CandidateGpu* gpu_;
  NearestMiss miss_;
};

void add_deployments_of(const CandidateGpu& gpu, Sizing& sizing) {
  const SizingQuestion& question = sizing.question;
  const Storage own = question.model.weights;
  if (gpu.name.starts_with("AMD") && (own == Storage::Nvfp4 || own == Storage::Nvfp4a16)) {
    sizing.ruled_out.emplace_back(gpu.name, "weights", "NVFP4 weights are made for NVIDIA's GPUs");
    return;
  }
  DeploymentSearch search{question, gpu};
  const auto as_given = search.best_with(own);
  if (as_given) sizing.deployments.push_back(*as_given);
  const bool tries_fp8 = question.tries_fp8 && own == Storage::Bf16 && gpu.sheet.fp8_tflops > 0;
  // Quantizing costs some accuracy, and must save a GPU for that.
  if (const auto narrow = tries_fp8 ? search.best_with(Storage::Fp8) : std::nullopt;
      narrow && (!as_given || narrow->gpus() < as_given->gpus())) {
    sizing.deployments.push_back(*narrow);
  } else if (!as_given) {
    sizing.ruled_out.push_back(search.ruled_out());
  }
}

std::string sizing_verdict(const Sizing& sizing) {
  if (sizing.deployments.empty()) return "None of these GPUs can serve that load within the limits.";
  const SizedDeployment& best = sizing.deployments.front();
  const std::string replicas = counted(static_cast<std::uint64_t>(best.replicas), "replica");
  std::string band = "It may miss the limits with any number of replicas, if it runs slower than is typical";
  if (best.slow_replicas) {
    band = best.slow_replicas == best.fast_replicas
               ? "That number holds across the estimate's range of error"
               : fmt::format("Allowing for the estimate's error, it takes {} to {} replicas",
                             rounded(best.fast_replicas), rounded(best.slow_replicas));
  }
  return fmt::format("{} an estimated {} × {}, as {} of {} with {} weights. {}.",
                     best.cost_per_hour ? "The cheapest is" : "The fewest GPUs are", rounded(best.gpus()),
                     short_gpu_name(best.gpu), replicas,
                     counted(static_cast<std::uint64_t>(best.gpus_per_replica), "GPU"),
                     type_of(best.weights).name, band);
}

}  // namespace

Result<Sizing> size_deployments(SizingQuestion question) {
  const Traffic& traffic = question.traffic;
  if (const auto reason =
          why_context_is_too_long(question.model.shape, traffic.input_len + traffic.output_len);
      !reason.empty())
    return failure("{} cannot run like that: {}", question.model_name, reason);
  question.notices.notes.append_range(notes_on(question.model));
  // Of as many GPUs, the slower ones are likely to cost less.
  std::ranges::stable_sort(question.gpus, {}, [](const CandidateGpu& gpu) {
    return std::pair{gpu.sheet.dram_gb_per_s, gpu.sheet.bf16_tflops};
  });
  Sizing sizing{.question = std::move(question)};
  for (const CandidateGpu& gpu : sizing.question.gpus) add_deployments_of(gpu, sizing);
  std::ranges::stable_sort(sizing.deployments, {}, [](const SizedDeployment& deployment) {
    return std::pair{deployment.cost_per_hour.value_or(1e300), deployment.gpus()};
  });
  sizing.verdict = sizing_verdict(sizing);
  return sizing;
}

}  // namespace gpusol
