#include "analysis/fleet/scope.hpp"

#include "analysis/usage/workload_name.hpp"
#include "model/period.hpp"

namespace gpusol {
namespace {

bool frame_has_device(const Frame& frame, std::string_view id) {
  return std::ranges::any_of(frame.gpus, [id](const Gpu& gpu) { return gpu.has(id); });
}

bool frame_has_any(const Frame& frame, std::span<const std::string> ids) {
  return std::ranges::any_of(ids, [&](const std::string& id) { return frame_has_device(frame, id); });
}

}  // namespace

bool Scope::has_workload(const Frame& frame, const Workload& holder) const {
  return workload.empty() || workload == holder.id || workload == name_job(frame.node, holder).name ||
         workload == name_workload(frame.node, holder).name;
}

bool Scope::has_gpu(const Frame& frame, const Gpu& own) const {
  if (!gpu.empty() && !own.has(gpu)) return false;
  return workload.empty() || std::ranges::any_of(frame.workloads, [&](const Workload& holder) {
           return std::ranges::contains(holder.gpus, own.id) && has_workload(frame, holder);
         });
}

bool Scope::narrow(Frame& frame) const {
  if (!has_node(frame.node)) return false;
  if (!chooses_gpus()) return true;
  std::erase_if(frame.gpus, [&](const Gpu& own) { return !has_gpu(frame, own); });
  const auto is_gone = [&](const std::string& id) { return !frame_has_device(frame, id); };
  // Those who share a GPU stay, since its figures are theirs too. Those who had it before or after do not.
  std::erase_if(frame.workloads, [&](const Workload& holder) {
    if (!workload.empty() && gpu.empty() && has_workload(frame, holder)) return false;
    return !frame_has_any(frame, holder.gpus) ||
           (!has_workload(frame, holder) && present_share(frame, holder) < 0.99);
  });
  for (Workload& holder : frame.workloads) {
    std::erase_if(holder.gpus, is_gone);
    std::erase_if(holder.slices, is_gone);
  }
  for (Process& process : frame.processes)
    std::erase_if(process.gpus, [&](const GpuUse& use) { return is_gone(use.id); });
  std::erase_if(frame.processes, [](const Process& process) { return process.gpus.empty(); });
  std::erase_if(frame.servers, [&](const Server& server) { return !frame_has_any(frame, server.gpus); });
  std::erase_if(frame.events, [&](const Event& event) { return !event.gpu.empty() && is_gone(event.gpu); });
  if (frame.job) frame.job->gpus_chosen = true;
  return !frame.gpus.empty() || !frame.workloads.empty();
}

void Scope::narrow(Assessment& assessment, const Frame& frame) const {
  if (!chooses_gpus()) return;
  assessment.headline = headline_of(frame);
  std::erase_if(assessment.findings,
                [&](const Finding& finding) { return !frame_has_any(frame, finding.gpus); });
  for (Finding& finding : assessment.findings) {
    const auto before = static_cast<double>(finding.gpus.size());
    std::erase_if(finding.gpus, [&](const std::string& id) { return !frame_has_device(frame, id); });
    finding.lost_s = finding.lost_s.times(static_cast<double>(finding.gpus.size()) / before);
  }
  std::erase_if(assessment.faults, [&](const Fault& fault) {
    return !fault.gpu.empty() && !frame_has_device(frame, fault.gpu);
  });
  std::erase_if(assessment.ceilings,
                [&](const ServerCeiling& ceiling) { return !frame_has_any(frame, ceiling.gpus); });
}

}  // namespace gpusol
