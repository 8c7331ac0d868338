#include <fmt/ranges.h>

#include "analysis/doctor/verification.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "model/rollup.hpp"
#include "model/sol.hpp"
#include "sources/live/live_source.hpp"
#include "sources/live/nvidia/cuda/load_runner.hpp"
#include "views/json/verification.hpp"
#include "views/text/verification.hpp"

namespace gpusol {
namespace {

constexpr auto verify_options = std::to_array<Option>({
    {"json", "", "Print the result as JSON"},
    {"tolerance", "POINTS",
     "Exit with 3 if a reading is off by more percentage points than this (default 2)"},
    {"force", "", "Run even on a GPU that others are using"},
    {"duration", "SPAN", "Measure each load for this long (default 2s)"},
    {"cublas", "PATH", "Load cuBLAS from this file or folder"},
    {"dcgm-refresh", "SPAN", "How often dcgm-exporter refreshes its figures (default 30s)"},
});

struct VerifyRequest {
  SourceOptions source;
  double tolerance = 2;  ///< In points.
  bool force = false;
  Seconds duration{2};  ///< Of each load.
  Seconds dcgm_refresh{30};
  std::string cublas;  ///< A file or folder. Empty to search.
  bool is_json = false;
};

VerifyRequest read_verify_request(OptionReader& options, const SharedOptions& shared) {
  if (shared.source.live.nvidia.route == SolSource::None)
    options.reject("--counters none leaves nothing to verify. Leave it out");
  VerifyRequest request{
      .source = shared.source, .force = options.has("force"), .is_json = options.has("json")};
  request.source.live.nvidia.keeps_gpus_awake = true;
  request.duration =
      std::exchange(request.source.selection.duration, std::nullopt).value_or(request.duration);
  options.read("tolerance", parse_positive, request.tolerance);
  options.read("cublas", parse_existing_path, request.cublas);
  options.read("dcgm-refresh", parse_span, request.dcgm_refresh);
  return request;
}

constexpr Seconds frame_interval{0.125};  // Just over what GPM needs, for many readings of the clock.
constexpr int first_with_tf32 = 80;

std::size_t processes_on(const Frame& frame, const std::string& id) {
  return std::ranges::count_if(frame.processes, [&](const Process& process) {
    return std::ranges::contains(process.gpus, id, &GpuUse::id);
  });
}

// Why a GPU cannot be verified now. Processes can be hidden, so busy time and memory count too.
std::string obstacle_on(const Gpu& gpu, const Frame& frame, bool force) {
  if (gpu.state != GpuState::Ok) return fmt::format("is {}", name_of(gpu.state));
  if (gpu.is_amd()) return "is AMD's, and the known loads need CUDA";
  if (!gpu.slices.empty()) return "is in MIG mode";
  if (force) return {};
  if (const auto count = processes_on(frame, gpu.id); count > 0)
    return fmt::format("is in use by {} process{}", count, count > 1 ? "es" : "");
  if (gpu.readings.busy_pct.value_or(0) > 5)
    return fmt::format("is in use: {} busy", percent(gpu.readings.busy_pct));
  if (gpu.readings.memory_used_bytes.value_or(0) > 1.5 * gibibyte)
    return fmt::format("is in use: {} GiB held", gibibytes(gpu.readings.memory_used_bytes));
  return {};
}

// Every GPU that --devices names, or else the first that is idle.
CommandResult<std::vector<Gpu>> choose_gpus(const VerifyRequest& request, const Log& log) {
  const auto frame = sample_once(request.source, SolSource::None, log);
  if (!frame) return error_of(frame);
  if (frame->gpus.empty())
    return fail(ExitCode::Failed, "there is no GPU to verify. {}", frame->sources.front().detail);
  std::vector<Gpu> chosen;
  std::vector<std::string> obstacles;
  for (const auto& gpu : frame->gpus) {
    if (auto obstacle = obstacle_on(gpu, *frame, request.force); !obstacle.empty()) {
      obstacles.push_back(fmt::format("GPU {} {}", gpu_label(gpu.index, gpu.id), obstacle));
    } else if (request.source.selection.devices.empty()) {
      return std::vector{gpu};
    } else {
      chosen.push_back(gpu);
    }
  }
  if (obstacles.empty()) return chosen;
  return fail(
      ExitCode::Failed, "{}. verify needs a whole, idle GPU: choose one with --devices{}",
      fmt::join(obstacles, "; "),
      request.force ? "" : ", or give --force, which slows the other jobs and counts their work as error");
}

class Verifier {
 public:
  Verifier(const VerifyRequest& request, const Log& log, const Gpu& gpu, nvidia::LoadRunner runner)
      : request_{&request},
        log_{&log},
        runner_{std::move(runner)},
        result_{.id = gpu.id, .name = gpu.name, .index = gpu.index} {}

