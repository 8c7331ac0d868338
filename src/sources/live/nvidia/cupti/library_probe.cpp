#include "sources/live/nvidia/cupti/library_probe.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"
#include "sources/live/nvidia/cuda/driver.hpp"
#include "sources/live/nvidia/cupti/choice.hpp"
#include "sources/live/nvidia/cupti/planner.hpp"

namespace gpusol::nvidia {
namespace {

struct Finding {
  bool ok = false;
  FixedText<2048> text;

  void assign(const Result<std::string>& result) {
    ok = result.has_value();
    text.assign(result ? *result : result.error());
  }
  [[nodiscard]] Result<std::string> result() const {
    return ok ? Result<std::string>{text.view()} : failure("{}", text.view());
  }
};

// Sent after each step, so that a crash costs only the steps from there on.
struct Progress {
  Finding cuda, cupti;
  FixedText<2048> chip_problem;
  std::array<FixedText<160>, roles.size()> metrics;  ///< By role. Empty for one that was left out.
  std::size_t passes = 0;
  bool finished = false;
};

Result<Plan> plan_for(const Cupti& cupti, std::string_view chip) {
  const auto listed = cupti.supported_chips({});
  if (!listed)
    return failure("{} gave error {}. Name another CUPTI with --cupti", listed.error().call,
                   static_cast<int>(listed.error().code));
  const std::span chips{listed->ppChipNames, listed->numChips};
  const auto known =
      std::ranges::find_if(chips, [&](std::string_view name) { return equals_ignoring_case(name, chip); });
  if (known == chips.end())
    return failure("this CUPTI knows no chip '{}'. PM sampling needs Turing or newer. Choose from {}", chip,
                   fmt::join(chips, ", "));
  auto plan = plan_one_pass(cupti, {.name = *known});
  if (!plan || plan->roles.empty())
    return failure("{} has no counters for PM sampling, which needs Turing or newer", *known);
  return std::move(*plan);
}

void probe(std::span<const std::string> arguments, Channel parent) {
  Progress progress;
  const auto cuda = load_cuda_driver();
  const int version = cuda ? cuda->version() : 0;
  progress.cuda.assign(cuda.transform([&](const CudaDriver& driver) {
    return fmt::format("{}, for CUDA {}", driver.library.path(), cuda_version_text(version));
  }));
  parent.send(progress);

  // The host half does not depend on the driver.
  const auto chosen = choose_cupti(arguments[0], arguments[1].empty() ? version : 0);
  progress.cupti.assign(chosen.transform([](const ChosenCupti& copy) {
    return fmt::format("{}, from CUDA {}", copy.cupti.library.path(), cuda_version_text(copy.cuda_version));
  }));
  if (chosen && !arguments[1].empty()) {
    const auto plan = plan_for(chosen->cupti, arguments[1]);
    progress.chip_problem.assign(plan.error_or(""));
    if (plan) {
      for (const auto [role, metric] : std::views::zip(plan->roles, plan->metrics))
        progress.metrics.at(role - roles.data()).assign(metric);
      progress.passes = plan->passes;
    }
  }
  progress.finished = true;
  parent.send(progress);
}

}  // namespace

const WorkerEntry library_probe_worker{"--survey-worker", 2, probe};

LibraryProbe probe_libraries(const std::string& given, const std::string& chip) {
  const auto worker = WorkerProcess::start(library_probe_worker, {given, chip});
  if (!worker) return {.cuda = error_of(worker), .cupti = error_of(worker)};
  Progress progress;
  progress.cuda.assign(
      failure("CUDA's driver library crashed or hung when it was loaded. Reinstall the NVIDIA driver"));
  const Deadline deadline = steady_now() + std::chrono::seconds{60};
  while (!progress.finished && (*worker)->channel().receive(progress, deadline) == sizeof progress) {
  }
  if (!progress.finished)
    progress.cupti.assign(
        failure("CUPTI crashed or hung ({}). Name another copy with --cupti", (*worker)->stop()));

  LibraryProbe result{.cuda = progress.cuda.result(),
                      .cupti = progress.cupti.result(),
                      .chip_problem = std::string{progress.chip_problem.view()},
                      .passes = progress.passes};
  for (const auto [role, metric] : std::views::zip(roles, progress.metrics)) {
    (metric.view().empty() ? result.roles_left_out : result.roles).emplace_back(role.name);
    if (!metric.view().empty()) result.metrics.emplace_back(metric.view());
  }
  return result;
}

}  // namespace gpusol::nvidia
