#include <fmt/ranges.h>

#include <ranges>

#include "analysis/doctor/verification.hpp"
#include "commands/commands.hpp"
#include "model/rollup.hpp"
#include "model/sol.hpp"
#include "os/fs/output.hpp"
#include "sources/live/live_source.hpp"
#include "sources/live/nvidia/cuda/load_runner.hpp"
#include "views/json/verification.hpp"
#include "views/text/verification.hpp"

namespace gpusol {
namespace {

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
CommandResult<std::vector<Gpu>> choose_gpus(const Request& request, const Log& log) {
  const auto frame = look_once(request, SolSource::None, log);
  if (!frame) return std::unexpected{frame.error()};
  if (frame->gpus.empty())
    return fail(ExitCode::Failed, "there is no GPU to verify. {}", frame->sources.front().detail);
  std::vector<Gpu> chosen;
  std::vector<std::string> obstacles;
  for (const auto& gpu : frame->gpus) {
    if (auto obstacle = obstacle_on(gpu, *frame, request.verify.force); !obstacle.empty()) {
      obstacles.push_back(fmt::format("GPU {} {}", gpu_label(gpu.index, gpu.id), obstacle));
    } else if (request.selection.devices.empty()) {
      return std::vector{gpu};
    } else {
      chosen.push_back(gpu);
    }
  }
  if (obstacles.empty()) return chosen;
  return fail(ExitCode::Failed, "{}. verify needs a whole, idle GPU: choose one with --devices{}",
              fmt::join(obstacles, "; "),
              request.verify.force
                  ? ""
                  : ", or give --force, which slows the other jobs and counts their work as error");
}

class Verifier {
 public:
  Verifier(const Request& request, const Log& log, const Gpu& gpu, nvidia::LoadRunner runner)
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
    for (const SolSource route : request_->live.nvidia.routes()) {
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
    if (!request_->verify.force && processes_on(frame_, result_.id) > 1)
      return failure("another process has started to use the GPU. Try again when it is idle");
    return *gpu;
  }

  Result<> check_route(SolSource route, const std::vector<const KnownLoad*>& loads) {
    LiveOptions options = request_->live;
    options.interval = frame_interval;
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
      const auto trial = runner_.run(*load).and_then([&] { return measure(**source, route, *load); });
      if (!trial) return error_of(trial);
      const auto what = fmt::format("{} by {}", load->title, name_of(route));
      if (trial->reading_pct == Missing::NotSupported || trial->reading_pct == Missing::NotInSource) {
        leave_out(what,
                  fmt::format("The route lacks {}", gpu_metrics.at(gpu_metric_index(load->counter)).key));
      } else if (!trial->arithmetic_pct) {
        leave_out(what, "The driver gives no clock or bus width to work out the peak from");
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
      for (auto [metric, rollup] : std::views::zip(gpu_metrics, rollups)) {
        const Reading reading = gpu->readings.*metric.field;
        if (reading) rollup.add(*reading, gpu->interval);
        means.*metric.field = rollup.empty() ? reading : rollup.mean();
      }
    }
    return means;
  }

  Result<Trial> measure(LiveSource& source, SolSource route, const KnownLoad& load) {
    const VerifyOptions& options = request_->verify;
    // Busy time trails by up to a second. An exporter's figure is whole only after its second refresh.
    const Seconds settling = std::min(Seconds{1}, options.duration) +
                             (route == SolSource::Dcgm ? 2 * options.dcgm_refresh + Seconds{1} : Seconds{});
    const auto before =
        mean_over(source, settling).and_then([this](const auto&) { return runner_.work_done(); });
    const auto means = before.and_then([&](const auto&) { return mean_over(source, options.duration); });
    const auto after = means.and_then([this](const auto&) { return runner_.work_done(); });
    if (!after) return error_of(after);

    const double rate = (after->work - before->work) / (after->elapsed - before->elapsed).count();
    const auto flops = flops_per_clock(load.work, result_.name, runner_.gpu().capability);
    const Reading peak =
        flops ? means->sm_clock_mhz.times(1e6 * *flops * runner_.gpu().sms) : means->dram_peak_bytes_per_s;
    return Trial{.load = &load,
                 .route = route,
                 .busy_pct = means->busy_pct,
                 .reading_pct = (*means).*load.counter,
                 .arithmetic_pct = peak ? Reading{100 * rate / *peak} : peak,
                 .work_per_s = rate,
                 .sm_clock_mhz = means->sm_clock_mhz};
  }

  const Request* request_;
  const Log* log_;
  nvidia::LoadRunner runner_;
  GpuVerification result_;
  Frame frame_;
};

}  // namespace

CommandResult<> run_verify(const Request& request, const Log& log) {
  const auto gpus = choose_gpus(request, log);
  if (!gpus) return std::unexpected{gpus.error()};
  Verification verification{.tolerance = request.verify.tolerance};
  for (const auto& gpu : *gpus) {
    auto result =
        nvidia::LoadRunner::start(gpu.id, request.verify.cublas).and_then([&](nvidia::LoadRunner runner) {
          return Verifier{request, log, gpu, std::move(runner)}.run();
        });
    if (!result)
      return fail(ExitCode::Failed, "cannot verify GPU {}: {}", gpu_label(gpu.index, gpu.id), result.error());
    verification.gpus.push_back(std::move(*result));
  }

  JsonWriter json;
  const auto written = Output::standard().write(request.format == Format::Json
                                                    ? std::string{verification_json(json, verification)}
                                                    : verification_text(verification));
  if (!written) return with_exit_code(ExitCode::Failed, written);
  if (verification.failures() > 0) {
    return fail(ExitCode::CheckFailed,
                "{} of {} readings are missing or more than {} points from the arithmetic",
                verification.failures(), verification.trials(), verification.tolerance);
  }
  if (std::ranges::any_of(verification.gpus, [](const auto& gpu) { return gpu.trials.empty(); }))
    return fail(ExitCode::Failed,
                "nothing could be checked: no route gives counters. `gpusol doctor` says what to do");
  return {};
}

}  // namespace gpusol
