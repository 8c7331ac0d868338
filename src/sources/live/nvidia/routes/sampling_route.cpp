#include "sources/live/nvidia/routes/sampling_route.hpp"

#include <sys/prctl.h>

#include <cstdlib>
#include <map>
#include <ranges>

#include "os/back_off.hpp"
#include "sources/live/nvidia/counter_holders.hpp"
#include "sources/live/nvidia/cuda/driver.hpp"
#include "sources/live/nvidia/cupti/choice.hpp"
#include "sources/live/nvidia/cupti/errors.hpp"
#include "sources/live/nvidia/cupti/session.hpp"

namespace gpusol::nvidia {
namespace {

constexpr std::chrono::seconds longest_without_samples{3};

template <class T = void>
using Attempt = std::expected<T, RouteFault>;

class SamplingRoute final : public Route {
 public:
  SamplingRoute(std::string given, std::string procfs, bool may_run_beside_dcgm)
      : given_{std::move(given)}, procfs_{std::move(procfs)}, may_run_beside_dcgm_{may_run_beside_dcgm} {}
  SamplingRoute(const SamplingRoute&) = delete;
  SamplingRoute& operator=(const SamplingRoute&) = delete;

  ~SamplingRoute() override {
    slots_.clear();
    if (initialized_ && cupti_) std::ignore = cupti_->deinitialize({});
  }

  void keep_only(std::span<const WantedGpu> gpus) override {
    std::erase_if(slots_, [&](const auto& entry) {
      return std::ranges::none_of(gpus, [&](const WantedGpu& gpu) { return gpu.uuid.view() == entry.first; });
    });
  }

  void tend() override {
    if (std::ranges::any_of(slots_, [](const auto& entry) { return entry.second.session != nullptr; }))
      give_way();
    for (auto& slot : slots_ | std::views::values) drain(slot);
  }

  void read(const WantedGpu& gpu, RouteReply& reply) override {
    Slot& slot = slots_[std::string{gpu.uuid.view()}];
    if (give_way()) {
      reply.fail({Missing::InUse});
      return;
    }
    if (gpu.stuck && slot.session) slot.fail({Missing::StuckAtZero});
    drain(slot);
    if (slot.session) {
      slot.session->take(reply.readings);
      return;
    }
    if (slot.back_off.is_due()) reopen(slot, gpu.uuid.view());
    reply.fail(slot.session ? RouteFault{Missing::WarmingUp} : slot.fault);
  }

 private:
  struct Slot {
    std::unique_ptr<SamplingSession> session;
    RouteFault fault;
    BackOff back_off;

    void fail(RouteFault cause) {
      session.reset();
      fault = std::move(cause);
      back_off.failed();
    }
  };

  [[nodiscard]] RouteFault fault_for(const CuptiError& error) const {
    return explain(error, cupti_ ? cupti_->library.path() : "", procfs_);
  }

  // Ends every session if a program runs that needs the counters, and returns whether one does. Between a
  // profiler's passes they are free, and taking them would break it.
  bool give_way() {
    const bool is_needed = std::ranges::any_of(watch_.holders(), [this](const CounterHolder& holder) {
      return holder.is_profiler || (holder.is_dcgm && !may_run_beside_dcgm_);
    });
    if (!is_needed) return false;
    for (auto& slot : slots_ | std::views::values) slot = {};
    return true;
  }

  void drain(Slot& slot) const {
    if (!slot.session) return;
    if (const auto drained = slot.session->drain(); !drained) {
      slot.fail(fault_for(drained.error()));
    } else if (steady_now() - slot.session->last_sample_at() > longest_without_samples) {
      slot.fail(
          {Missing::ReadFailed, "PM sampling gives no samples. gpusol keeps reopening it; look at `dmesg`"});
    }
  }

  void reopen(Slot& slot, std::string_view uuid) {
    slot.back_off.started();
    if (auto session = open(uuid)) {
      slot.session = std::move(*session);
    } else {
      slot.fail(session.error());
    }
  }

