#include "analysis/findings/wait_cause.hpp"

namespace gpusol::rules {
namespace {

using MaybeCause = std::optional<WaitCause>;

constexpr double full_share_pct = 85;
constexpr double full_core = 0.85;

// Means over the samples in which the GPU waited.
struct WaitSigns {
  const LoadInput& load;

  [[nodiscard]] Reading read(signal::Gpu signal) const { return load.stats.mean(signal); }
  [[nodiscard]] double operator()(signal::Gpu signal) const { return read(signal).value_or(0); }
  [[nodiscard]] double waited() const { return (*this)(signal::Waited) / 100; }

  // Where the driver's PIDs name nothing here, a job that uses a core at most is taken for one process.
  [[nodiscard]] Reading main_cores() const {
    return read(signal::MainCores)
        .or_else((*this)(signal::JobCores) < 1.15 ? read(signal::JobCores) : Reading{});
  }

  // A process may spin or sleep while its kernels run. So one that computes while the GPU waits uses a whole
  // core or the waiting share of one, and one that sleeps then uses the busy share of a core or nothing.
  [[nodiscard]] bool main_computes() const {
    const double used = main_cores().value_or(0);
    if (waited() > 0.85) return used >= 0.6;
    return std::min(std::abs(used - waited()), 1 - used) < std::min(std::abs(used - (1 - waited())), used);
  }

  [[nodiscard]] bool main_sleeps() const {
    const double busy = 1 - waited();
    const double used = main_cores().value_or(1);
    return used < 0.1 || (used > 0.75 * busy && used < busy + 0.1);
  }

