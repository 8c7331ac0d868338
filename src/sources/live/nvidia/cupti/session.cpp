#include "sources/live/nvidia/cupti/session.hpp"

#include <ranges>
#include <utility>

#include "model/sol.hpp"

namespace gpusol::nvidia {
namespace {

// Nanoseconds, or on older chips cycles of a clock that runs at 1 to 2 GHz.
constexpr std::uint64_t sampling_interval = 10'000'000;
// Drains are 250 ms apart at most, which is 50 samples. Both have room for a few times that.
constexpr std::uint32_t samples_in_image = 128;
constexpr std::size_t hardware_buffer_bytes = 16U << 20U;
// An idle GPU's clock falls to a tenth. Anything much longer is a wrong timestamp.
constexpr Seconds longest_sample{2};

constexpr auto done = [](const auto&) {};

CUpti_PmSampling_TriggerMode trigger_for(const Chip& chip) {
  return chip.name.starts_with("TU") || chip.name == "GA100"
             ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
             : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
}

}  // namespace

SamplingSession::SamplingSession(const Cupti& cupti, Plan plan, Scheduler scheduler)
    : cupti_{&cupti},
      plan_{std::move(plan)},
      metrics_{c_strings(plan_.metrics)},
      scheduler_{std::move(scheduler)} {}

CuptiResult<std::unique_ptr<SamplingSession>> SamplingSession::open(const Cupti& cupti, int ordinal,
                                                                    const Chip& chip, const Plan& plan) {
  return Scheduler::open(cupti, chip).and_then([&](Scheduler scheduler) {
    auto session = std::make_unique<SamplingSession>(cupti, plan, std::move(scheduler));
    return session->start(ordinal, chip).transform([&] { return std::move(session); });
  });
}

// The buffer keeps its oldest records, which is the default and all that Turing has. So an overflow
// is always reported, and never hidden by overwriting.
CuptiResult<> SamplingSession::start(int ordinal, const Chip& chip) {
  return scheduler_.schedule(metrics_)
      .and_then([&](Schedule schedule) {
        schedule_ = std::move(schedule);
        return cupti_->enable({.deviceIndex = static_cast<std::size_t>(ordinal)});
      })
      .and_then([&](const auto& enabled) {
        sampler_ = enabled.pPmSamplingObject;
        return cupti_->configure({.pPmSamplingObject = sampler_,
                                  .configSize = schedule_.image.size(),
                                  .pConfig = schedule_.image.data(),
                                  .hardwareBufferSize = hardware_buffer_bytes,
                                  .samplingInterval = sampling_interval,
                                  .triggerMode = trigger_for(chip)});
      })
      .and_then([&](const auto&) {
        return cupti_->data_size({.pPmSamplingObject = sampler_,
                                  .pMetricNames = metrics_.data(),
                                  .numMetrics = metrics_.size(),
                                  .maxSamples = samples_in_image});
      })
      .and_then([&](const auto& sized) {
        data_.resize(sized.counterDataSize);
        return reset_data();
      })
      .and_then([&] { return cupti_->start({.pPmSamplingObject = sampler_}); })
      .transform([&](const auto&) {
        started_ = true;
        last_sample_at_ = steady_now();
      });
}

SamplingSession::~SamplingSession() {
  if (started_) {
    std::ignore = cupti_->decode({.pPmSamplingObject = sampler_,
                                  .pCounterDataImage = data_.data(),
                                  .counterDataImageSize = data_.size()});
    std::ignore = cupti_->stop({.pPmSamplingObject = sampler_});
  }
  if (sampler_ != nullptr) std::ignore = cupti_->disable({.pPmSamplingObject = sampler_});
}

CuptiResult<> SamplingSession::reset_data() {
  return cupti_
      ->reset_data(
          {.pPmSamplingObject = sampler_, .counterDataSize = data_.size(), .pCounterData = data_.data()})
      .transform(done);
}

CuptiResult<> SamplingSession::add_samples() {
  const auto info =
      cupti_->data_info({.pCounterDataImage = data_.data(), .counterDataImageSize = data_.size()});
  if (!info) return std::unexpected{info.error()};
  std::array<double, roles.size()> values{};
  for (std::size_t index = 0; index < std::min<std::size_t>(info->numCompletedSamples, samples_in_image);
       ++index) {
    const auto sample = cupti_->sample_info({.pPmSamplingObject = sampler_,
                                             .pCounterDataImage = data_.data(),
                                             .counterDataImageSize = data_.size(),
                                             .sampleIndex = index});
    if (!sample) return std::unexpected{sample.error()};
    if (sample->endTimestamp <= last_end_ns_) continue;  // It was counted already.
    // A session's first sample starts at 0, or anywhere.
    const bool is_first = !std::exchange(last_end_ns_, sample->endTimestamp);
    const Seconds length =
        std::chrono::duration<double, std::nano>{sample->endTimestamp - sample->startTimestamp};
    if (is_first || length <= Seconds::zero() || length > longest_sample) continue;

    if (const auto evaluated = scheduler_.evaluate(data_, index, metrics_, values); !evaluated)
      return evaluated;
    for (auto [value, rollup] : std::views::zip(std::span{values}.first(metrics_.size()), rollups_)) {
      if (const Reading share = plausible(value, Unit::Percent)) rollup.add(*share, length);
    }
    sampled_ = true;
    last_sample_at_ = steady_now();
  }
  return {};
}

CuptiResult<> SamplingSession::drain() {
  // The limit is for a library that calls every image full.
  for (int round = 0; round < 64; ++round) {
    const auto decoded = cupti_->decode({.pPmSamplingObject = sampler_,
                                         .pCounterDataImage = data_.data(),
                                         .counterDataImageSize = data_.size()});
    if (!decoded && decoded.error().code != CUPTI_ERROR_OUT_OF_MEMORY)
      return std::unexpected{decoded.error()};
    if (!decoded || decoded->overflow != 0) overflowed_ = true;
    // Without the reset, the image would add later samples to these.
    if (auto added = add_samples().and_then([this] { return reset_data(); }); !added) return added;
    if (!decoded || decoded->decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL)
      break;
  }
  return {};
}

void SamplingSession::take(GpuReadings& readings) {
  const auto rollups = std::exchange(rollups_, {});
  const bool sampled = std::exchange(sampled_, false);
  if (const bool lost = std::exchange(overflowed_, false); lost || !sampled) {
    drop_counters(readings, lost ? Missing::SamplesLost : Missing::IntervalTooShort);
    return;
  }
  drop_counters(readings, Missing::NotSupported);
  Seconds covered{};
  for (const auto& rollup : rollups) covered = std::max(covered, rollup.covered());
  // A counter that was often out of range has a mean of only its lower samples.
  for (const auto [role, rollup] : std::views::zip(plan_.roles, rollups))
    readings.*role->field =
        rollup.empty() || rollup.covered() < 0.9 * covered ? Missing::OutOfRange : rollup.mean();

  const auto set_extremes = [&](std::span<const SolPart> parts, Reading& lowest, Reading& highest) {
    const SolPart* limiter = busiest(parts, readings);
    if (limiter == nullptr) return;
    const Rollup& rollup =
        rollups.at(std::ranges::find(plan_.roles, limiter->field, &Role::field) - plan_.roles.begin());
    lowest = rollup.min();
    highest = rollup.max();
  };
  set_extremes(compute_parts, readings.compute_min_pct, readings.compute_max_pct);
  set_extremes(memory_parts, readings.memory_min_pct, readings.memory_max_pct);
}

}  // namespace gpusol::nvidia
