#include "sources/live/nvidia/cupti/scheduler.hpp"

#include <ranges>

namespace gpusol::nvidia {

CuptiResult<Scheduler> Scheduler::open(const Cupti& cupti, const Chip& chip) {
  return cupti
      .open_host(
          {.profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
           .pChipName = chip.name.c_str(),
           .pCounterAvailabilityImage = chip.availability.empty() ? nullptr : chip.availability.data()})
      .transform([&](const auto& opened) { return Scheduler{cupti, opened.pHostObject}; });
}

CuptiResult<std::vector<std::string>> Scheduler::base_metrics() const {
  std::vector<std::string> names;
  for (const auto type : {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    const auto listed = cupti_->base_metrics({.pHostObject = host_.get(), .metricType = type});
    if (!listed) return std::unexpected{listed.error()};
    names.insert(names.end(), listed->ppMetricNames, listed->ppMetricNames + listed->numMetrics);
  }
  return names;
}

CuptiResult<Schedule> Scheduler::schedule(std::span<const char*> metrics) {
  std::vector<std::uint8_t> image;
  return cupti_
      ->add_metrics(
          {.pHostObject = host_.get(), .ppMetricNames = metrics.data(), .numMetrics = metrics.size()})
      .and_then([&](const auto&) { return cupti_->config_size({.pHostObject = host_.get()}); })
      .and_then([&](const auto& sized) {
        image.resize(sized.configImageSize);
        return cupti_->config_image(
            {.pHostObject = host_.get(), .configImageSize = image.size(), .pConfigImage = image.data()});
      })
      .and_then([&](const auto&) {
        return cupti_->passes({.configImageSize = image.size(), .pConfigImage = image.data()});
      })
      .transform([&](const auto& counted) { return Schedule{std::move(image), counted.numOfPasses}; });
}

CuptiResult<> Scheduler::evaluate(std::span<const std::uint8_t> data, std::size_t sample,
                                  std::span<const char*> metrics, std::span<double> values) const {
  return cupti_
      ->evaluate({.pHostObject = host_.get(),
                  .pCounterDataImage = data.data(),
                  .counterDataImageSize = data.size(),
                  .rangeIndex = sample,
                  .ppMetricNames = metrics.data(),
                  .numMetrics = metrics.size(),
                  .pMetricValues = values.data()})
      .transform([](const auto&) {});
}

std::vector<const char*> c_strings(const std::vector<std::string>& names) {
  return names | std::views::transform(&std::string::c_str) | std::ranges::to<std::vector>();
}

}  // namespace gpusol::nvidia