  // Whole samples without a kernel show what the job does while the GPU waits, unmixed with its work. Gaps
  // that lie far apart may be checkpoints, and not waits for input.
  [[nodiscard]] bool are_unmixed() const {
    return waited() > 0.75 && load.gaps >= 3 && load.stats.covered <= Seconds{12} * load.gaps;
  }
};

MaybeCause short_of_cpu(const WaitSigns& seen) {
  if (seen(signal::JobThrottled) >= 20) {
    return {{"cpu-quota", "The job kept running into its CPU quota.",
             "Raise the CPU limit, or do less work for each sample on the CPU.", true}};
  }
  if (seen(signal::JobCpuShare) >= full_share_pct) {
    return {{"cpu",
             fmt::format("Meanwhile the CPUs that the job may use were full, at {} cores.",
                         fixed(seen(signal::JobCores), 1)),
             "Give the job more cores, or move decoding and augmentation to the GPU or ahead of time.",
             true}};
  }
  const auto helpers = static_cast<std::uint64_t>(std::lround(seen(signal::SaturatedHelpers)));
  if (helpers == 0) return {};
  return {
      {"cpu",
       fmt::format("Meanwhile {} loader {} a whole CPU core.", helpers,
                   helpers == 1 ? "process used" : "processes each used"),
       "Raise the number of loader workers, or move decoding and augmentation to the GPU or ahead of time.",
       true}};
}

// The host's pressure and traffic may be those of other programs, so they count only with the job's own
// reads, or as a guess.
MaybeCause short_of_data(const WaitSigns& seen) {
  const double read_rate = seen(signal::StorageRead);
  const double pressure = seen(signal::StoragePressure);
  const bool is_stalled = pressure >= std::min(20.0, 0.5 * seen(signal::Waited)) && read_rate >= 1e6 &&
                          (!seen.main_computes() || pressure >= 0.7 * seen(signal::Waited));
  const bool reads_unwatched =
      !seen.read(signal::StoragePressure) && read_rate >= 10e6 && !seen.main_computes();
  if ((is_stalled || reads_unwatched) && read_rate >= seen(signal::StorageWritten)) {
    return {{"storage",
             fmt::format("Meanwhile {} was read from storage{}.", byte_rate(read_rate),
                         is_stalled ? ", and tasks waited for it" : ", with CPU to spare"),
             "Copy the data to a local SSD, pack small files into shards, and read further ahead with more "
             "workers.",
             is_stalled && read_rate >= 10e6 && pressure >= 0.5 * seen(signal::Waited) &&
                 seen.read(signal::JobCores) && !seen.main_computes()}};
  }
  const Reading own_rate = seen.read(signal::NetworkIn);
  const Reading rate = own_rate.or_else(seen.read(signal::HostNetworkIn));
  if (rate.value_or(0) < 50e6 || seen.main_computes()) return {};
  return {{"network",
           fmt::format("Meanwhile the {} received {} over the network, and the job had CPU to spare.",
                       own_rate ? "job" : "host", byte_rate(rate)),
           "Cache the data on the node, or fetch more of it at once and further ahead, with more workers.",
           own_rate && seen.are_unmixed()}};
}

MaybeCause busy_in_own_process(const WaitSigns& seen) {
  if (!seen.main_computes()) return {};
  const std::string use_workers =
      "prepare batches in worker processes (DataLoader's num_workers), so that this overlaps the GPU's work";
  const std::string launch_less =
      "launch less often: use torch.compile or CUDA graphs, fuse operations, or raise the batch size";
  const bool has_helpers = seen(signal::HelperCores) >= 0.1;
  const bool is_full = *seen.main_cores() >= full_core;
  // Launches leave many tiny gaps, so that busy time hardly differs from one sample to the next.
  if (is_full && seen.load.gaps < 3 && seen(signal::Flutter) < 2) {
    return {{"launch", "Its process used a whole CPU core all along, probably launching kernels.",
             fmt::format("To keep up, {}.{}", launch_less,
                         has_helpers ? "" : " If it also loads its own data, " + use_workers + '.')}};
  }
  if (has_helpers) {
    return {{"cpu", "Meanwhile its own process computed on the CPU, while its workers had time to spare.",
             fmt::format("Move work between steps, such as metrics or logging, off that process. If there is "
                         "none, {}.",
                         launch_less)}};
  }
  return {{"cpu", "Meanwhile its own process computed on the CPU, and no other helped it.",
           fmt::format("If it loads data, {}. If not, {}.", use_workers, launch_less), seen.are_unmixed()}};
}

// A job that sleeps is not short of CPU, however busy others keep the host.
MaybeCause crowded_out(const WaitSigns& seen) {
  const Reading own = seen.read(signal::JobCores);
  if (seen(signal::HostCpuShare) < full_share_pct) return {};
  const bool wants_cpu = seen(signal::HelperCores) >= 0.3 ||
                         (!seen.main_sleeps() && seen.main_cores().value_or(1) < 0.8 * seen.waited());
  if (own && !wants_cpu) return {};
  return {{"cpu",
           own ? fmt::format("Meanwhile other programs kept the host's CPUs full, and the job got {} cores.",
                             fixed(own, 1))
               : "Meanwhile the host's CPUs were full.",
           "Keep cores free for the job, and let worker processes prepare its batches (DataLoader's "
           "num_workers)."}};
}

MaybeCause asleep(const WaitSigns& seen) {
  if (!seen.read(signal::JobCores) || !seen.main_sleeps() || seen(signal::HelperCores) >= 0.3) return {};
  return {{"sync",
           "Meanwhile the job was asleep too: it waits for I/O, such as a remote file, or for a lock.",
           "If the loader waits, let it fetch more at once and further ahead (DataLoader's num_workers and "
           "prefetch_factor). The job is not short of CPU.",
           seen.are_unmixed() && seen(signal::JobCores) < 0.3}};
}

}  // namespace

WaitCause find_wait_cause(const LoadInput& load) {
  const WaitSigns seen{load};
  // From the surest sign to the weakest.
  for (const auto find : {short_of_cpu, short_of_data, crowded_out, busy_in_own_process, asleep}) {
    if (auto cause = find(seen)) return *std::move(cause);
  }
  const bool knows_host = seen.read(signal::JobCores) || seen.read(signal::HostCpuShare);
  std::string advice =
      knows_host
          ? "Overlap the work between steps with the GPU's: prefetch batches, and log or copy less often."
          : "Find what the host does between kernels. `gpusol run` records that too.";
  if (load.gpu.with_job <= Seconds::zero()) advice += " If this GPU serves requests, it has room for more.";
  return {"unknown",
          knows_host ? "The host's CPU, storage and network do not show why."
                     : "No figures of the host's CPU or storage were read, so the cause is not known.",
          std::move(advice), load.waits_in_gaps()};
}

}  // namespace gpusol::rules
