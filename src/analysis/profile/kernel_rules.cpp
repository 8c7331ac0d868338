// What holds the kernels themselves back.

#include <fmt/format.h>

#include "analysis/profile/kernel_names.hpp"
#include "analysis/profile/rules.hpp"
#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "base/utf8.hpp"

namespace gpusol::profiling {
namespace {

// A limit that no fix lifts is worth telling when it holds for this much of the time.
constexpr double min_limit_pct = 30;

std::string kernel_of(const KernelGroup& group) {
  return shortened(short_kernel_name(group.time.subject), 70);
}

bool is_worth_fixing(const GpuFindings& found, const KernelGroup& group) {
  return found.share_pct(group.saving_ns) >= min_kernel_saving_pct;
}

ProfileFinding& add_for_kernels(GpuFindings& found, Claim claim, const KernelGroup& group,
                                Reading saving_ns) {
  ProfileFinding& finding = found.add(std::move(claim), group.time, saving_ns);
  if (finding.where.empty() && !group.time.subject.empty()) finding.where = "kernel " + kernel_of(group);
  return finding;
}

// While the CPU sets the pace, faster kernels mostly give the GPU more time to wait.
void cap_by_cpu(GpuFindings& found, double saving_ns) {
  const Steady& steady = found.gpu().steady;
  const double waits_ns = steady.split[Part::Loader] + steady.split[Part::Launch] + steady.split[Part::Cpu];
  if (found.share_pct(waits_ns) < min_wait_pct || steady.cpu_slack_ns.value_or(saving_ns) >= saving_ns)
    return;
  ProfileFinding& finding = found.findings.back();
  finding.summary += fmt::format(" The CPU holds the job back too. Once it does not, a fix could save {}.",
                                 time_text(finding.saving_ns));
  finding.saving_ns = finding.saving_ns.times(*steady.cpu_slack_ns / saving_ns);
  finding.saving_pct = finding.saving_pct.times(*steady.cpu_slack_ns / saving_ns);
}

void find_missed_tensor_cores(GpuFindings& found) {
  const Chip& chip = found.gpu().chip;
  if (const KernelGroup& group = found.gpu().steady.fp32; is_worth_fixing(found, group)) {
    const bool has_tf32 = chip.tf32_tflops > 0 || chip.name.empty();
    add_for_kernels(
        found,
        {"no-tensor-cores", "fp32", "no tensor cores", "FP32 products without tensor cores",
         fmt::format("Matrix products and convolutions run in plain FP32 for {}, led by {}.{}",
                     found.amount(group.time.ns), kernel_of(group),
                     chip.fp32_tflops > 0
                         ? fmt::format(" This GPU's peak is {} for FP32, and {} for 16-bit types.",
                                       teraflops(chip.fp32_tflops), teraflops(chip.sheet.bf16_tflops))
                         : ""),
         has_tf32 ? "Run them under torch.autocast with bfloat16, or allow TF32 with "
                    "torch.set_float32_matmul_precision(\"high\")."
                  : "Run them under torch.autocast with float16, and a GradScaler for training."},
        group, group.saving_ns);
    cap_by_cpu(found, group.saving_ns);
  }
  if (const KernelGroup& group = found.gpu().steady.misaligned; is_worth_fixing(found, group)) {
    found.add({"no-tensor-cores", "shapes", "shapes fit tensor cores badly",
               "products whose shapes fit the tensor cores badly",
               fmt::format(
                   "Matrix products whose rows are not a multiple of 16 bytes take {}, in slower kernels.{}",
                   found.amount(group.time.ns),
                   group.time.subject.empty() ? "" : " The costliest shapes are " + group.time.subject + '.'),
               "Pad such sizes, as of a vocabulary or a layer's width, to a multiple of 8, or better of 64."},
              group.time, group.saving_ns);
    cap_by_cpu(found, group.saving_ns);
  }
}

void find_wasteful_kernels(GpuFindings& found) {
  const Steady& steady = found.gpu().steady;
  if (const KernelGroup& group = steady.small; is_worth_fixing(found, group)) {
    add_for_kernels(
        found,
        {"underfilled", "small-grids", "kernels too small", "kernels that are too small for the GPU",
         fmt::format(
             "Kernels with blocks for at most half of the GPU's {} multiprocessors run for {}, led by {}.",
             found.gpu().chip.sms, found.amount(group.time.ns), kernel_of(group)),
         "Give each kernel more work: raise the batch size, or join small operations into one."},
        group, group.saving_ns);
  }
  if (const KernelGroup& group = steady.unfused; is_worth_fixing(found, group)) {
    add_for_kernels(found,
                    {"unfused", "", "kernels could be fused", "element-wise kernels that could be fused",
                     fmt::format("Runs of three or more element-wise kernels take {}. Each of them reads and "
                                 "writes its whole tensor.",
                                 found.amount(group.time.ns)),
                     group.time.where().contains("Optimizer.")
                         ? "Make the optimizer with fused=True, or else with foreach=True."
                         : "Fuse them with torch.compile, or use a fused operator, such as F.rms_norm or "
                           "F.scaled_dot_product_attention."},
                    group, group.saving_ns);
  }
  if (const KernelGroup& group = steady.far_from_peak; found.share_pct(group.saving_ns) >= min_wait_pct) {
    found
        .add(
            {"busy-but-underused", "", "operators far from the peak",
             "operators that run far below the GPU's peaks",
             fmt::format(
                 "Operators that reach under 20% of both the compute and the memory peak take {}, led by {}.",
                 found.amount(group.time.ns), group.time.subject),
             "Give them larger, contiguous inputs. If they have those, measure their kernels with `ncu --set "
             "basic --csv`, and give that file to `gpusol profile`."},
            group.time, group.saving_ns)
        .sure = false;
    cap_by_cpu(found, group.saving_ns);
  }
}

void find_limits(GpuFindings& found) {
  const Steady& steady = found.gpu().steady;
  if (const Loss& time = steady.compute_bound.time; found.share_pct(time.ns) >= min_limit_pct) {
    found.add({"compute-bound", "", "compute-bound", "",
               fmt::format("Operators that are limited by arithmetic take {}, led by {}.",
                           found.amount(time.ns), time.subject),
               "These use the GPU well. Only less arithmetic, a narrower type such as FP8, or a faster GPU "
               "makes them much faster."},
              time, {});
  }
  const std::string advice =
      "Move fewer bytes: use a narrower type, fuse operations, or serve more inputs with each read of the "
      "weights.";
  if (const Loss& time = steady.memory_bound.time; found.share_pct(time.ns) >= min_limit_pct) {
    found.add({"memory-bound", "", "memory-bound", "",
               fmt::format("Operators that use over 60% of the memory's bandwidth take {}, led by {}.",
                           found.amount(time.ns), time.subject),
               advice},
              time, {});
  } else if (const KernelGroup& group = steady.matrix_vector;
             found.share_pct(group.time.ns) >= min_limit_pct) {
    add_for_kernels(found,
                    {"memory-bound", "matrix-vector", "memory-bound", "",
                     fmt::format("Products of a matrix and a vector take {}. They read a whole matrix for "
                                 "two operations on each element.",
                                 found.amount(group.time.ns)),
                     advice},
                    group, {})
        .sure = false;
  }
}

struct LimiterRule {
  std::string_view limiter, id, title, loss, advice;
};

constexpr auto limiter_rules = std::to_array<LimiterRule>({
    {"memory", "memory-bound", "memory-bound", "kernels that are limited by memory",
     "Move fewer bytes, and have neighbouring threads read neighbouring addresses."},
    {"compute", "compute-bound", "compute-bound", "kernels that are limited by arithmetic",
     "Do less arithmetic, or do it in a narrower type on the tensor cores."},
    {"too-small", "underfilled", "kernels too small", "kernels that are too small for the GPU",
     "They have too few blocks to fill the GPU. Give each launch more work, or use smaller blocks."},
    {"latency", "latency-bound", "kernels stall", "kernels that stall",
     "Keep more work in flight: raise the occupancy, and load data before it is needed."},
});

}  // namespace

void find_weak_kernels(GpuFindings& found) {
  find_missed_tensor_cores(found);
  find_wasteful_kernels(found);
  find_limits(found);
}

void find_measured_limits(GpuFindings& found) {
  for (const LimiterRule& rule : limiter_rules) {
    const KernelRow* longest = nullptr;
    Loss loss;
    double saving_ns = 0;
    for (const KernelRow& row : found.gpu().kernels) {
      if (row.limiter != rule.limiter) continue;
      if (longest == nullptr) longest = &row;
      loss.ns += row.ns;
      loss.count += static_cast<std::size_t>(row.calls);
      // A kernel at one of its limits gains only by doing less, and only Nsight Compute can say how much.
      const bool is_at_limit = row.limiter == "memory" || row.limiter == "compute";
      saving_ns +=
          row.ns / 100 *
          std::max(row.speedup_pct.value_or(0), is_at_limit ? 0 : 100 - row.sol.highest().value_or(0));
    }
    if (longest == nullptr || found.share_pct(loss.ns) < min_wait_pct) continue;
    const std::string name = shortened(longest->short_name, 70);
    auto& finding = found.add(
        {rule.id, "", rule.title, std::string{rule.loss},
         fmt::format(
             "Such kernels take {}. The longest, {}, reaches a Compute SOL of {} and a Memory SOL of {}.",
             found.amount(loss.ns), name, percent(longest->sol.compute_pct),
             percent(longest->sol.memory_pct)),
         std::string{rule.advice} +
             (longest->hint.empty()
                  ? ""
                  : " Nsight Compute adds: " + longest->hint.substr(0, longest->hint.find(". ")))},
        loss, found.share_pct(saving_ns) >= min_kernel_saving_pct ? Reading{saving_ns} : Reading{});
    if (!finding.advice.ends_with('.')) finding.advice += '.';
    finding.where = "kernel " + name;
  }
}

}  // namespace gpusol::profiling
