#include "analysis/report/pace.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "analysis/series/lead_pace.hpp"
#include "base/strings.hpp"
#include "model/figures.hpp"

namespace gpusol {
namespace {

// The most that any node said of the whole job.
Reading said_of_job(const RunSeries& series, Reading ProgressReadings::* field) {
  Reading most;
  for (const ProgressSeries& pace : series.paces() | std::views::values) {
    if ((pace.latest.*field).value_or(0) > most.value_or(0)) most = pace.latest.*field;
  }
  return most;
}

// As torchrun, DeepSpeed and Accelerate are told it. Of an elastic range such as 2:4, the least.
double nodes_in_command(std::string_view command) {
  for (auto word = take_word(command); !word.empty(); word = take_word(command)) {
    const auto name = take_until(word, '=');
    if (name != "--nnodes" && name != "--num_nodes" && name != "--num-nodes" && name != "--num_machines")
      continue;
    if (word.empty()) word = take_word(command);
    return to_integer(take_while(word, is_digit)).value_or(0);
  }
  return 0;
}

// Says so if the job has more nodes than the frames.
std::string unrecorded_nodes(const RunSeries& series) {
  double nodes = said_of_job(series, &ProgressReadings::nodes).value_or(0);
  std::set<std::string_view> recorded;
  for (const auto& [key, job] : series.jobs()) {
    recorded.insert(key.first);
    nodes = std::max(nodes, nodes_in_command(job.command));
  }
  if (recorded.empty() || nodes <= static_cast<double>(recorded.size())) return {};
  return fmt::format("the job has {} nodes, and this report covers {}", rounded(nodes), recorded.size());
}

// Each node's Python module counts its own processes' work. A log's figure is the whole job's.
Reading rate_of_work(const RunSeries& series, const ProgressSeries& lead, signal::Pace signal) {
  Reading sum = lead.stats.mean(signal);
  if (lead.scope != ProgressScope::Node) return sum;
  for (const ProgressSeries& pace : series.paces() | std::views::values) {
    if (&pace != &lead && pace.scope == lead.scope && !pace.stats.span.within(lead.stats.span).empty())
      sum = sum + pace.stats.mean(signal).value_or(0);
  }
  return sum;
}

void add_rates(const RunSeries& series, const ProgressSeries& lead, const StatedJobSize& stated,
               JobFigures& job) {
  const auto by_step = [&](Reading amount, Reading ProgressReadings::* field) {
    return job.step_time_s ? amount.or_else(said_of_job(series, field)).times(1 / *job.step_time_s)
                           : Reading{};
  };
  job.tokens_per_s = by_step(stated.tokens_per_step, &ProgressReadings::tokens_per_step);
  job.samples_per_s = by_step(stated.samples_per_step, &ProgressReadings::samples_per_step);
  const Reading own_tokens = rate_of_work(series, lead, signal::TokenRate);
  const Reading own_samples = rate_of_work(series, lead, signal::SampleRate);
  if (!job.tokens_per_s && !job.samples_per_s) {
    job.scope = lead.scope;
    job.tokens_per_s = own_tokens;
    job.samples_per_s = own_samples;
  } else if (lead.scope == ProgressScope::Job) {
    job.tokens_per_s = job.tokens_per_s.or_else(own_tokens);
    job.samples_per_s = job.samples_per_s.or_else(own_samples);
  }
  const bool per_gpu = job.scope == ProgressScope::Gpu;
  if (job.tokens_per_s) {
    job.throughput = {job.tokens_per_s, "tokens/s", per_gpu};
  } else if (job.samples_per_s) {
    job.throughput = {job.samples_per_s, "samples/s", per_gpu};
  } else if (job.step_time_s) {
    job.throughput = {1 / *job.step_time_s, "steps/s"};
  }
}

}  // namespace

void add_pace(const RunSeries& series, const StatedJobSize& stated, JobFigures& job) {
  const auto [lead, rival] = series.pace_choice();
  if (lead == nullptr) return;
  if (rival != nullptr) {
    job.pace_problem = fmt::format(
        "The job drew one progress bar with steps of {} and one with steps of {}, and nothing says which is "
        "its "
        "training. Give that one a title, as in tqdm(loader, desc=\"train\"), or call gpusol.step().",
        with_unit(lead->step_time_s(), Unit::Duration), with_unit(rival->step_time_s(), Unit::Duration));
    return;
  }
  job.step_time_s = lead->step_time_s();
  job.steps = job.step_time_s ? lead->steps : Reading{};
  job.latency_s = lead->stats.mean(signal::Latency);
  job.last_step = lead->last_step;
  job.pause_s = lead->paused.count();
  add_rates(series, *lead, stated, job);
  if (!job.step_time_s && job.last_step && lead->bar.empty()) {
    job.pace_problem =
        "The job's lines give no times, and did not arrive one by one, so there is no step time. A program "
        "buffers what it prints to a file or a pipe. Set PYTHONUNBUFFERED=1, print with flush=True, put the "
        "date "
        "or the step's time in each line, or call gpusol.step().";
  }
}

std::string why_work_is_of_other_gpus(const RunSeries& series, const StatedJobSize& stated,
                                      bool needs_proof) {
  const std::size_t gpus = series.subjects().size();
  if (std::string nodes = unrecorded_nodes(series); !nodes.empty() && !stated.gpus) return nodes;
  const Reading ranks = stated.gpus.or_else(said_of_job(series, &ProgressReadings::ranks));
  if (ranks.value_or(0) > static_cast<double>(gpus)) {
    return fmt::format("the job has at least {:.0f} {}, and this report covers {}", *ranks,
                       stated.gpus ? "GPUs" : "processes", counted(gpus, "GPU"));
  }
  if (needs_proof && !ranks && series.jobs().empty())
    return "the job's log counts the work of all its nodes, and does not say how many GPUs those have";
  return {};
}

void add_energy_of_work(const StatedJobSize& stated, Report& report) {
  if (!report.job || (!report.job->tokens_per_s && !report.job->samples_per_s)) return;
  JobFigures& job = *report.job;
  const RunSeries& series = report.summary.series();
  if (const std::string nodes = unrecorded_nodes(series);
      job.scope == ProgressScope::Node && !nodes.empty()) {
    job.counts_some_nodes = true;
    report.notices.notes.emplace_back("job-partly-recorded",
                                      fmt::format("The throughput is not the whole job's, since {}.", nodes));
  }
  // The power of the steady state goes with the rate, which leaves out start-up too.
  const GpuStats& steady = report.steady;
  const double working_gpus = std::round(steady.covered / std::max(steady.span.length(), Seconds{1e-3}));
  const double all_gpus = std::max(1.0, static_cast<double>(job.gpus.size()));
  Reading power_w = steady.mean(signal::Power);
  if (job.scope != ProgressScope::Gpu)
    power_w = series.jobs().empty() ? power_w.times(std::clamp(working_gpus, 1.0, all_gpus))
                                    : steady_power_w(series);
  if (!power_w) return;
  const std::string problem =
      job.scope == ProgressScope::Job ? why_work_is_of_other_gpus(series, stated, stated.has_log) : "";
  if (!problem.empty()) {
    report.notices.notes.emplace_back(
        "job-partly-recorded",
        fmt::format("There is no energy for each {}, since {}. Report on the recordings of all its nodes "
                    "together. If these are all its GPUs, say so with `gpusol report --job-gpus {}`.",
                    job.tokens_per_s ? "token" : "sample", problem, job.gpus.size()));
    return;
  }
  (job.tokens_per_s ? job.joules_per_token : job.joules_per_sample) = power_w.times(1 / *job.throughput.mean);
}

}  // namespace gpusol
