// Copies and communication that no kernel hides, and the rank that the others wait for.

#include <fmt/format.h>

#include <set>

#include "analysis/profile/kernel_names.hpp"
#include "analysis/profile/rules.hpp"
#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "base/statistics.hpp"

namespace gpusol::profiling {
namespace {

std::string copy_advice(const CopyRow& row) {
  if (row.is_pageable) {
    return "Copy from or to pinned memory, which is faster and can run beside kernels: pin_memory=True and "
           "non_blocking=True in PyTorch, or cudaMallocHost and cudaMemcpyAsync.";
  }
  if (row.direction == Direction::Within)
    return "Avoid copies inside the GPU, such as those of clone() and contiguous(), or work in place.";
  return "Move less: keep weights and results on the GPU if they fit (turn CPU offloading off), and send a "
         "smaller "
         "type. Start the remaining copies early, on a stream of their own, so that kernels hide them.";
}

void find_copies(GpuFindings& found) {
  const auto& copies = found.gpu().copies;
  double ns = 0;
  for (const CopyRow& row : copies) ns += row.exposed.ns;
  if (ns == 0) return;
  const CopyRow& row =
      *std::ranges::max_element(copies, {}, [](const CopyRow& one) { return one.exposed.ns; });
  // Pinning memory is so small a change that it is worth less of a gain.
  if (found.share_pct(ns) < (row.is_pageable ? min_kernel_saving_pct : min_wait_pct)) return;
  Loss loss = row.exposed;
  loss.ns = ns;
  std::string summary =
      fmt::format("The GPU only copies for {}, mostly {}{}.", found.amount(ns), direction_text(row.direction),
                  row.is_pageable ? " with pageable memory" : "");
  if (row.bytes)
    summary += fmt::format(" The trace has {} of such copies, at {}.", bytes_text(row.bytes),
                           byte_rate(row.bytes.times(1e9 / row.ns)));
  found
      .add({"copy-bound", row.is_pageable ? "pageable" : "large", "waits for copies",
            "copies that no kernel hides", std::move(summary), copy_advice(row)},
           loss, ns)
      .evidence.push_back({"bytes", row.bytes});
}

void find_exposed_communication(GpuFindings& found) {
  const Steady& steady = found.gpu().steady;
  const Loss& loss = steady.losses[Part::Communication];
  if (found.share_pct(loss.ns) < min_wait_pct) return;
  const CollectiveRow& longest = found.gpu().collectives.front();
  std::string summary = fmt::format(
      "For {}, the GPU communicates and does not compute. That is {} of its communication, of which {} takes "
      "the most",
      found.amount(loss.ns), percent(100 * loss.ns / steady.communication_ns), longest.name);
  if (longest.bus_bytes_per_s)
    summary += fmt::format(", at a bus bandwidth of {}", byte_rate(longest.bus_bytes_per_s));
  auto& finding = found.add(
      {"communication-bound", "exposed", "waits for its peers", "communication that compute does not hide",
       summary + ". A collective's time includes waiting for the last rank.",
       "Communicate less for each unit of compute: raise the batch of each GPU, accumulate gradients under "
       "no_sync(), or send 16-bit values. Start collectives early with async_op=True, and check with "
       "NCCL_DEBUG=INFO that the fastest link is used."},
      loss, loss.ns);
  doubt_if_once(loss, finding);
  if (finding.where.empty()) finding.where = "kernel " + short_kernel_name(loss.subject);
}

double communication_of(const GpuProfile* gpu) { return gpu->steady.per_step(gpu->steady.communication_ns); }

double typical(std::span<const GpuProfile* const> gpus, const auto& figure) {
  std::vector<double> values;
  for (const GpuProfile* gpu : gpus) values.push_back(figure(gpu));
  return median(std::move(values));
}

std::string_view why_not_comparable(std::span<const GpuProfile* const> ranks) {
  std::set<std::pair<std::optional<int>, std::optional<int>>> distinct;
  const auto count_of = [](const GpuProfile* gpu) {
    return gpu->steady.per_step(static_cast<double>(gpu->steady.collectives));
  };
  const double usual = typical(ranks, count_of);
  for (const GpuProfile* gpu : ranks) {
    if (!distinct.emplace(gpu->rank, gpu->device).second && gpu->rank)
      return "several traces are of the same rank";
    if (std::abs(count_of(gpu) - usual) > 0.15 * usual)
      return "the ranks do not run the same number of collectives";
  }
  return {};
}

// The part of its step that the late rank has the most more of than the others.
void explain_lateness(const GpuProfile& late, std::span<const GpuProfile* const> others, double lead_ns,
                      ProfileFinding& finding) {
  const PartInfo* cause = nullptr;
  double most = lead_ns / 3;
  for (const PartInfo& info : all_parts) {
    const auto time_of = [&](const GpuProfile* gpu) {
      return gpu->steady.per_step(gpu->steady.split[info.part]);
    };
    const double excess = time_of(&late) - typical(others, time_of);
    if (info.part == Part::Communication || excess <= most) continue;
    most = excess;
    cause = &info;
  }
  finding.where = late.label;
  if (cause == nullptr) {
    finding.summary +=
        " Its own trace shows no part that is that much longer, so it may only have started later.";
    finding.advice =
        "Record several steps of all ranks. If the same rank stays late, compare its data, its CPU and its "
        "node with the others'.";
    finding.sure = false;
    return;
  }
  finding.cause = cause->name;
  finding.summary += fmt::format(" It spends {} more than they do on {}.", time_text(most), cause->phrase);
  if (const std::string place = late.steady.losses[cause->part].where();
      !place.empty() && cause->part != Part::Compute)
    finding.where += ": " + place;
  finding.advice = cause->part == Part::Compute
                       ? "Balance the work between the ranks, such as the lengths of their sequences. If it "
                         "is equal, check that GPU's clocks with `gpusol health`."
                       : "Find what that rank's process does that the others do not, such as logging or "
                         "reading slower data, and check its share of the CPU.";
}

}  // namespace

void find_slow_transfers(GpuFindings& found) {
  find_copies(found);
  find_exposed_communication(found);
}

// A collective ends on all ranks at once, so the rank that comes last spends the least time in it. That needs
// no common clock.
void find_straggler(Profile& profile) {
  std::vector<const GpuProfile*> ranks;
  for (const GpuProfile& gpu : profile.gpus) {
    if (gpu.steady.collectives > 0 && !gpu.steady.is_cold_start) ranks.push_back(&gpu);
  }
  if (ranks.empty()) return;
  const auto obstacle =
      ranks.size() < 2 ? "it needs the traces of at least two ranks" : why_not_comparable(ranks);
  if (!obstacle.empty()) {
    profile.not_checked.push_back({"straggler", std::string{obstacle}, {}});
    return;
  }
  std::ranges::stable_sort(ranks, {}, communication_of);
  const GpuProfile& late = *ranks.front();
  const double step_ns =
      typical(ranks, [](const GpuProfile* gpu) { return gpu->steady.per_step(gpu->steady.split.total()); });
  const auto count = std::ranges::count_if(ranks, [&](const GpuProfile* gpu) {
    return communication_of(gpu) - communication_of(&late) < 0.02 * step_ns;
  });
  if (static_cast<std::size_t>(count) * 2 > ranks.size()) return;
  const auto others = std::span{ranks}.subspan(count);
  const double lead_ns = typical(others, communication_of) - communication_of(&late);
  const double saving_ns = std::min(lead_ns, typical(others, [](const GpuProfile* gpu) {
                                      return gpu->steady.per_step(gpu->steady.split[Part::Communication]);
                                    }));
  if (100 * saving_ns < min_kernel_saving_pct * step_ns) return;

  std::vector<std::string> labels;
  std::vector<std::string> ids;
  for (const GpuProfile* gpu : std::span{ranks}.first(count)) {
    if (labels.size() < 8) labels.push_back(gpu->label);
    ids.push_back(gpu->id);
  }
  GpuFindings found{late};
  auto& finding = found.add(
      {"straggler", "", "holds its job up", "waiting for " + listed(labels),
       fmt::format("The others wait for {}, which {} collectives last: it spends {} in them{}, and the "
                   "others typically {}.",
                   listed(labels), count > 1 ? "reach" : "reaches", time_text(communication_of(&late)),
                   late.steady.steps > 0 ? " in a step" : "", time_text(typical(others, communication_of))),
       ""},
      {}, saving_ns);
  finding.gpus = std::move(ids);
  finding.is_per_step = late.steady.steps > 0;
  finding.saving_ns = saving_ns;
  finding.saving_pct = 100 * saving_ns / step_ns;
  finding.evidence = {{"communication_us", communication_of(&late) / 1000},
                      {"others_communication_us", typical(others, communication_of) / 1000}};
  // In one step, a rank can be late by chance. An unseen rank can be later still.
  finding.sure = late.steady.steps > 1 && std::ranges::none_of(ranks, &GpuProfile::is_incomplete) &&
                 std::cmp_less_equal(late.world_size.value_or(0), ranks.size());
  explain_lateness(late, others, lead_ns, finding);
  profile.findings.push_back(std::move(finding));
}

}  // namespace gpusol::profiling
