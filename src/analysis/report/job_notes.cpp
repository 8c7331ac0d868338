#include "analysis/report/job_notes.hpp"

#include <fmt/ranges.h>

#include "analysis/report/report.hpp"
#include "base/strings.hpp"

namespace gpusol {
namespace {

std::string_view why_no_gpu(const Job& job) {
  if (job.gpus_chosen) return "--devices names no GPU of this machine. `gpusol status` lists them.";
  if (job.visible_gpus && job.visible_gpus->empty())
    return "CUDA_VISIBLE_DEVICES hides every GPU from the job, so this says nothing about GPUs.";
  return "No process of the job was seen on a GPU, and other programs use every GPU that it can see. "
         "--devices reports on those all the same.";
}

std::string_view how_assumed(const Job& job) {
  if (job.gpus_chosen) return "that --devices names.";
  return job.visible_gpus ? "that CUDA_VISIBLE_DEVICES shows to the job."
                          : "that no other program is known to use. --devices chooses them.";
}

// Removes a leading "GPU 0, 3: ", and returns those numbers.
std::vector<int> take_gpu_numbers(std::string_view& text) {
  std::string_view rest = text;
  std::vector<int> numbers;
  for (bool goes_on = take_prefix(rest, "GPU "); goes_on; goes_on = take_prefix(rest, ", "))
    numbers.push_back(to_integer(take_while(rest, is_digit)).value_or(-1));
  if (!take_prefix(rest, ": ")) return {};
  text = rest;
  return numbers;
}

// Removes the text up to the next sentence that begins with numbers of GPUs.
std::string_view take_one_problem(std::string_view& text) {
  for (auto at = text.find(". GPU "); at != std::string_view::npos; at = text.find(". GPU ", at + 1)) {
    if (auto next = text.substr(at + 2); !take_gpu_numbers(next).empty())
      return std::exchange(text, text.substr(at + 2)).substr(0, at);
  }
  return std::exchange(text, {});
}

}  // namespace

void add_notes_on_job_gpus(const RunSeries& series, std::vector<Note>& notes) {
  const Job& job = series.jobs().begin()->second;
  const auto gpus = series.subjects();
  if (gpus.empty()) {
    if (series.has_gpus() || job.gpus_chosen) notes.emplace_back("no-job-gpu", std::string{why_no_gpu(job)});
    return;
  }
  std::vector<std::string> shared;
  std::vector<std::string> unused;
  const bool assumed = series.job_gpus_are_assumed();
  for (const GpuSeries* gpu : gpus) {
    if (gpu->with_job <= Seconds::zero() && (!assumed || gpu->with_others > Seconds::zero())) {
      unused.push_back(gpu->id);
    } else if (gpu->with_others > Seconds::zero()) {
      shared.push_back(gpu->id);
    }
  }
  if (assumed && unused.size() < gpus.size()) {
    notes.emplace_back("job-gpus-assumed",
                       fmt::format("No process of the job was seen on a GPU, as in a container with PIDs of "
                                   "its own. So this is about the GPUs {}",
                                   how_assumed(job)));
  }
  if (!unused.empty()) {
    notes.emplace_back("gpu-not-used",
                       fmt::format("No process of the job was seen on {}, which --devices names. Any work "
                                   "there is another program's.",
                                   name_gpus(series, unused)));
  }
  if (!shared.empty()) {
    notes.emplace_back("gpu-shared",
                       fmt::format("Another job shared {}. Its figures are those of both jobs together.",
                                   name_gpus(series, shared)));
  }
}

std::string about_job_gpus(std::string_view source, std::string_view problem,
                           std::span<const GpuSummary* const> gpus) {
  const bool is_route =
      std::ranges::contains(std::array{SolSource::Gpm, SolSource::Dcgm, SolSource::PmSampling}, source,
                            [](SolSource route) { return name_of(route); });
  if (is_route && gpus.empty()) return {};
  std::vector<std::string> kept;
  while (!problem.empty()) {
    auto numbers = take_gpu_numbers(problem);
    const bool is_of_all = numbers.empty();
    const auto text = take_one_problem(problem);
    std::erase_if(numbers,
                  [&](int number) { return !std::ranges::contains(gpus, number, &GpuSummary::index); });
    if (is_of_all) kept.emplace_back(text);
    if (!numbers.empty()) kept.push_back(fmt::format("GPU {}: {}", fmt::join(numbers, ", "), text));
  }
  return fmt::to_string(fmt::join(kept, ". "));
}

}  // namespace gpusol