  // Each step is done once. One that failed is tried again, since a package can be installed meanwhile.
  Attempt<std::pair<const CudaDriver*, const Cupti*>> start_libraries() {
    const auto absent = [](const std::string& detail) {
      return std::unexpected{RouteFault{Missing::NotInstalled, detail}};
    };
    if (!cuda_) {
      const auto loaded = load_cuda_driver();
      if (!loaded) return absent("PM sampling needs CUDA: " + loaded.error());
      cuda_ = *loaded;
    }
    if (!cupti_) {
      const auto chosen = choose_cupti(given_, cuda_->version());
      if (!chosen) return absent(chosen.error());
      cupti_ = chosen->cupti;
    }
    if (!initialized_) {
      if (const auto started = cuda_->check("cuInit", cuda_->init(0U)); !started) {
        return std::unexpected{RouteFault{
            Missing::ReadFailed, fmt::format("CUDA does not start: {}. Check that the nvidia_uvm module is "
                                             "loaded and /dev/nvidia-uvm is open to this user",
                                             started.error())}};
      }
      if (const auto started = cupti_->initialize({}); !started)
        return std::unexpected{fault_for(started.error())};
      initialized_ = true;
    }
    return std::pair{&*cuda_, &*cupti_};
  }

  static CuptiResult<Chip> identify(const Cupti& cupti, std::size_t ordinal) {
    Chip chip;
    return cupti.chip_name({.deviceIndex = ordinal})
        .and_then([&](const auto& named) {
          chip.name = named.pChipName != nullptr ? named.pChipName : "";
          return cupti.availability({.deviceIndex = ordinal});
        })
        .and_then([&](const auto& sized) {
          chip.availability.resize(sized.counterAvailabilityImageSize);
          return cupti.availability({.deviceIndex = ordinal,
                                     .counterAvailabilityImageSize = chip.availability.size(),
                                     .pCounterAvailabilityImage = chip.availability.data()});
        })
        .transform([&](const auto&) { return std::move(chip); });
  }

  Attempt<std::unique_ptr<SamplingSession>> open(std::string_view uuid) {
    const auto libraries = start_libraries();
    if (!libraries) return std::unexpected{libraries.error()};
    const auto& [cuda, cupti] = *libraries;
    const auto ordinal = cuda->ordinal_of(uuid);
    if (!ordinal) {
      return std::unexpected{RouteFault{Missing::NotVisible,
                                        "CUDA does not list this GPU, so PM sampling cannot reach it. Check "
                                        "the rights on its /dev/nvidia* file"}};
    }
    const auto chip = identify(*cupti, *ordinal);
    if (!chip) return std::unexpected{fault_for(chip.error())};
    // CUPTI would call the chips before Volta unknown, which sounds as if a newer one could help.
    const bool is_too_old =
        std::ranges::contains(std::array{"GK", "GM", "GP", "GV"}, chip->name.substr(0, 2));
    if (!is_too_old && !plans_.contains(chip->name)) {
      auto plan = plan_one_pass(*cupti, *chip);
      if (!plan) return std::unexpected{fault_for(plan.error())};
      plans_[chip->name] = std::move(*plan);
    }
    const Plan& plan = plans_[chip->name];
    if (plan.roles.empty()) {
      return std::unexpected{RouteFault{Missing::NotSupported,
                                        fmt::format("{} has no counters for PM sampling, which needs Turing "
                                                    "or newer. A dcgm-exporter may have them: use --dcgm-url",
                                                    chip->name)}};
    }
    return SamplingSession::open(*cupti, *ordinal, *chip, plan)
        .transform_error([this](const CuptiError& error) { return fault_for(error); });
  }

  std::string given_, procfs_;
  bool may_run_beside_dcgm_;
  HolderWatch watch_{procfs_};
  std::optional<CudaDriver> cuda_;
  std::optional<Cupti> cupti_;
  bool initialized_ = false;
  std::map<std::string, Plan> plans_;  ///< By chip.
  std::map<std::string, Slot> slots_;  ///< By UUID.
};

void serve_samples(std::span<const std::string> arguments, Channel parent) {
  ::prctl(PR_SET_NAME, std::string{sampler_process_name}.c_str());
  // CUDA then touches no other GPU. Unless they are named, it lists no whole GPU beside one that has MIG
  // slices.
  ::setenv("CUDA_VISIBLE_DEVICES", arguments[3].c_str(), 1);
  SamplingRoute route{arguments[0], arguments[1], !arguments[2].empty()};
  serve_route(route, parent);
}

}  // namespace

const WorkerEntry sampling_worker{"--sampling-worker", 4, serve_samples};

}  // namespace gpusol::nvidia
