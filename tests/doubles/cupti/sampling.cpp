// The half that needs a GPU. A GPU's "pm" has its "chip", the "lengths_ms" of one period's samples,
// and "values" by base metric: a number, or a list with one for each sample of the period.
#include <cupti_target.h>
#include <sys/file.h>

#include <deque>
#include <map>
#include <numeric>
#include <span>

#include "../nvml/activity.hpp"
#include "double.hpp"

using cupti_double::admit;
using cupti_double::Call;
using cupti_double::ImageHeader;
using cupti_double::out_of_order;
using cupti_double::Sample;
using nvml_double::handle_of;
using nvml_double::items;
using nvml_double::number;

struct CUpti_PmSampling_Object {
  enum class Stage : std::uint8_t { Enabled, Configured, Sized, Started, Stopped };

  std::size_t gpu = 0;
  int lock = -1;  ///< One holder shuts out all other processes.
  Stage stage = Stage::Enabled;
  std::span<const std::uint8_t> config;
  std::uint64_t recorded_until_ns = 0;
  std::deque<Sample> buffer;
  std::optional<Sample> last_decoded;
  nvml_double::Activity activity{};
};

namespace {

using Stage = CUpti_PmSampling_Object::Stage;

bool& initialized() {
  static bool only = false;
  return only;
}

int& open_sessions() {
  static int only = 0;
  return only;
}

std::uint64_t now_ns() { return static_cast<std::uint64_t>(nvml_double::seconds_now() * 1e9); }

// A device index is CUDA's ordinal.
std::size_t gpu_at(std::size_t ordinal) {
  CUdevice device = 0;
  if (cuDeviceGet(&device, static_cast<int>(ordinal)) != CUDA_SUCCESS || !initialized())
    out_of_order("before cuInit or cuptiProfilerInitialize");
  return device;
}

// Only whole periods are recorded, so that every mean is the period's.
void record(CUpti_PmSampling_Object& sampler, const Call& call) {
  std::vector<std::uint64_t> lengths;
  for (const auto& length : items(call["pm"]["lengths_ms"])) lengths.push_back(number(length) * 1'000'000);
  const auto period = std::accumulate(lengths.begin(), lengths.end(), std::uint64_t{});
  const auto periods = period == 0 ? 0 : (now_ns() - sampler.recorded_until_ns) / period;
  if (periods == 0) return;
  Sample sample{.gpu = sampler.gpu};
  if (call["simulated"].is_object()) {
    const auto before = std::exchange(sampler.activity, nvml_double::shared_activity());
    for (std::size_t pipe = 0; pipe < before.size(); ++pipe)
      sample.simulated.at(pipe) =
          nvml_double::share_pct(before, sampler.activity, pipe, static_cast<double>(periods * period) / 1e9);
  }
  for (std::size_t i = 0; i < periods * lengths.size(); ++i) {
    sample.phase = i % lengths.size();
    sample.start_ns = sampler.recorded_until_ns;
    sample.end_ns = sampler.recorded_until_ns += lengths[sample.phase];
    sampler.buffer.push_back(sample);
  }
}

}  // namespace

extern "C" {

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* params) {
  if (int count = 0; cuDeviceGetCount(&count) != CUDA_SUCCESS) return out_of_order("before cuInit");
  const auto code = admit(Call{}, params, 16);
  initialized() = code == CUPTI_SUCCESS;
  return code;
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params* params) {
  if (!std::exchange(initialized(), false) || open_sessions() > 0)
    return out_of_order("twice, or with a session open");
  return admit(Call{}, params, 16);
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* params) {
  static std::map<std::size_t, std::string> names;
  const Call call{handle_of(gpu_at(params->deviceIndex))};
  std::string_view chip = "GV100";
  std::ignore = call["pm"]["chip"].get(chip);
  params->pChipName = (names[params->deviceIndex] = chip).c_str();
  return admit(call, params, 32);
}

CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params* params) {
  constexpr std::size_t size = 32;
  if (params->pCounterAvailabilityImage != nullptr && params->counterAvailabilityImageSize != size)
    return out_of_order("the size was not asked first");
  params->counterAvailabilityImageSize = size;
  return admit(Call{handle_of(gpu_at(params->deviceIndex))}, params, 40);
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params* params) {
  const std::size_t gpu = gpu_at(params->deviceIndex);
  if (const auto code = admit(Call{handle_of(gpu)}, params, 32)) return code;
  const int lock =
      ::open(nvml_double::side_file(".counters" + std::to_string(gpu)).c_str(), O_RDWR | O_CREAT, 0666);
  if (::flock(lock, LOCK_EX | LOCK_NB) != 0) {
    ::close(lock);
    return CUPTI_ERROR_HARDWARE_BUSY;
  }
  ++open_sessions();
  params->pPmSamplingObject = std::make_unique<CUpti_PmSampling_Object>(gpu, lock).release();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* params) {
  auto& sampler = *params->pPmSamplingObject;
  const Call call{handle_of(sampler.gpu)};
  if (const auto code = admit(call, params, 60)) return code;
  if (sampler.stage != Stage::Enabled) return out_of_order("a second time");
  const std::string_view chip = call["pm"]["chip"].get_string().value();
  const bool lacks_timer = chip.starts_with("TU") || chip == "GA100";
  if (*params->pConfig != 1 ||
      (lacks_timer && params->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL))
    return CUPTI_ERROR_NOT_SUPPORTED;
  sampler.config = {params->pConfig, params->configSize};
  sampler.stage = Stage::Configured;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* params) {
  auto& sampler = *params->pPmSamplingObject;
  const Call call{handle_of(sampler.gpu)};
  if (sampler.stage != Stage::Configured) return out_of_order("before SetConfig");
  sampler.stage = Stage::Sized;
  const auto room =
      call["pm"]["image_room"].is_number() ? number(call["pm"]["image_room"]) : params->maxSamples;
  params->counterDataSize = sizeof(ImageHeader) + (room * sizeof(Sample));
  return admit(call, params, 56);
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params* params) {
  if (params->pPmSamplingObject->stage < Stage::Sized) return out_of_order("before GetCounterDataSize");
  *reinterpret_cast<ImageHeader*>(params->pCounterData) = {
      .mark = cupti_double::image_mark,
      .room = (params->counterDataSize - sizeof(ImageHeader)) / sizeof(Sample)};
  return admit(Call{handle_of(params->pPmSamplingObject->gpu)}, params, 40);
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params* params) {
  auto& sampler = *params->pPmSamplingObject;
  const Call call{handle_of(sampler.gpu)};
  if (const auto code = admit(call, params, 24)) return code;
  if (sampler.stage != Stage::Sized) return out_of_order("before the image was sized");
  sampler.stage = Stage::Started;
  sampler.recorded_until_ns = now_ns();
  if (call["simulated"].is_object()) sampler.activity = nvml_double::shared_activity();
  // The first sample's start is garbage, here one that looks right.
  sampler.buffer.push_back({.start_ns = sampler.recorded_until_ns - 1'000'000'000,
                            .end_ns = sampler.recorded_until_ns,
                            .gpu = sampler.gpu,
                            .garbage = true});
  return CUPTI_SUCCESS;
}

// With "repeats", each call first gives the last call's newest sample again.
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* params) {
  auto& sampler = *params->pPmSamplingObject;
  const Call call{handle_of(sampler.gpu)};
  if (const auto code = admit(call, params, 45)) return code;
  auto* header = reinterpret_cast<ImageHeader*>(params->pCounterDataImage);
  if (sampler.stage != Stage::Started || header->mark != cupti_double::image_mark)
    return out_of_order("before Start, or into no image");
  if (sampler.buffer.empty()) {
    record(sampler, call);
    if (call["pm"]["repeats"].is_bool() && sampler.last_decoded)
      sampler.buffer.push_front(*sampler.last_decoded);
  } else if (sampler.buffer.front().garbage) {
    record(sampler, call);
  }
  // As the real image accumulates, one that was not reset gives nothing true.
  const bool stale = std::exchange(header->decoded, true);
  for (auto* samples = reinterpret_cast<Sample*>(header + 1);
       header->count < header->room && !sampler.buffer.empty(); sampler.buffer.pop_front()) {
    sampler.last_decoded = samples[header->count] = sampler.buffer.front();
    samples[header->count++].garbage |= stale;
  }
  params->decodeStopReason = sampler.buffer.empty() ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS
                                                    : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
  params->overflow = call["pm"]["overflows"].is_bool() ? 1 : 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* params) {
  const auto& header = *reinterpret_cast<const ImageHeader*>(params->pCounterDataImage);
  params->numTotalSamples = header.room;
  params->numPopulatedSamples = header.count + 1;
  params->numCompletedSamples = header.count;
  return admit(Call{}, params, 56);
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* params) {
  const auto* sample = cupti_double::sample_in(params->pCounterDataImage, params->sampleIndex);
  if (sample == nullptr) return out_of_order("no such sample");
  params->startTimestamp = sample->start_ns;
  params->endTimestamp = sample->end_ns;
  return admit(Call{handle_of(sample->gpu)}, params, 64);
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params* params) {
  auto& sampler = *params->pPmSamplingObject;
  if (std::exchange(sampler.stage, Stage::Stopped) != Stage::Started) return out_of_order("before Start");
  return admit(Call{handle_of(sampler.gpu)}, params, 24);
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params* params) {
  const std::unique_ptr<CUpti_PmSampling_Object> sampler{params->pPmSamplingObject};
  ::close(sampler->lock);
  --open_sessions();
  if (sampler->stage == Stage::Started) return out_of_order("before Stop");
  if (!std::ranges::all_of(sampler->config, [](std::uint8_t byte) { return byte == 1; }))
    return out_of_order("the config image was freed");
  return admit(Call{handle_of(sampler->gpu)}, params, 24);
}

}  // extern "C"
