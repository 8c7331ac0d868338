#include "views/json/verification.hpp"

namespace gpusol {
namespace {

void write_trial(JsonWriter& json, const Trial& trial, double tolerance) {
  json.key("load").text(trial.load->id);
  json.key("route").text(name_of(trial.route));
  json.key("counter").text(gpu_metrics.at(gpu_metric_index(trial.load->counter)).key);
  json.key("busy_pct").number(trial.busy_pct);
  json.key("reading_pct").number(trial.reading_pct);
  json.key("arithmetic_pct").number(trial.arithmetic_pct);
  json.key("difference_points").number(trial.difference());
  json.key(trial.load->work == Work::Copy ? "bytes_per_s" : "flops_per_s").number(trial.work_per_s);
  json.key("sm_clock_mhz").number(trial.sm_clock_mhz);
  json.key("measured_clock_mhz").number(trial.measured_clock_mhz);
  json.key("ok").boolean(trial.holds(tolerance));
  json.key("missing").object([&] {
    if (!trial.busy_pct) json.key("busy_pct").text(name_of(trial.busy_pct.reason()));
    if (!trial.reading_pct) json.key("reading_pct").text(name_of(trial.reading_pct.reason()));
  });
}

void write_unchecked(JsonWriter& json, const Unchecked& unchecked) {
  json.key("what").text(unchecked.what);
  json.key("why").text(unchecked.why);
}

}  // namespace

std::string_view verification_json(JsonWriter& json, const Verification& verification) {
  return document(json, "verify", [&] {
    json.key("ok").boolean(verification.trials() > 0 && verification.failures() == 0);
    json.key("tolerance_points").number(verification.tolerance);
    json.key("gpus").objects(verification.gpus, [&](JsonWriter&, const GpuVerification& gpu) {
      json.key("id").text(gpu.id);
      json.key("index").integer(gpu.index);
      json.key("name").text(gpu.name);
      json.key("trials").objects(gpu.trials, [&](JsonWriter&, const Trial& trial) {
        write_trial(json, trial, verification.tolerance);
      });
      json.key("not_checked").objects(gpu.unchecked, write_unchecked);
    });
  });
}

}  // namespace gpusol
