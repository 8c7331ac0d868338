#include <fmt/ranges.h>

#include "analysis/doctor/doctor_report.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/shared_options.hpp"
#include "model/driver_sources.hpp"
#include "sources/live/jetson/board.hpp"
#include "sources/live/nvidia/counter_holders.hpp"
#include "sources/live/nvidia/cupti/library_probe.hpp"
#include "sources/live/nvidia/kernel_module.hpp"
#include "sources/live/nvidia/rights.hpp"
#include "views/json/doctor.hpp"
#include "views/text/doctor.hpp"

namespace gpusol {
namespace {

constexpr auto doctor_options = std::to_array<Option>({
    {"json", "", "Print the result as JSON"},
    {"chip", "NAME",
     "Only list the counters that PM sampling would read on a chip such as GH100. This needs no GPU"},
});

struct DoctorRequest {
  SourceOptions source;
  std::string chip;  ///< To plan the counters for, in place of checking this machine.
  bool is_json = false;
};

DoctorRequest read_doctor_request(OptionReader& options, const SharedOptions& shared) {
  if (options.has("chip") && options.text("chip").empty())
    options.reject("--chip needs a chip's name, such as GH100");
  DoctorRequest request{shared.source, options.text("chip"), options.has("json")};
  request.source.live.nvidia.keeps_gpus_awake = true;
  return request;
}

Check driver_check(const Frame& frame, const std::string& procfs) {
  std::vector<std::string> answers;
  for (const SourceStatus& source : frame.sources) {
    const bool is_amds = source.name == "amdgpu";
    const bool is_nvml = source.name == "nvml";
    if (!std::ranges::contains(driver_sources, source.name) || source.replaced) continue;
    if (!source.ok) return {"driver", CheckStatus::Problem, source.detail};
    const std::string version = is_nvml ? nvidia::kernel_module(procfs).version : "";
    answers.push_back(fmt::format("{} answers{}{}, and shows {}", is_nvml ? "NVML" : source.name,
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
  return {
      "rights", when_lacking,
      fmt::format("The driver {} PM sampling, which reads the counters through CUPTI, for administrators. {}",
                  rights.admin_only ? "keeps" : "by default keeps", nvidia::how_to_get_rights(rights))};
}

Check container_check(const nvidia::Rights& rights) {
  if (!rights.container) return {"container", CheckStatus::Ok, "There is no sign of a container"};
  return {"container", CheckStatus::Note,
          "This is a container. Processes and profilers outside it are not visible, unless it shares the "
          "host's PIDs (--pid=host, or hostPID in Kubernetes)"};
}

Check wsl2_check(const nvidia::Rights& rights) {
  if (!rights.wsl2) return {"wsl2", CheckStatus::Ok, "This is not WSL2"};
  return {"wsl2", CheckStatus::Note,
          "Processes are found by their use of /dev/dxg, which gives neither their memory nor their busy "
          "time, nor which of several GPUs they use. Programs of Windows do not show, but their work counts "
          "in the GPU's figures. The driver may refuse the counters. " +
              nvidia::how_to_get_rights(rights)};
}

Check jetson_check(const std::string& sysfs) {
  const std::string rail = jetson::find_power_rail(sysfs).label;
  const std::string power = rail.empty() ? "No sensor shows the GPU's supply"
                                         : fmt::format("Power covers everything on the supply rail {}", rail);
  return {"jetson", CheckStatus::Note,
          fmt::format("The GPU shares the machine's memory, so Memory SOL counts the CPU's traffic too. {}. "
                      "There is no busy time for each process, and without root only your own processes show",
                      power)};
}

Check holder_check(const std::string& procfs, bool in_use, CheckStatus when_lacking) {
  const auto holders = nvidia::find_holders(procfs);
  if (in_use)
    return {"holder", when_lacking,
            "Another program seems to hold the counters. " + nvidia::name_likely_holder(holders)};
  if (holders.empty())
    return {"holder", CheckStatus::Ok,
            "No profiler or other monitor that could hold the counters is visible"};
  std::vector<std::string> names;
  names.reserve(holders.size());
  for (const auto& holder : holders) names.push_back(fmt::format("{} (PID {})", holder.program, holder.pid));
  return {"holder", CheckStatus::Note,
          fmt::format("These programs can take the counters away from gpusol: {}", fmt::join(names, ", "))};
}

RouteTrial trial_of(SolSource route, const Gpu& gpu) {
  const bool works = gpu.sol_source == route || std::ranges::contains(gpu.slices, route, &Slice::sol_source);
  std::string detail = works ? "" : gpu.counter_problem;
  if (!works && detail.empty())
    detail = "It gave no reading in time. Try again with a longer --driver-timeout";
  return {{.name = std::string{name_of(route)}, .ok = works, .detail = std::move(detail)}, gpu};
}

// It has no route to the counters that could be tried.
DoctorReport check_jetson(const Frame& frame, const Roots& roots, const nvidia::Rights& rights) {
  DoctorReport report{
      .checks = {driver_check(frame, roots.procfs), container_check(rights), jetson_check(roots.sysfs)},
      .host_gaps = examine(frame.host)};
  for (const Gpu& gpu : frame.gpus)
    report.gpus.push_back(examine(gpu, {}, gpu.is_amd() ? Platform::Usual : Platform::Jetson));
  return report;
}

CommandResult<DoctorReport> check_machine(const DoctorRequest& request, const Log& log) {
  const auto plain = sample_once(request.source, SolSource::None, log);
  if (!plain) return error_of(plain);
  const std::string& procfs = request.source.live.roots.procfs;
  const auto rights = nvidia::read_rights(procfs);
  DoctorReport report{.host_gaps = examine(plain->host)};

  if (find_source(*plain, "nvgpu") != nullptr) return check_jetson(*plain, request.source.live.roots, rights);

  const bool lacks_nvidia = std::ranges::all_of(plain->gpus, &Gpu::is_amd);
  std::vector<std::pair<SolSource, Frame>> frames;
  for (const SolSource route :
       lacks_nvidia ? std::vector<SolSource>{} : request.source.live.nvidia.routes()) {
    auto frame = sample_once(request.source, route, log);
    if (!frame) return error_of(frame);
    frames.emplace_back(route, std::move(*frame));
  }
  bool lacks_sol = false;
  bool in_use = false;
  for (const auto& gpu : plain->gpus) {
    std::vector<RouteTrial> trials;
    for (const auto& [route, frame] : frames) {
      const auto same = std::ranges::find(frame.gpus, gpu.id, &Gpu::id);
      if (same == frame.gpus.end() || gpu.is_amd()) continue;
      trials.push_back(trial_of(route, *same));
      in_use = in_use || same->readings.tensor_pct == Missing::InUse;
    }
    report.gpus.push_back(examine(gpu, trials, rights.wsl2 ? Platform::Wsl2 : Platform::Usual));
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
  const auto probe = nvidia::probe_libraries(request.source.live.nvidia.cupti, "");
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

CommandResult<> print_chip_plan(const DoctorRequest& request) {
  auto probe = nvidia::probe_libraries(request.source.live.nvidia.cupti, request.chip);
  if (!probe.cupti) return error_of(ExitCode::Failed, probe.cupti);
  if (!probe.chip_problem.empty()) return fail(ExitCode::BadInput, "--chip: {}", probe.chip_problem);
  const ChipPlan plan{request.chip,
                      *probe.cupti,
                      std::move(probe.roles),
                      std::move(probe.metrics),
                      std::move(probe.roles_left_out),
                      probe.passes};
  JsonWriter json;
  return print_result(request.is_json ? std::string{chip_plan_json(json, plan)} : chip_plan_text(plan));
}

CommandResult<> run_doctor(const DoctorRequest& request, const Log& log) {
  if (!request.chip.empty()) return print_chip_plan(request);
  const auto report = check_machine(request, log);
  if (!report) return error_of(report);
  JsonWriter json;
  return print_result(request.is_json ? std::string{doctor_json(json, *report)} : doctor_text(*report));
}

}  // namespace

constexpr Command doctor_command{
    .name = "doctor",
    .task = Task::SetUp,
    .summary = "Say why a figure is missing on this machine, and how to get it",
    .description =
        "Checks the driver, the libraries and your rights, and tries each way of reading the counters of "
        "each GPU.",
    .examples =
        "  gpusol doctor\n"
        "  gpusol doctor --dcgm-url localhost:9400\n"
        "  gpusol doctor --chip GA100 --json",
    .operands = Operands::None,
    .groups = {{{"Options", doctor_options}}},
    .unlisted =
        "interval timezone token-in-clear threshold silence price currency watch kubelet-logs kubelet-dir "
        "server no-discovery server-key-file model peaks",
    .run = read_and_run<read_doctor_request, run_doctor>};

}  // namespace gpusol
