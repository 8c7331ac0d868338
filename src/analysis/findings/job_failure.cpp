#include "analysis/findings/rules.hpp"

#include <ranges>

namespace gpusol::rules {
namespace {

// Linux's numbers, which a recording has wherever it is read.
constexpr int kill_signal = 9;
constexpr std::array stop_signals{1, 2, 3, 10, 12, 13, 14, 15, 24};
constexpr auto crash_signals = std::to_array<std::pair<int, std::string_view>>(
    {{4, "SIGILL"}, {6, "SIGABRT"}, {7, "SIGBUS"}, {8, "SIGFPE"}, {11, "SIGSEGV"}});

// A shell passes the signal of its command on as an exit code.
int signal_of(const Job& job) { return job.signal.value_or(job.exit_code.value_or(0) - 128); }

bool ran_out_of_memory(const Job& job) { return job.out_of_memory == "gpu" || job.out_of_memory == "host"; }

// One that was asked to stop has not.
bool has_failed(const Job& job) {
  return job.exit_code.value_or(0) != 0 &&
         (ran_out_of_memory(job) || !std::ranges::contains(stop_signals, signal_of(job)));
}

struct MemoryAtEnd {
  Reading used_bytes, total_bytes;

  [[nodiscard]] double share() const { return used_bytes.value_or(0) / total_bytes.value_or(1e30); }

  // A sentence with a space before it, or nothing.
  [[nodiscard]] std::string sentence(std::string_view subject) const {
    if (!used_bytes) return {};
    return fmt::format(" In its last seconds {} {}{}.", subject, byte_size(used_bytes),
                       total_bytes ? " of " + byte_size(total_bytes) : "");
  }
};

Span last_seconds(const Span& span) {
  return span.empty() ? span : Span{span.to - std::chrono::seconds{10}, span.to};
}

Finding out_of_gpu_memory(const Job& job, const std::string& ending, const MemoryAtEnd& memory) {
  const bool said_so = job.out_of_memory == "gpu";
  return {.sure = said_so,
          .cause = "gpu-memory",
          .summary = fmt::format("The job {}ran out of GPU memory, {}and {}.{}", said_so ? "" : "probably ",
                                 said_so ? "as its last messages say, " : "", ending,
                                 memory.sentence("its fullest GPU held")),
          .advice =
              "Lower the batch size and accumulate gradients, checkpoint activations, or use a smaller "
              "data type. If PyTorch says that much is reserved but unallocated, set "
              "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."};
}

Finding out_of_host_memory(const Job& job, const std::string& ending, const MemoryAtEnd& memory) {
  const bool has_sign = job.out_of_memory == "host";
  const bool is_likely = has_sign || memory.share() >= 0.9;
  const std::string held = memory.sentence("it held");
  const std::string advice =
      "sk for more host memory, or use fewer loader workers and keep less of the data in memory.";
  if (is_likely) {
    // The kernel's count of its kills is that of the whole host.
    const bool sure = has_sign && signal_of(job) == kill_signal;
    return {.sure = sure,
            .cause = "host-memory",
            .summary = fmt::format("The job {}ran out of host memory, and {}.{}", sure ? "" : "probably ",
                                   ending, held),
            .advice = 'A' + advice};
  }
  return {
      .sure = false,
      .cause = "killed",
      .summary = fmt::format("The job {}. Most often that means that it ran out of host memory, or of the "
                             "time that its scheduler allows.{}",
                             ending, held),
      .advice = "Look for the reason in the scheduler's log. If it was memory, a" + advice};
}

Finding failure_of(const Job& job, const MemoryAtEnd& gpu_memory, const MemoryAtEnd& host_memory) {
  const int signal = signal_of(job);
  const auto* const crash =
      std::ranges::find(crash_signals, signal, &std::pair<int, std::string_view>::first);
  std::string ending = fmt::format("ended with exit code {}", job.exit_code.value_or(0));
  if (signal == kill_signal) ending = "was killed by SIGKILL";
  if (crash != crash_signals.end()) ending = fmt::format("crashed with {}", crash->second);

  if (job.out_of_memory == "gpu") return out_of_gpu_memory(job, ending, gpu_memory);
  if (job.out_of_memory == "host" || signal == kill_signal)
    return out_of_host_memory(job, ending, host_memory);
  const bool is_unread = job.out_of_memory.empty();
  if (is_unread && gpu_memory.share() >= 0.9) return out_of_gpu_memory(job, ending, gpu_memory);
  const bool could_be_memory = is_unread && gpu_memory.used_bytes.value_or(0) > 0;
  return {
      .cause = crash != crash_signals.end() ? "crash" : "exit-code",
      .summary = fmt::format("The job {}.{}", ending, gpu_memory.sentence("its fullest GPU held")),
      .advice = fmt::format("Read its last error message.{}",
                            could_be_memory ? " If that says \"out of memory\", lower the batch size." : "")};
}

}  // namespace

std::vector<Verdict> job_failure(const RunInput& run, std::span<const GpuSeries* const> gpus) {
  // When one node's part runs out of memory, the others fail for lack of it.
  const std::pair<const RunSeries::Key, Job>* first = nullptr;
  for (const auto& part : run.series.jobs()) {
    if (has_failed(part.second) && (first == nullptr || ran_out_of_memory(part.second))) first = &part;
  }
  if (first == nullptr) return {};
  const auto& [key, job] = *first;
  MemoryAtEnd gpu_memory;
  for (const GpuSeries* gpu : gpus) {
    const auto& samples = gpu->downsampled;
    const MemoryAtEnd own{samples.over(signal::MemoryUsed, last_seconds(samples.span())).max(),
                          gpu->memory_total_bytes};
    // The memory of a GPU that was only assumed to be the job's says nothing of the job.
    const bool is_jobs = gpu->with_job > Seconds::zero() || !run.series.may_be_of_others(*gpu);
    if (gpu->node == key.first && is_jobs && own.share() > gpu_memory.share()) gpu_memory = own;
  }
  MemoryAtEnd host_memory;
  for (const HostUseSeries* use : run.series.uses()) {
    if (use->node != key.first) continue;
    host_memory = {use->downsampled.over(signal::HostMemory, last_seconds(use->downsampled.span())).max(),
                   use->memory_limit};
  }
  Finding finding = failure_of(job, gpu_memory, host_memory);
  finding.severity = Severity::Critical;
  finding.evidence = {{"exit_code", static_cast<double>(job.exit_code.value_or(0))},
                      {"gpu_used_bytes", gpu_memory.used_bytes},
                      {"gpu_total_bytes", gpu_memory.total_bytes},
                      {"host_used_bytes", host_memory.used_bytes},
                      {"host_limit_bytes", host_memory.total_bytes}};
  finding.span = {run.series.span().to, run.series.span().to};
  return {std::move(finding)};
}

}  // namespace gpusol::rules
