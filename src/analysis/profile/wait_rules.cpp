// Why the GPU idles.

#include <fmt/format.h>

#include "analysis/profile/rules.hpp"
#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"

namespace gpusol::profiling {
namespace {

Claim loader_claim(const GpuFindings& found, const Loss& loss) {
  const Steady& steady = found.gpu().steady;
  return {
      "input-bound",
      "data-loader",
      "waits for the DataLoader",
      "waiting for the DataLoader",
      fmt::format("The GPU is idle for {} while the DataLoader {}.", found.amount(loss.ns),
                  steady.loader_has_workers ? "waits for its workers" : "prepares a batch without workers"),
      steady.loader_has_workers
          ? "Raise num_workers if CPU cores are free, and set persistent_workers=True. Else make each sample "
            "cheaper: decode and augment on the GPU or beforehand, and keep the data on a local disk."
          : "Set num_workers to the CPU cores that each GPU has, and pin_memory=True, so that the next batch "
            "is prepared while the GPU computes."};
}

Claim launch_claim(const GpuFindings& found, const Loss& loss) {
  const GpuProfile& gpu = found.gpu();
  return {
      "input-bound",
      "launch",
      "waits for launches",
      "waiting for the CPU to launch kernels",
      fmt::format(
          "The GPU is idle for {} because the CPU launches kernels more slowly than they run. A kernel "
          "takes {} on average, and a wait for the next one {}.",
          found.amount(loss.ns), time_text(gpu.kernel_ns / gpu.kernel_count),
          time_text(loss.ns / static_cast<double>(loss.count))),
      gpu.recorded.graph_kernels || gpu.recorded.whole_graphs
          ? "Part of the work already runs as a graph. Capture the rest too, or raise the batch size."
          : "Launch fewer, larger kernels: raise the batch size, or replay the step as a CUDA graph, with "
            "torch.compile(mode=\"reduce-overhead\") in PyTorch or without --enforce-eager in vLLM."};
}

Claim sync_claim(const GpuFindings& found, const Loss& loss) {
  const std::string_view op = loss.subject;
  std::string advice =
      "Remove the sync, or do it only every N steps: keep values such as the loss on the GPU, and avoid "
      ".item(), "
      ".cpu(), print(tensor) and `if tensor` in the loop.";
  if (op == "aten::to" || op == "aten::copy_" || op == "aten::_to_copy") {
    advice =
        "Copy from or to pinned memory with non_blocking=True (pin_memory=True in a DataLoader), make small "
        "tensors on the GPU, and fetch results only every N steps.";
  } else if (!found.gpu().recorded.operators) {
    advice =
        "Wait for the GPU less often. Copy results to pinned memory on another stream, and queue the next "
        "work "
        "before the CPU uses them.";
  }
  return {"input-bound",
          "sync",
          "waits after a sync",
          "waiting after the CPU has synchronized with the GPU",
          fmt::format(
              "The CPU stops until the GPU has finished, so nothing is queued. The GPU is then idle for {}.",
              found.amount(loss.ns)),
          std::move(advice)};
}

Claim cpu_claim(const GpuFindings& found, const Loss& loss) {
  std::string advice =
      "Take this work off the thread that launches kernels: move it to the GPU, to DataLoader workers or to "
      "another process, or do it less often.";
  if (loss.subject.contains("Malloc") || loss.subject.contains("Free")) {
    advice =
        "Reuse memory in place of allocating and freeing it: drop calls of torch.cuda.empty_cache(), or set "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
  }
  return {"input-bound",
          "cpu",
          "waits for the CPU",
          "waiting for other work on the CPU",
          fmt::format("The GPU is idle for {}, in {} of up to {} in which the CPU launches nothing.",
                      found.amount(loss.ns), counted(loss.count, "gap"), time_text(loss.longest_ns)),
          std::move(advice)};
}

Claim hand_over_claim(const GpuFindings& found, const Loss& loss) {
  return {
      "underfilled",
      "short-kernels",
      "kernels too short",
      "the gaps between very short kernels",
      fmt::format("Kernels take {} on average, and the few microseconds from each to the next add up to {}.",
                  time_text(found.gpu().kernel_ns / found.gpu().kernel_count), found.amount(loss.ns)),
      "Run fewer, longer kernels: raise the batch size, or fuse operations, as torch.compile does."};
}

Claim queued_claim(const GpuFindings& found, const Loss& loss) {
  return {
      "unexplained-idle",
      "queued",
      "idle with work queued",
      "idle time in which work was already queued",
      fmt::format("The GPU shows no work for {}, although its next kernel was already launched. It waits for "
                  "another stream or process, or runs kernels that the trace lacks.",
                  found.amount(loss.ns)),
      "Check with `gpusol status` that no other process uses this GPU. If the job replays graphs, record "
      "again "
      "with a newer profiler, or with `nsys profile --cuda-graph-trace=node`."};
}

Claim unknown_claim(const GpuFindings& found, const Loss& loss) {
  if (found.gpu().recorded.lost_graphs) {
    return {
        "unexplained-idle",
        "unknown",
        "graphs are missing from the trace",
        "only a gap in the trace, which lacks the kernels of graphs",
        fmt::format("The GPU shows no work for {}, but graphs were launched then whose kernels the profiler "
                    "did not record. It may well be busy.",
                    found.amount(loss.ns)),
        "Record again without graphs, with a newer PyTorch, or with `nsys profile --cuda-graph-trace=node`."};
  }
  return {
      "unexplained-idle",
      "unknown",
      "idle for an unknown reason",
      "idle time whose cause the trace does not show",
      fmt::format(
          "The GPU is idle for {}, in {} of up to {}. The trace lacks the launches that would tell why.",
          found.amount(loss.ns), counted(loss.count, "gap"), time_text(loss.longest_ns)),
      "Record the CPU's calls too: ProfilerActivity.CPU in PyTorch, --hip-trace in rocprofv3, or the SQLite "
      "export of Nsight Systems in place of its CSV."};
}

struct WaitRule {
  Part part;
  Claim (*claim)(const GpuFindings&, const Loss&);
};

constexpr auto wait_rules = std::to_array<WaitRule>({
    {Part::Loader, loader_claim},
    {Part::Launch, launch_claim},
    {Part::Sync, sync_claim},
    {Part::Cpu, cpu_claim},
    {Part::BetweenKernels, hand_over_claim},
    {Part::Queued, queued_claim},
    {Part::Unknown, unknown_claim},
});

void add_doubts(const GpuProfile& gpu, Part part, ProfileFinding& finding) {
  const Loss& loss = gpu.steady.losses[part];
  const auto doubt = [&](std::string_view reason) {
    finding.sure = false;
    finding.summary.append(" ").append(reason);
  };
  if (part >= Part::Queued) finding.sure = false;
  if ((part == Part::Launch || part == Part::Cpu) && gpu.recorded.traced_stacks)
    doubt("Tracing Python's stacks slows the CPU and may be the cause, so check with with_stack=False.");
  if (part == Part::Loader && gpu.steady.loader_is_in_background)
    doubt(
        "The DataLoader runs on a thread that launches no kernels, so the job may wait for something else.");
  doubt_if_once(loss, finding);
}

}  // namespace

void find_waits(GpuFindings& found) {
  const Steady& steady = found.gpu().steady;
  const auto* largest =
      std::ranges::max_element(wait_rules, {}, [&](const WaitRule& rule) { return steady.split[rule.part]; });
  // A lone step includes the time that the queue needs to fill after the profiler's start.
  const double min_pct = min_wait_pct * (steady.steps == 1 ? 1.5 : 1);
  // Much idle time is a finding even when each of its causes is small.
  const bool idles_much =
      found.share_pct(steady.split.idle() - steady.split[Part::StartUp]) >= 1.5 * min_wait_pct;
  for (const WaitRule& rule : wait_rules) {
    const Loss& loss = steady.losses[rule.part];
    if (found.share_pct(loss.ns) < min_pct && (!idles_much || &rule != largest)) continue;
    add_doubts(found.gpu(), rule.part, found.add(rule.claim(found, loss), loss, loss.ns));
  }
}

}  // namespace gpusol::profiling
