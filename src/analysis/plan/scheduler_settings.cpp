#include "analysis/plan/scheduler_settings.hpp"

#include <fmt/ranges.h>

namespace gpusol::planning {
namespace {

// A name that Kubernetes would refuse could mean something to a shell, to YAML or to PromQL.
std::string_view safe(std::string_view name, std::string_view stand_in) {
  const bool is_safe =
      !name.empty() && name.front() != '-' &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-./") == std::string_view::npos;
  return is_safe ? name : stand_in;
}

// Otherwise each pod gets another number of GPUs.
bool changes_replicas(const WorkloadPlan& plan, double gpus) {
  const Demand& demand = *plan.demand;
  if (!demand.has_replicas()) return false;
  if (gpus > 0 && plan.reclaimed_gpus > 0 && plan.unused.in_each_member > 0) return false;
  return std::ceil(gpus / demand.replica_gpus) != plan.member_count();
}

// Fewer replicas each have more to do, so their CPU and memory wait until the GPUs are done.
std::string kubernetes_settings(const WorkloadPlan& plan, const Sizes& sizes) {
  const Demand& demand = *plan.demand;
  const double members = plan.member_count();
  const auto name_space = safe(demand.name_space, "NAMESPACE");
  const auto object = safe(demand.object, "KIND/NAME");
  const Reading gpus = sizes[GpuResource];
  if (gpus && changes_replicas(plan, *gpus)) {
    return fmt::format("kubectl -n {} scale {} --replicas={}", name_space, object,
                       std::ceil(*gpus / demand.replica_gpus));
  }
  // A pod is granted its request of CPU, and is killed at its limit of memory.
  std::vector<std::string> requests;
  if (gpus) requests.push_back(fmt::format("nvidia.com/gpu={}", std::ceil(*gpus / members)));
  std::vector<std::string> limits = requests;
  if (const Reading cores = sizes[CpuResource])
    requests.push_back(fmt::format("cpu={}m", std::ceil(*cores / members * 1000)));
  if (const Reading memory = sizes[MemoryResource])
    limits.push_back(fmt::format("memory={}Mi", std::ceil(*memory / members * 1024)));
  std::string flags;
  if (!requests.empty()) flags += fmt::format(" --requests={}", fmt::join(requests, ","));
  if (!limits.empty()) flags += fmt::format(" --limits={}", fmt::join(limits, ","));
  if (flags.empty()) return {};
  return fmt::format(
      "{}{}{}",
      demand.has_replicas() ? fmt::format("kubectl -n {} set resources {} -c CONTAINER", name_space, object)
                            : fmt::format("# In the resources of {}:", object),
      flags,
      sizes[CpuResource] || sizes[MemoryResource] ? "\n# Where a request would be above its limit, set both."
                                                  : "");
}

std::string slurm_settings(const Sizes& sizes, double nodes) {
  std::vector<std::string> lines;
  if (const Reading gpus = sizes[GpuResource]) {
    lines.push_back(*gpus > 0 ? fmt::format("#SBATCH --gpus={}", *gpus)
                              : "# Leave out --gpus and --gres=gpu.");
  }
  if (const Reading cores = sizes[CpuResource]) {
    lines.push_back(fmt::format("#SBATCH --cpus-per-task={}    # Divide this by the tasks of one node.",
                                std::ceil(*cores / nodes)));
  }
  if (const Reading memory = sizes[MemoryResource])
    lines.push_back(fmt::format("#SBATCH --mem={}M", std::ceil(*memory / nodes * 1024)));
  return fmt::to_string(fmt::join(lines, "\n"));
}

/// The workload's load in replicas. `pods` is a pattern for their names.
std::string load_query(const WorkloadPlan& plan, std::string_view name_space, std::string_view pods) {
  const Demand& demand = *plan.demand;
  // Prometheus puts "exported_" before a label that the scrape's target has too, unless it is told not to.
  const auto of_pods = [&](std::string_view name, std::string_view more = "") {
    return fmt::format(R"((avg_over_time({0}{{namespace="{1}",pod=~"{2}"{3}}}[2m]) or )"
                       R"(avg_over_time({0}{{exported_namespace="{1}",exported_pod=~"{2}"{3}}}[2m])))",
                       name, name_space, pods, more);
  };
  const bool by_sms = plan.basis == Basis::SmActive;
  if (demand.exporter == Exporter::Dcgm) {
    const bool is_in_percent = !by_sms && demand.has_own_busy_series;
    std::string_view name = by_sms ? "DCGM_FI_PROF_SM_ACTIVE" : "DCGM_FI_PROF_GR_ENGINE_ACTIVE";
    if (is_in_percent) name = "DCGM_FI_DEV_GPU_UTIL";
    return fmt::format("sum(max by (UUID, uuid) {}) / {}", of_pods(name),
                       demand.replica_gpus * (is_in_percent ? 100 : 1));
  }
  // A server's GPU is busy at any load, so its replicas go by their tokens and their cache.
  if (plan.basis == Basis::Server) {
    return fmt::format(
        R"(sum(max by (node, server) ({} or label_replace(max by (node, server) {} / )"
        R"((0.6 * max by (node, server) {}), "by", "tokens", "", ""))))",
        of_pods("gpusol_server_kv_cache_ratio"), of_pods("gpusol_server_output_tokens_per_second"),
        of_pods("gpusol_server_ceiling_tokens_per_second", R"(,batch="full",level="typical")"));
  }
  return fmt::format("sum(max by (uuid) {} * max by (uuid) (rate(gpusol_gpu_{}_seconds_total[2m]))) / {}",
                     of_pods("gpusol_workload_gpu_allocated_ratio"), by_sms ? "sm_active" : "busy",
                     demand.replica_gpus);
}

}  // namespace

std::string resize_settings(const WorkloadPlan& plan, const Sizes& sizes) {
  if (plan.demand->scheduler == "kubernetes") return kubernetes_settings(plan, sizes);
  return plan.demand->scheduler == "slurm" ? slurm_settings(sizes, plan.member_count()) : "";
}

std::string autoscaler_settings(const WorkloadPlan& plan, const Autoscaler& rule) {
  const Demand& demand = *plan.demand;
  if (!demand.has_replicas() || demand.exporter == Exporter::Unknown) return {};
  const auto name = safe(std::string_view{demand.object}.substr(demand.object.find('/') + 1), "NAME");
  const auto name_space = safe(demand.name_space, "NAMESPACE");
  const bool is_set = demand.object.starts_with("statefulset/");
  const std::string pods = fmt::format("{}-{}", name, is_set ? "[0-9]+" : "[a-z0-9]{6,10}-[a-z0-9]{5}");
  return fmt::format(R"(apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{name: {0}, namespace: {1}}}
spec:
  scaleTargetRef: {{kind: {2}, name: {0}}}
  minReplicaCount: {3}
  maxReplicaCount: {4}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: {{stabilizationWindowSeconds: 0}}
        scaleDown: {{stabilizationWindowSeconds: {5}}}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://PROMETHEUS:9090
        query: '{6}'
        threshold: "{7}"
        ignoreNullValues: "false")",
                     name, name_space, is_set ? "StatefulSet" : "Deployment", rule.min_replicas,
                     rule.max_replicas, Seconds{scale_down_slots * slot_length}.count(),
                     load_query(plan, name_space, pods), autoscaler_share);
}

std::string time_slicing_settings(double sharers) {
  return fmt::format(R"(version: v1
sharing:
  timeSlicing:
    resources:
      - {{name: nvidia.com/gpu, replicas: {}}})",
                     sharers);
}

}  // namespace gpusol::planning
