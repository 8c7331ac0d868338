#include "analysis/findings/rules.hpp"

namespace gpusol::rules {
namespace {

struct Cause {
  std::string_view name;
  std::string seen, advice;
};

// Read while the GPU waited, from the surest sign to the weakest.
Cause find_cause(const LoadInput& load) {
  const auto seen = [&](signal::Gpu signal) { return load.stats.mean(signal).value_or(0); };
  const auto helpers = static_cast<std::uint64_t>(std::lround(seen(signal::SaturatedHelpers)));
  const bool steady_trickle = load.gaps < 3;
  if (seen(signal::JobThrottled) >= 20) {
    return {"cpu-quota",
            fmt::format("the job ran into its CPU quota in {} of the periods",
                        percent(seen(signal::JobThrottled))),
            "Raise the CPU limit, or do less work for each sample on the CPU."};
  }
  if (seen(signal::JobCpuShare) >= 85) {
    return {
        "cpu",
        fmt::format("the CPUs that the job may use were full, at {} cores", fixed(seen(signal::JobCores), 1)),
        "Give the job more cores, or move decoding and augmentation to the GPU or ahead of time."};
  }
  if (helpers > 0) {
    return {"cpu",
            fmt::format("{} loader {} at the limit of a core", helpers,
                        helpers == 1 ? "process was" : "processes were"),
            "Raise the worker count, or move decoding and augmentation to the GPU or ahead of time."};
  }
  if (seen(signal::StoragePressure) >= 20 && seen(signal::StorageRead) >= seen(signal::StorageWritten)) {
    return {"storage",
            fmt::format("tasks waited for storage {} of that time, reading {}",
                        percent(seen(signal::StoragePressure)), byte_rate(seen(signal::StorageRead))),
            "Copy the data to a local SSD, pack small files into shards, and prefetch more."};
  }
  const bool main_is_full = seen(signal::MainCores) >= 0.85;
  if (seen(signal::NetworkIn) >= 50e6 && !main_is_full) {
    return {"network",
            fmt::format("{} came over the network, with CPU to spare", byte_rate(seen(signal::NetworkIn))),
            "Cache the data on the node, or fetch more of it at once and further ahead."};
  }
  if (main_is_full && steady_trickle) {
    return {"launch", "its process was at the limit of one core, launching kernels",
            "Launch less often: use torch.compile or CUDA graphs, fuse operations, or raise the batch size."};
  }
  if (main_is_full) {
    return {"cpu", "its own process was at the limit of a core, and no other helped",
            "Prepare batches in worker processes (DataLoader's num_workers), so that it overlaps the GPU's "
            "work."};
  }
  const bool all_quiet = load.stats.mean(signal::MainCores) && seen(signal::JobCores) < 0.3 &&
                         load.stats.mean(signal::StoragePressure) && seen(signal::StoragePressure) < 5 &&
                         seen(signal::NetworkIn) < 1e6;
  if (all_quiet) {
    return {"sync", "the job was asleep too, with no use of CPU, storage or network",
            "Find what it waits for: a lock, a sleep, a remote call or another rank."};
  }
  return {"unknown", "",
          load.stats.mean(signal::JobCores)
              ? "Overlap the work between steps with the GPU's: prefetch batches, and log or copy less often."
              : "Find what the host does between steps, such as loading data or offloading. `gpusol run` "
                "records that too."};
}

}  // namespace

Verdict input_bound(const LoadInput& load) {
  if (load.gpu.runs_server) return clear;
  const double gap_pct = load.stats.mean(signal::Gap).value_or(0);
  const bool has_gaps = load.gaps >= 3 && gap_pct >= load.limits.gap_share_pct;
  if (!has_gaps && load.works()) return clear;
  if (load.stats.sample_length() > std::chrono::minutes{5})
    return cannot_tell("the samples are too far apart to show gaps between steps");
  Cause cause = find_cause(load);
  // Gaps shorter than a sample show only as low busy time, which a light load has too.
  if (!has_gaps && (cause.name == "unknown" || cause.name == "sync" || cause.name == "network")) {
    return cannot_tell(
        "the GPU is mostly idle, but neither recurring gaps nor a cause show. `gpusol run` looks five times "
        "a second, and at the host");
  }
  // Where gaps hide within samples, all idle time is waiting. A tenth of it is there in good jobs too.
  const double waited_pct = std::max(has_gaps ? gap_pct : 0, 90 - load.busy());
  const bool is_sampled_slowly = load.stats.sample_length() > Seconds{10};
  const auto seen = [&](signal::Gpu signal) { return load.stats.mean(signal); };
  return Finding{
      .sure = has_gaps && !is_sampled_slowly,
      .cause = cause.name,
      .summary = fmt::format(
          "{} of the time the GPU waited for input{}{}.", percent(has_gaps ? gap_pct : 100 - load.busy()),
          cause.seen.empty() ? fmt::format(", in {}", counted(load.gaps, "gap")) : ": ", cause.seen),
      .advice = std::move(cause.advice),
      .confirm = by_timeline,
      .evidence = {{"busy_pct", load.busy()},
                   {"gap_pct", gap_pct},
                   {"gaps", static_cast<double>(load.gaps)},
                   {"cpu_cores", seen(signal::JobCores)},
                   {"cpu_share_pct", seen(signal::JobCpuShare)},
                   {"cpu_throttled_pct", seen(signal::JobThrottled)},
                   {"saturated_helpers", seen(signal::SaturatedHelpers)},
                   {"storage_pressure_pct", seen(signal::StoragePressure)},
                   {"read_bytes_per_s", seen(signal::StorageRead)},
                   {"rx_bytes_per_s", seen(signal::NetworkIn)}},
      .lost_s = load.stats.covered.count() * waited_pct / 100};
}

}  // namespace gpusol::rules