  Result<GpuVerification> run() && {
    std::vector<const KnownLoad*> checkable;
    for (const auto& load : known_loads) {
      if (can_check(load)) checkable.push_back(&load);
    }
    // One route at a time, since one may pause another.
    for (const SolSource route : request_->source.live.nvidia.routes()) {
      if (const auto checked = check_route(route, checkable); !checked) return error_of(checked);
    }
    return std::move(result_);
  }

 private:
  void leave_out(std::string what, std::string why) {
    if (!std::ranges::contains(result_.unchecked, what, &Unchecked::what))
      result_.unchecked.emplace_back(std::move(what), std::move(why));
  }

  bool can_check(const KnownLoad& load) {
    if (load.work != Work::Tf32Product) return true;
    std::string why = runner_.cublas_problem();
    if (!flops_per_clock(load.work, result_.name, runner_.gpu().capability))
      why = "gpusol does not know this GPU's tensor peak";
    if (runner_.gpu().capability < first_with_tf32) why = "TF32 came with Ampere";
    if (!why.empty()) leave_out("TF32 products", why);
    return why.empty();
  }

  Result<Gpu> next_reading(LiveSource& source) {
    if (const auto read = source.next(frame_); !read) return error_of(read);
    const auto gpu = std::ranges::find(frame_.gpus, result_.id, &Gpu::id);
    if (gpu == frame_.gpus.end() || gpu->state == GpuState::Lost)
      return failure("the GPU was lost. Look for Xid in dmesg");
    if (!request_->force && processes_on(frame_, result_.id) > 1)
      return failure("another process has started to use the GPU. Try again when it is idle");
    return *gpu;
  }

  Result<> check_route(SolSource route, const std::vector<const KnownLoad*>& loads) {
    LiveOptions options = request_->source.live;
    options.interval = frame_interval;
    if (!options.nvidia.asks_for_sampling()) options.nvidia.sampling = nvidia::Sampling::Trial;
    options.nvidia.route = route;
    options.nvidia.devices = {result_.id};
    const auto source = LiveSource::open(options);
    if (!source) return error_of(source);
    if (const auto first = next_reading(**source); !first) return error_of(first);
    if (const SourceStatus* status = find_source(frame_, name_of(route)); status != nullptr && !status->ok) {
      leave_out(status->name, status->detail);
      return {};
    }
    for (const KnownLoad* load : loads) {
      log_->write(LogLevel::Info, fmt::format("GPU {}, {}: {}", gpu_label(result_.index, result_.id),
                                              name_of(route), load->title));
      if (auto started = runner_.run(*load); !started) return started;
      const auto trial = measure(**source, route, *load);
      if (!trial) return error_of(trial);
      const auto what = fmt::format("{} by {}", load->title, name_of(route));
      if (trial->reading_pct == Missing::NotSupported || trial->reading_pct == Missing::NotInSource) {
        leave_out(what, fmt::format("This way of reading the counters does not give {}",
                                    gpu_metrics.at(gpu_metric_index(load->counter)).key));
      } else if (!trial->arithmetic_pct) {
        leave_out(what, "The GPU gives no clock or bus width to work out the peak from");
      } else {
        result_.trials.push_back(*trial);
      }
    }
    return {};
  }

  // The mean of each reading over a span, with the reason for one that no frame had.
  Result<GpuReadings> mean_over(LiveSource& source, Seconds span) {
    std::array<Rollup, gpu_metrics.size()> rollups;
    GpuReadings means;
    for (const Deadline end = steady_now() + to_duration(span); steady_now() < end;) {
      const auto gpu = next_reading(source);
      if (!gpu) return error_of(gpu);
      for (std::size_t index = 0; index < gpu_metrics.size(); ++index) {
        const GpuMetric& metric = gpu_metrics.at(index);
        Rollup& rollup = rollups.at(index);
        const Reading reading = gpu->readings.*metric.field;
        if (reading) rollup.add(*reading, gpu->interval);
        means.*metric.field = rollup.empty() ? reading : rollup.mean();
      }
    }
    return means;
  }

