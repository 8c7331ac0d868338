#include <fmt/format.h>

#include <set>

#include "analysis/profile/rules.hpp"
#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"

namespace gpusol::profiling {
namespace {

// Ranks are recorded alike, so each thing is said once.
class CaveatList {
 public:
  explicit CaveatList(Profile& profile) : profile_{&profile} {}

  void note(std::string_view id, std::string message) {
    auto& notes = profile_->notices.notes;
    if (!std::ranges::contains(notes, id, &Note::id)) notes.push_back({std::string{id}, std::move(message)});
  }

  void not_checked(std::initializer_list<std::string_view> ids, std::string_view reason,
                   const GpuProfile& gpu) {
    auto& list = profile_->not_checked;
    for (const auto id : ids) {
      auto entry = std::ranges::find(list, id, &NotChecked::id);
      if (entry == list.end()) entry = list.insert(entry, {id, std::string{reason}, {}});
      if (entry->reason == reason) entry->gpus.push_back(gpu.id);
    }
  }

 private:
  Profile* profile_;
};

void add_attribution_notes(CaveatList& list, const GpuProfile& gpu, std::string_view whose) {
  const Recorded& recorded = gpu.recorded;
  if (recorded.launches && gpu.unlinked_kernels.value_or(0) > 0) {
    list.note(
        "unattributed",
        fmt::format("{} of the kernels{} have no launch in the file, as happens to those that were launched "
                    "before recording began. They count as busy time, and have no operator or line of code.",
                    percent(100 * *gpu.unlinked_kernels / gpu.kernel_count), whose));
  }
  if (recorded.graph_kernels) {
    list.note(
        "graphs",
        fmt::format(
            "The kernels of a replayed graph have no operator, shapes or line, so they are judged by their "
            "names. {} of the kernels' time{} has no operator. To get those, record a step without graphs.",
            percent(gpu.without_operator_pct), whose));
  }
  if (recorded.lost_graphs) {
    list.note("lost-graphs",
              "Graphs were launched whose kernels are not in the trace, so the GPU was busier than these "
              "figures show.");
  }
  if (recorded.whole_graphs) {
    list.note("whole-graphs",
              "Each replay of a graph counts as compute, but its kernels were not recorded. Add "
              "--cuda-graph-trace=node to `nsys profile`.");
  }
  if (gpu.format != "pytorch") {
    if (recorded.launches && !recorded.shapes && gpu.format == "nsight-systems") {
      list.note("no-shapes",
                "The trace has no tensor shapes, so there are no FLOPs and no SOL. For a PyTorch job, add "
                "--pytorch=autograd-shapes-nvtx to `nsys profile`.");
    }
    return;
  }
  if (!recorded.shapes) {
    list.note(
        "no-shapes",
        "The trace has no tensor shapes, so there are no FLOPs and no SOL. Record with record_shapes=True.");
  }
  if (!recorded.stacks) {
    list.note("no-stacks",
              "The trace has no Python stacks, so findings can name only an operator or a label. Record with "
              "with_stack=True to get files and lines.");
  } else if (!recorded.call_lines) {
    list.note("definition-lines",
              "This trace has the line at which each function is defined, and not the line of the call. "
              "PyTorch 2.14 and later record both.");
  }
  if (recorded.traced_stacks &&
      gpu.steady.split.share_pct(gpu.steady.split.idle()).value_or(0) >= min_kernel_saving_pct)
    list.note("stack-overhead",
              "Tracing Python's stacks slows the CPU, so the job may idle less when it is not traced.");
}

void add_window_notes(CaveatList& list, const GpuProfile& gpu, std::string_view whose) {
  const Steady& steady = gpu.steady;
  if (steady.steps == 0) {
    list.note("no-steps", gpu.format == "pytorch"
                              ? "Nothing marks the steps, so the figures are for the whole time. Give the "
                                "profiler a schedule, and call its step() in the loop."
                              : "Nothing marks the steps, so the figures are for the whole time. Put a named "
                                "range (NVTX or ROCTx) around each.");
  } else if (steady.marked_by != "ProfilerStep") {
    list.note("inferred-steps",
              fmt::format("Steps are recognized by the ranges named like '{:.60}'.", steady.marked_by));
  }
  if (const double left_out = *gpu.time.span - steady.split.total(); left_out >= 0.05 * *gpu.time.span) {
    list.note("steady-part", fmt::format("Findings{} leave out {} of the {} that were traced, which were "
                                         "warm-up or were recorded only in part. The tables cover all of it.",
                                         whose, time_text(left_out), time_text(gpu.time.span)));
  }
}

void add_peak_notes(CaveatList& list, const GpuProfile& gpu) {
  const std::string called = gpu.name.empty()
                                 ? "The trace does not name the GPU."
                                 : fmt::format("gpusol's table has no GPU named '{:.60}'.", gpu.name);
  if (gpu.chip.name.empty()) {
    list.note("no-peaks",
              called + " So operators have no SOL. Name it with --gpu, or describe it with --peaks.");
    list.not_checked({"compute-bound", "memory-bound"}, "the GPU's peaks are not known", gpu);
  } else if (gpu.chip.is_assumed) {
    list.note("assumed-peaks",
              fmt::format("{} By its architecture and size it is taken for the {}. --gpu names another.",
                          called, gpu.chip.name));
  }
}

void add_gpu_caveats(CaveatList& list, const GpuProfile& gpu, std::string_view whose) {
  const Recorded& recorded = gpu.recorded;
  if (!recorded.timeline || gpu.steady.is_cold_start) {
    std::string_view reason =
        gpu.format == "pytorch" ? "the trace has no GPU work" : "the file has no timeline";
    if (gpu.steady.is_cold_start) reason = "the trace covers only the job's warm-up";
    list.not_checked({"input-bound", "communication-bound", "copy-bound", "unfused"}, reason, gpu);
    if (gpu.kernels.empty() || gpu.steady.is_cold_start) list.not_checked({"no-tensor-cores"}, reason, gpu);
    if (!recorded.counters) list.not_checked({"underfilled", "compute-bound", "memory-bound"}, reason, gpu);
  }
  if (recorded.counters) {
    list.note("locked-clocks",
              "Nsight Compute locks the clocks and runs each kernel alone, so its times differ from those in "
              "the job.");
  }
  if (gpu.format == "summary") {
    list.note("summary",
              "A summary adds up all GPUs, and has no timeline. For idle time and its causes, give gpusol "
              "the trace that it was made from.");
  }
  if (gpu.format == "pytorch" && !recorded.timeline) {
    list.note("no-gpu-work", recorded.counter_ranges
                                 ? "The trace has ranges of counters in place of kernels. Record without "
                                   "profiler_metrics to get a timeline."
                                 : "To record a GPU, add ProfilerActivity.CUDA to the profiler's activities. "
                                   "No other profiler may run meanwhile.");
  }
  if (!recorded.timeline) return;
  add_attribution_notes(list, gpu, whose);
  add_window_notes(list, gpu, whose);
  if (!recorded.launches) list.not_checked({"input-bound"}, "the trace lacks the CPU's launch calls", gpu);
  if (!recorded.grids || gpu.chip.sms == 0) {
    list.not_checked(
        {"underfilled"},
        recorded.grids ? "the GPU is not known. Name it with --gpu" : "the trace lacks the kernels' grids",
        gpu);
  }
  if (recorded.shapes) {
    add_peak_notes(list, gpu);
  } else {
    list.not_checked({"compute-bound", "memory-bound"}, "the trace has no shapes", gpu);
  }
}

}  // namespace

void add_caveats(Profile& profile) {
  CaveatList list{profile};
  std::set<int> ranks;
  int world_size = 0;
  for (const GpuProfile& gpu : profile.gpus) {
    add_gpu_caveats(list, gpu, profile.gpus.size() > 1 ? " of " + gpu.label : "");
    if (gpu.rank) ranks.insert(*gpu.rank);
    world_size = std::max(world_size, gpu.world_size.value_or(0));
  }
  if (!ranks.empty() && std::cmp_less(ranks.size(), world_size)) {
    list.note(
        "missing-ranks",
        fmt::format("This is {} of the job's {} ranks. Give the folder that has all of them to compare them.",
                    ranks.size(), world_size));
  }
  std::erase_if(profile.not_checked, [&](const NotChecked& entry) {
    return std::ranges::contains(profile.findings, entry.id, &Finding::id);
  });
}

}  // namespace gpusol::profiling
