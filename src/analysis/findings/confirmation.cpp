#include "analysis/findings/confirmation.hpp"

#include <fmt/format.h>

#include "base/shell_quoting.hpp"

namespace gpusol {
namespace {

/// What a command can be aimed at. What is not known is empty.
struct CheckTarget {
  std::string command;
  std::optional<RunningProcess> process;
  std::string metrics_url;
  bool is_amd = false;
  long delay_s = 0, duration_s = 0;  ///< The part of the job's run that shows the finding.
};

/// Gives nothing where the target lacks what it needs.
using CheckCommand = std::string (*)(const CheckTarget&);

std::string trace_with(const CheckTarget& target, std::string_view options) {
  if (target.command.empty()) return {};
  if (target.is_amd) {
    return fmt::format("rocprofv3 --sys-trace --stats --collection-period {}:{}:1 -- {}", target.delay_s,
                       target.duration_s, target.command);
  }
  // Without --kill=none, nsys ends the job when the duration is over.
  return fmt::format("nsys profile {} --delay={} --duration={} --kill=none {}", options, target.delay_s,
                     target.duration_s, target.command);
}

std::string by_timeline(const CheckTarget& target) { return trace_with(target, "--trace=cuda,nvtx,osrt"); }
std::string by_kernel_table(const CheckTarget& target) {
  return trace_with(target, "--trace=cuda --stats=true");
}

std::string by_counters(const CheckTarget& target) {
  return target.is_amd ? "" : trace_with(target, "--trace=cuda --gpu-metrics-devices=cuda-visible");
}

std::string attach_to_python(const CheckTarget& target, std::string_view command) {
  return target.process && target.process->is_python
             ? fmt::format("{} --pid {}", command, target.process->pid)
             : "";
}

std::string by_flame_graph(const CheckTarget& target) {
  return attach_to_python(target, "py-spy record --nonblocking --idle --subprocesses --duration 30");
}

std::string by_stacks(const CheckTarget& target) { return attach_to_python(target, "py-spy dump --native"); }

std::string run_again(const CheckTarget& target, std::string_view before) {
  return target.command.empty() ? "" : fmt::format("{} {}", before, target.command);
}

std::string by_nccl_log(const CheckTarget& target) { return run_again(target, "env NCCL_DEBUG=INFO"); }
std::string by_error_output(const CheckTarget& target) {
  return run_again(target, "gpusol run --progress --");
}

std::string by_memory_chart(const CheckTarget& target) {
  return run_again(target, "gpusol run --html gpusol-memory.html --");
}

std::string by_gpu_memory_log(const CheckTarget& target) {
  if (!target.process || target.is_amd) return {};
  return "timeout 10m nvidia-smi --query-compute-apps=timestamp,pid,used_memory --format=csv --loop=30";
}

std::string by_host_memory_log(const CheckTarget& target) {
  return target.process ? fmt::format("top -b -d 30 -n 20 -p {}", target.process->pid) : "";
}

std::string by_process_list(const CheckTarget& target) {
  return target.is_amd ? "amd-smi process"
                       : "nvidia-smi --query-compute-apps=pid,name,used_memory --format=csv";
}

std::string by_clock_reasons(const CheckTarget& target) {
  return target.is_amd ? "amd-smi metric --clock --temperature --power"
                       : "nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER";
}

std::string by_kernel_log(const CheckTarget& /*target*/) {
  return "journalctl --dmesg --no-pager --grep 'Killed process'";
}

std::string by_server_metrics(const CheckTarget& target) {
  if (target.metrics_url.empty()) return {};
  return fmt::format("curl -s {} | grep -E '^[^#].*(running|waiting|queue|usage|preempt)'",
                     shell_quoted(target.metrics_url));
}

struct FindingCheck {
  std::string_view id;
  CheckCommand command;
  std::string_view look_for;  ///< It makes sense without the command too.
  std::string_view cause;     ///< Empty for any.
};

// A finding gets the first of its rows that gives a command, or else the words of the last.
constexpr auto finding_checks = std::to_array<FindingCheck>({
    {"job-failed", by_error_output, "Look for \"out of memory\" in the job's last messages.", "gpu-memory"},
    {"job-failed", by_kernel_log, "Look for the job's name in the kernel's log.", "host-memory"},
    {"job-failed", by_kernel_log, "If the kernel's log names the job, it ran out of memory.", "killed"},
    {"straggler", by_flame_graph, "In the flame graph, look for work that only this rank does."},
    {"straggler", by_timeline,
     "On a profiler's timeline, look for long NCCL kernels on the other GPUs, and at what this rank does "
     "meanwhile."},
    {"hung", by_stacks, "Look for a collective, or a wait for the GPU, at the top of the stack."},
    {"hung", by_nccl_log, "In NCCL's log, look for a rank that stops before the others."},
    {"input-bound", by_flame_graph,
     "In the flame graph, look for wide frames outside the model, such as those that fetch the next batch."},
    {"input-bound", by_timeline,
     "On a profiler's timeline, look for gaps between kernels, and at what the CPU does in them."},
    {"memory-bound", by_counters, "In a profiler's GPU metrics, look for high DRAM bandwidth."},
    {"compute-bound", by_counters,
     "In a profiler's GPU metrics, look for high activity of an arithmetic pipe."},
    {"communication-bound", by_timeline,
     "On a profiler's timeline, look for NCCL kernels with no other kernel beside them."},
    {"underfilled", by_timeline,
     "On a profiler's timeline, look for kernels whose grid has fewer blocks than the GPU has SMs."},
    {"latency-bound", by_kernel_table,
     "In a profiler's table of kernels, look for much time in short kernels that are no matrix products."},
    {"busy-but-underused", by_counters,
     "In a profiler's GPU metrics, look at SM activity: under half means that the kernels are too small."},
    {"no-tensor-cores", by_kernel_table,
     "In a profiler's table of kernels, look for names with sgemm or simt near the top."},
    {"recurring-pauses", by_flame_graph,
     "In the flame graph, look for saving, evaluation or the start of workers."},
    {"recurring-pauses", by_timeline, "On a profiler's timeline, look at what the CPU does during a pause."},
    {"idle-allocated", by_process_list, "On that node, look for the process that holds the memory."},
    {"throttled", by_clock_reasons, "While the job runs, look for an active reason for a lowered clock."},
    {"memory-leak", by_gpu_memory_log, "Look for a process whose GPU memory keeps growing.", "gpu"},
    {"memory-leak", by_host_memory_log, "Look for growth in the RES column.", "host"},
    {"memory-leak", by_memory_chart,
     "On a chart of the memory in use, look for low points that keep rising."},
    {"memory-near-full", by_gpu_memory_log, "Look for a process whose GPU memory keeps changing."},
    {"memory-near-full", by_memory_chart, "On a chart of the GPU's memory, look for peaks near its size."},
    {"kv-cache-bound", by_server_metrics,
     "In the server's metrics, look for waiting requests beside a nearly full cache."},
    {"batch-limited", by_server_metrics,
     "In the server's metrics, look for waiting requests while the cache has room."},
    {"underloaded-server", by_server_metrics,
     "In the server's metrics, look for few running requests, and none that wait."},
});

std::string command_for_shell(const Job& job) {
  // Starting a notebook's kernel again would not run its cells.
  if (job.command.contains("ipykernel")) return {};
  if (!job.shell_command.empty()) return job.shell_command;
  // A recording of an earlier release has only the words, without their quotes.
  return std::ranges::all_of(job.command, [](char c) { return c == ' ' || is_plain_in_shell(c); })
             ? job.command
             : "";
}

void choose_window(const Finding& finding, const RunSeries& series, bool was_running, CheckTarget& target) {
  const double from_s = finding.span.empty() ? 0 : Seconds{finding.span.from - series.span().from}.count();
  const double length_s = finding.span.length().count();
  if (finding.id == "recurring-pauses") {
    target.delay_s = std::lround(std::max(0.0, from_s - 2));
    target.duration_s = std::lround(std::min(length_s + 4, 30.0));
    return;
  }
  // A job starts more slowly under a profiler. The start-up of one that was already running is not known.
  const double margin_s = std::min(std::max(2.0, from_s / 5), length_s / 4);
  target.delay_s = was_running && from_s < 1 ? 60 : std::lround(std::ceil(from_s + margin_s));
  target.duration_s = std::lround(std::clamp(length_s / 3, 1.0, 10.0));
}

CheckTarget target_of(const Finding& finding, const RunSeries& series) {
  CheckTarget target;
  const GpuSeries* gpu = finding.gpus.empty() ? nullptr : series.find(finding.gpus.front());
  const Job* job = series.jobs().empty() ? nullptr : &series.jobs().begin()->second;
  if (gpu != nullptr) {
    target.process = gpu->process;
    target.is_amd = gpu->is_amd;
    job = series.job_on(gpu->node);
  }
  if (job != nullptr) target.command = command_for_shell(*job);
  choose_window(finding, series, job != nullptr && !job->exit_code, target);
  if (finding.server.empty()) return target;
  for (const ServerSeries* known : series.servers(false)) {
    if (known->server.id == finding.server && known->server.url.starts_with("http"))
      target.metrics_url = known->server.url;
  }
  return target;
}

}  // namespace

void add_confirmation(Finding& finding, const RunSeries& series) {
  // The job's own words or the kernel's have proved it already.
  if (finding.id == "job-failed" && finding.sure) return;
  const CheckTarget target = target_of(finding, series);
  for (const FindingCheck& check : finding_checks) {
    if (check.id != finding.id || (!check.cause.empty() && check.cause != finding.cause)) continue;
    finding.confirm = check.command(target);
    finding.look_for = check.look_for;
    if (finding.confirm.contains("***")) finding.look_for += " Put the masked secret back in place of ***.";
    if (!finding.confirm.empty()) return;
  }
}

}  // namespace gpusol
