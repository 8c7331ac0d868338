#include <fmt/ranges.h>

#include <ranges>

#include "analysis/doctor/doctor_report.hpp"
#include "commands/commands.hpp"
#include "sources/live/nvidia/counter_holders.hpp"
#include "sources/live/nvidia/cupti/library_probe.hpp"
#include "sources/live/nvidia/kernel_module.hpp"
#include "sources/live/nvidia/rights.hpp"
#include "views/json/doctor.hpp"
#include "views/text/doctor.hpp"

namespace gpusol {
namespace {

Check driver_check(const Frame& frame, const std::string& procfs) {
  std::vector<std::string> answers;
  for (const SourceStatus& source : frame.sources) {
    const bool is_amds = source.name == "amdgpu";
    if ((source.name != "nvml" && !is_amds) || source.replaced) continue;
    if (!source.ok) return {"driver", CheckStatus::Problem, source.detail};
    const std::string version = is_amds ? "" : nvidia::kernel_module(procfs).version;
    answers.push_back(fmt::format("{} answers{}{}, and shows {}", is_amds ? "amdgpu" : "NVML",
                                  version.empty() ? "" : " for kernel module ", version,
                                  counted(std::ranges::count(frame.gpus, is_amds, &Gpu::is_amd), "GPU")));
  }
  return {"driver", CheckStatus::Ok, fmt::to_string(fmt::join(answers, ". "))};
}

Check rights_check(const nvidia::Rights& rights, CheckStatus when_lacking) {
  if (rights.wsl2) return {"rights", CheckStatus::Ok, "Linux's rights do not matter under WSL2"};
  if (rights.admin_only == false)
    return {"rights", CheckStatus::Ok, "The driver lets every user read the counters"};
  if (rights.suffice())
    return {"rights", CheckStatus::Ok,
            fmt::format("This process has CAP_{}", rights.sys_admin ? "SYS_ADMIN" : "PERFMON")};
  return {"rights", when_lacking,
          fmt::format("The driver {} PM sampling for administrators. {}",
                      rights.admin_only ? "keeps" : "by default keeps", nvidia::how_to_get_rights(rights))};
}

Check container_check(const nvidia::Rights& rights) {
  if (!rights.container) return {"container", CheckStatus::Ok, "No sign of one"};
  return {"container", CheckStatus::Note,
          "This is a container. Processes and profilers outside it do not show, unless it shares the host's "
          "PIDs (--pid=host, or hostPID in Kubernetes)"};
}

Check wsl2_check(const nvidia::Rights& rights) {
  if (!rights.wsl2) return {"wsl2", CheckStatus::Ok, "This is not WSL2"};
  return {"wsl2", CheckStatus::Note,
          "The driver gives no memory for each process here, and may refuse the counters. " +
              nvidia::how_to_get_rights(rights)};
}

Check holder_check(const std::string& procfs, bool in_use, CheckStatus when_lacking) {
  const auto holders = nvidia::find_holders(procfs);
  if (in_use)
    return {"holder", when_lacking,
            "Another program seems to hold the counters. " + nvidia::name_likely_holder(holders)};
  if (holders.empty()) return {"holder", CheckStatus::Ok, "No profiler or other monitor shows"};
  const auto names = holders | std::views::transform([](const auto& holder) {
                       return fmt::format("{} (PID {})", holder.program, holder.pid);
                     });
  return {"holder", CheckStatus::Note,
          fmt::format("These can take the counters: {}", fmt::join(names, ", "))};
}

CommandResult<std::vector<std::pair<SolSource, Frame>>> try_routes(const Request& request, const Log& log) {
  std::vector<std::pair<SolSource, Frame>> frames;
  for (const SolSource route : request.live.nvidia.routes()) {
    auto frame = look_once(request, route, log);
    if (!frame) return std::unexpected{frame.error()};
    frames.emplace_back(route, std::move(*frame));
  }
  return frames;
}

RouteTrial trial_of(SolSource route, const Gpu& gpu) {
  const bool works = gpu.sol_source == route || std::ranges::contains(gpu.slices, route, &Slice::sol_source);
  std::string detail = works ? "" : gpu.counter_problem;
  if (!works && detail.empty())
    detail = "It gave no reading in time. Try again with a longer --driver-timeout";
  return {{.name = std::string{name_of(route)}, .ok = works, .detail = std::move(detail)}, gpu};
}

CommandResult<DoctorReport> check_up(const Request& request, const Log& log) {
  const auto plain = look_once(request, SolSource::None, log);
  if (!plain) return std::unexpected{plain.error()};
  const std::string& procfs = request.live.roots.procfs;
  const auto rights = nvidia::read_rights(procfs);
  DoctorReport report{.host_gaps = examine(plain->host)};

  const bool lacks_nvidia = std::ranges::all_of(plain->gpus, &Gpu::is_amd);
  const auto frames = lacks_nvidia ? std::vector<std::pair<SolSource, Frame>>{} : try_routes(request, log);
  if (!frames) return std::unexpected{frames.error()};
  bool lacks_sol = false;
  bool in_use = false;
  for (const auto& gpu : plain->gpus) {
    std::vector<RouteTrial> trials;
    for (const auto& [route, frame] : *frames) {
      const auto same = std::ranges::find(frame.gpus, gpu.id, &Gpu::id);
      if (same == frame.gpus.end() || gpu.is_amd()) continue;
      trials.push_back(trial_of(route, *same));
      in_use = in_use || same->readings.tensor_pct == Missing::InUse;
    }
    report.gpus.push_back(examine(gpu, trials, rights.wsl2));
    lacks_sol = lacks_sol || (!gpu.is_amd() && std::ranges::none_of(trials, [](const RouteTrial& trial) {
                  return trial.status.ok;
                }));
  }

  if (lacks_nvidia && !plain->gpus.empty()) {
    report.checks = {driver_check(*plain, procfs), container_check(rights)};
    return report;
  }

  // What only PM sampling needs is no problem where another route works.
  const CheckStatus when_lacking = lacks_sol ? CheckStatus::Problem : CheckStatus::Note;
  const auto probe = nvidia::probe_libraries(request.live.nvidia.cupti, "");
  const auto library_check = [&](const char* id, const Result<std::string>& found) {
    return Check{id, found ? CheckStatus::Ok : when_lacking, found ? *found : found.error()};
  };
  report.checks = {driver_check(*plain, procfs),
                   library_check("cuda", probe.cuda),
                   library_check("cupti", probe.cupti),
                   rights_check(rights, when_lacking),
                   container_check(rights),
                   wsl2_check(rights),
                   holder_check(procfs, in_use, when_lacking)};
  return report;
}

CommandResult<ChipPlan> plan_chip(const Request& request) {
  auto probe = nvidia::probe_libraries(request.live.nvidia.cupti, request.chip);
  if (!probe.cupti) return fail(ExitCode::Failed, "{}", probe.cupti.error());
  if (!probe.chip_problem.empty()) return fail(ExitCode::BadInput, "--chip: {}", probe.chip_problem);
  return ChipPlan{request.chip,
                  *probe.cupti,
                  std::move(probe.roles),
                  std::move(probe.metrics),
                  std::move(probe.roles_left_out),
                  probe.passes};
}

}  // namespace

CommandResult<> run_doctor(const Request& request, const Log& log) {
  JsonWriter json;
  const bool as_json = request.format == Format::Json;
  const auto text = request.chip.empty()
                        ? check_up(request, log).transform([&](const DoctorReport& report) {
                            return as_json ? std::string{doctor_json(json, report)} : doctor_text(report);
                          })
                        : plan_chip(request).transform([&](const ChipPlan& plan) {
                            return as_json ? std::string{chip_plan_json(json, plan)} : chip_plan_text(plan);
                          });
  return text.and_then(print_result);
}

}  // namespace gpusol