  Result<Trial> measure(LiveSource& source, SolSource route, const KnownLoad& load) {
    // Busy time trails by up to a second. An exporter's figure is whole only after its second refresh.
    const Seconds settling = std::min(Seconds{1}, request_->duration) +
                             (route == SolSource::Dcgm ? 2 * request_->dcgm_refresh + Seconds{1} : Seconds{});
    if (const auto settled = mean_over(source, settling); !settled) return error_of(settled);
    const auto before = runner_.work_done();
    if (!before) return error_of(before);
    const auto means = mean_over(source, request_->duration);
    if (!means) return error_of(means);
    const auto after = runner_.work_done();
    if (!after) return error_of(after);

    const double rate = (after->work - before->work) / (after->elapsed - before->elapsed).count();
    const auto flops = flops_per_clock(load.work, result_.name, runner_.gpu().capability);
    // Under tensor load, Hopper is reported to run well below the clock that NVML gives.
    const Reading clock_mhz = (after->cycles - before->cycles) / (after->timed - before->timed).count() / 1e6;
    const Reading peak =
        flops ? clock_mhz.times(1e6 * *flops * runner_.gpu().sms) : means->dram_peak_bytes_per_s;
    return Trial{.load = &load,
                 .route = route,
                 .busy_pct = means->busy_pct,
                 .reading_pct = (*means).*load.counter,
                 .arithmetic_pct = peak ? Reading{100 * rate / *peak} : peak,
                 .work_per_s = rate,
                 .sm_clock_mhz = means->sm_clock_mhz,
                 .measured_clock_mhz = clock_mhz};
  }

  const VerifyRequest* request_;
  const Log* log_;
  nvidia::LoadRunner runner_;
  GpuVerification result_;
  Frame frame_;
};

CommandResult<> run_verify(const VerifyRequest& request, const Log& log) {
  const auto gpus = choose_gpus(request, log);
  if (!gpus) return error_of(gpus);
  Verification verification{.tolerance = request.tolerance};
  for (const auto& gpu : *gpus) {
    auto runner = nvidia::LoadRunner::start(gpu.id, request.cublas);
    auto result = runner ? Verifier{request, log, gpu, std::move(*runner)}.run() : error_of(runner);
    if (!result)
      return fail(ExitCode::Failed, "cannot verify GPU {}: {}", gpu_label(gpu.index, gpu.id), result.error());
    verification.gpus.push_back(std::move(*result));
  }

  JsonWriter json;
  auto printed = print_result(request.is_json ? std::string{verification_json(json, verification)}
                                              : verification_text(verification));
  if (!printed) return printed;
  if (verification.failures() > 0) {
    return fail(
        ExitCode::CheckFailed,
        "{} of {} readings are missing or more than {} points from the value that the work should give",
        verification.failures(), verification.trials(), verification.tolerance);
  }
  if (std::ranges::any_of(verification.gpus, [](const auto& gpu) { return gpu.trials.empty(); })) {
    return fail(
        ExitCode::Failed,
        "nothing could be checked, since the GPU's counters cannot be read. `gpusol doctor` says what to do");
  }
  return {};
}

}  // namespace

constexpr Command verify_command{
    .name = "verify",
    .task = Task::SetUp,
    .summary = "Check gpusol's readings against work of a known size",
    .description =
        "Runs a few loads on an idle GPU, works out which share of the peak each must have reached, and "
        "compares that with what the counters read.",
    .examples =
        "  gpusol verify                         on the first idle GPU\n"
        "  gpusol verify --devices 3 --counters pm-sampling --tolerance 1",
    .operands = Operands::None,
    .groups = {{{"Options", verify_options}}},
    .unlisted =
        "interval timezone token-in-clear threshold silence price currency watch kubelet-logs kubelet-dir "
        "server no-discovery server-key-file model peaks kernel-log",
    .run = read_and_run<read_verify_request, run_verify>};

}  // namespace gpusol
