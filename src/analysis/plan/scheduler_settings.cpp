#include "analysis/plan/scheduler_settings.hpp"

#include <fmt/ranges.h>

#include "analysis/plan/rules.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

// A name that Kubernetes would refuse could mean something to a shell, to YAML or to PromQL.
std::string_view safe(std::string_view name, std::string_view stand_in) {
  const bool is_safe =
      !name.empty() && name.front() != '-' &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-./") == std::string_view::npos;
  return is_safe ? name : stand_in;
}

Reading first_step(const WorkloadPlan& plan, ResourceId id) {
  const auto& steps = plan.resources.at(id).steps;
  return steps.empty() ? Reading{} : steps.front();
}

// Fewer replicas each have more to do, so their CPU and memory wait until the GPUs are done.
std::string kubernetes_step(const WorkloadPlan& plan, double members) {
  const Demand& demand = *plan.demand;
  const auto name_space = safe(demand.name_space, "NAMESPACE");
  const auto object = safe(demand.object, "KIND/NAME");
  const Reading gpus = first_step(plan, GpuResource);
  if (const double replicas = std::ceil(gpus.value_or(0) / demand.replica_gpus);
      gpus && demand.has_replicas() && replicas != members)
    return fmt::format("kubectl -n {} scale {} --replicas={}", name_space, object, replicas);
  // A pod is granted its request of CPU, and is killed at its limit of memory.
  std::vector<std::string> requests;
  if (gpus) requests.push_back(fmt::format("nvidia.com/gpu={}", std::ceil(*gpus / members)));
  std::vector<std::string> limits = requests;
  if (const Reading cores = first_step(plan, CpuResource))
    requests.push_back(fmt::format("cpu={}m", std::ceil(*cores / members * 1000)));
  if (const Reading memory = first_step(plan, MemoryResource))
    limits.push_back(fmt::format("memory={}Mi", std::ceil(*memory / members * 1024)));
  std::string sizes;
  if (!requests.empty()) sizes += fmt::format(" --requests={}", fmt::join(requests, ","));
  if (!limits.empty()) sizes += fmt::format(" --limits={}", fmt::join(limits, ","));
  if (sizes.empty()) return {};
  return fmt::format("{}{}\n# Where a request would be above its limit, set both.",
                     demand.has_replicas()
                         ? fmt::format("kubectl -n {} set resources {} -c CONTAINER", name_space, object)
                         : fmt::format("# In the resources of {}:", object),
                     sizes);
}

std::string slurm_step(const WorkloadPlan& plan, double nodes) {
  std::vector<std::string> lines;
  if (const Reading gpus = first_step(plan, GpuResource))
    lines.push_back(fmt::format("#SBATCH --gpus={}", *gpus));
  if (const Reading cores = first_step(plan, CpuResource))
    lines.push_back(
        fmt::format("#SBATCH --cpus-per-task={}    # over the tasks of one node", std::ceil(*cores / nodes)));
  if (const Reading memory = first_step(plan, MemoryResource))
    lines.push_back(fmt::format("#SBATCH --mem={}M", std::ceil(*memory / nodes * 1024)));
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace

void add_first_step(WorkloadPlan& plan) {
  const Demand& demand = *plan.demand;
  if (!std::ranges::contains(plan.resources, Verdict::Over, &Resource::verdict) &&
      !std::ranges::contains(plan.resources, Verdict::Under, &Resource::verdict))
    return;
  if (demand.scheduler == "kubernetes") plan.settings = kubernetes_step(plan, plan.member_count());
  if (demand.scheduler == "slurm") plan.settings = slurm_step(plan, plan.member_count());
  plan.watch = {plan.kind == Kind::Serving ? "p95 of the load, at or under 80%"
                                           : "the time of a step, and waits for a GPU",
                "memory, with 10% left"};
  const Service& now = plan.service;
  if (now.queue_pct) plan.watch.emplace_back("requests that wait or are preempted");
  if (now.tokens_per_s)
    plan.watch.push_back(fmt::format("throughput, now {} tokens/s", rounded(now.tokens_per_s)));
  if (now.first_token_s)
    plan.watch.push_back(
        fmt::format("the time to the first token, now {}", with_unit(now.first_token_s, Unit::Duration)));
  if (now.per_token_s)
    plan.watch.push_back(
        fmt::format("the time per token, now {}", with_unit(now.per_token_s, Unit::Duration)));
}

std::string autoscaler_settings(const WorkloadPlan& plan, double min_count, double max) {
  const Demand& demand = *plan.demand;
  const bool is_known = demand.has_replicas();
  const auto name =
      safe(is_known ? std::string_view{demand.object}.substr(demand.object.find('/') + 1) : "", "NAME");
  const auto name_space = safe(demand.name_space, "NAMESPACE");
  const bool is_set = demand.object.starts_with("statefulset/");
  const std::string pods = fmt::format(R"(namespace="{}",pod=~"{}-{}")", name_space, name,
                                       is_set ? "[0-9]+" : "[a-z0-9]+-[a-z0-9]+");
  // A server's GPU is busy at any load, so its replicas go by their tokens and their cache.
  const std::string load =
      plan.basis == Basis::Server
          ? fmt::format("sum(gpusol:server_load:ratio{{{}}})", pods)
          : fmt::format("sum(gpusol:workload_gpu_load:gpus{{{}}}) / {}", pods, demand.replica_gpus);
  return fmt::format(R"(apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{name: {0}, namespace: {1}}}
spec:
  scaleTargetRef: {{kind: {2}, name: {0}}}
  minReplicaCount: {3}
  maxReplicaCount: {4}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://PROMETHEUS:9090
        query: '{5}'
        threshold: "0.7"
        ignoreNullValues: "false")",
                     name, name_space, is_set ? "StatefulSet" : "Deployment", min_count, max, load);
}

std::string time_slicing_settings(double sharers) {
  return fmt::format(R"(# For NVIDIA's device plugin
version: v1
sharing:
  timeSlicing:
    resources:
      - {{name: nvidia.com/gpu, replicas: {}}})",
                     sharers);
}

}  // namespace gpusol::planning
