#include "sources/live/nvidia/gpm.hpp"

#include <ranges>
#include <thread>
#include <utility>

#include "model/sol.hpp"

namespace gpusol::nvidia {
namespace {

using namespace std::chrono_literals;
using R = GpuReadings;

constexpr auto shortest_span = 101ms;  // The driver wants more than 100 ms between two samples.

struct GpmMetric {
  nvmlGpmMetricId_t id;
  GpuField field;
};

constexpr std::size_t counter_count = 9;  // The rest are link rates in MiB/s, which a slice lacks.
constexpr auto metrics = std::to_array<GpmMetric>({
    {NVML_GPM_METRIC_GRAPHICS_UTIL, &R::graphics_pct},
    {NVML_GPM_METRIC_SM_UTIL, &R::sm_active_pct},
    {NVML_GPM_METRIC_SM_OCCUPANCY, &R::occupancy_pct},
    {NVML_GPM_METRIC_ANY_TENSOR_UTIL, &R::tensor_pct},
    {NVML_GPM_METRIC_FP16_UTIL, &R::fp16_pct},
    {NVML_GPM_METRIC_FP32_UTIL, &R::fp32_pct},
    {NVML_GPM_METRIC_FP64_UTIL, &R::fp64_pct},
    {NVML_GPM_METRIC_INTEGER_UTIL, &R::int_pct},
    {NVML_GPM_METRIC_DRAM_BW_UTIL, &R::dram_pct},
    {NVML_GPM_METRIC_PCIE_RX_PER_SEC, &R::pcie_rx_bytes_per_s},
    {NVML_GPM_METRIC_PCIE_TX_PER_SEC, &R::pcie_tx_bytes_per_s},
    {NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC, &R::nvlink_rx_bytes_per_s},
    {NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, &R::nvlink_tx_bytes_per_s},
});

}  // namespace

GpmSession::GpmSession(const Nvml& nvml, nvmlDevice_t device, std::optional<unsigned> instance_id)
    : nvml_{&nvml}, device_{device}, instance_id_{instance_id} {}

void GpmSession::close() {
  for (auto* sample : {&older_, &newer_}) {
    if (*sample != nullptr) nvml_->gpm_free(std::exchange(*sample, nullptr));
  }
  sampled_at_.reset();
}

std::optional<Missing> GpmSession::take_sample() {
  if (newer_ == nullptr) {
    nvmlGpmSupport_t support{.version = NVML_GPM_SUPPORT_VERSION};
    auto code = nvml_->gpm_support(device_, &support);
    if (code == NVML_SUCCESS && support.isSupportedDevice == 0) code = NVML_ERROR_NOT_SUPPORTED;
    if (code == NVML_SUCCESS) code = nvml_->gpm_allocate(&older_);
    if (code == NVML_SUCCESS) code = nvml_->gpm_allocate(&newer_);
    if (code != NVML_SUCCESS) return reason_for(code);
  }
  std::swap(older_, newer_);
  const auto code = instance_id_ ? nvml_->gpm_slice_sample(device_, *instance_id_, newer_)
                                 : nvml_->gpm_sample(device_, newer_);
  if (code != NVML_SUCCESS) return reason_for(code);
  sampled_at_ = std::chrono::steady_clock::now();
  return std::nullopt;
}

std::optional<Missing> GpmSession::evaluate(GpuReadings& readings) {
  if (!request_) request_ = std::make_unique<Request>();
  auto& request = request_->metrics;
  const auto wanted = std::span{metrics}.first(instance_id_ ? counter_count : metrics.size());
  request.version = NVML_GPM_METRICS_GET_VERSION;
  request.numMetrics = static_cast<unsigned>(wanted.size());
  request.sample1 = older_;
  request.sample2 = newer_;
  for (auto [metric, slot] : std::views::zip(wanted, request.metrics)) {
    slot = {.metricId = metric.id, .nvmlReturn = NVML_ERROR_NOT_SUPPORTED};
  }
  if (const auto code = nvml_->gpm_metrics(&request); code != NVML_SUCCESS) return reason_for(code);

  for (const auto& [metric, slot] : std::views::zip(wanted, request.metrics)) {
    const Reading value = slot.nvmlReturn == NVML_SUCCESS ? Reading{slot.value} : reason_for(slot.nvmlReturn);
    Reading& field = readings.*metric.field;
    if (&metric < &metrics[counter_count]) {
      field = plausible(value, Unit::Percent);
    } else if (value) {
      field = value.times(mebibyte);
    }
  }
  if (stuck_detector_.is_stuck(readings)) return Missing::StuckAtZero;
  return std::nullopt;
}

void GpmSession::read(GpuReadings& readings) {
  drop_counters(readings, Missing::NotSupported);
  if (unusable_) return;
  const auto previous = sampled_at_;
  if (previous) {
    const auto earliest = *previous + shortest_span;
    if (earliest - std::chrono::steady_clock::now() > 15ms) {
      drop_counters(readings, Missing::IntervalTooShort);
      return;
    }
    std::this_thread::sleep_until(earliest);
  }
  auto problem = take_sample();
  if (!problem) problem = previous ? evaluate(readings) : Missing::WarmingUp;
  if (!problem) return;

  drop_counters(readings, *problem);
  if (problem == Missing::WarmingUp && sampled_at_ != previous) return;
  close();
  unusable_ = problem == Missing::NotSupported;
  // A fresh baseline now lets the very next interval have values.
  if (!unusable_ && take_sample()) close();
}

}  // namespace gpusol::nvidia
