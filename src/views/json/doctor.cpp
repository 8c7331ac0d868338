#include "views/json/doctor.hpp"

#include "model/frame_json.hpp"
#include "views/json/frame.hpp"

namespace gpusol {
namespace {

void write_check(JsonWriter& json, const Check& check) {
  json.key("id").text(check.id);
  json.key("status").text(name_of(check.status));
  json.key("detail").text(check.detail);
}

void write_gap(JsonWriter& json, const Gap& gap) {
  json.key("keys").texts(gap.keys);
  json.key("reason").text(name_of(gap.reason));
  json.key("detail").text(gap.detail);
}

void write_checked_gpu(JsonWriter& json, const GpuDoctorReport& gpu) {
  json.key("id").text(gpu.id);
  json.key("index").integer(gpu.index);
  json.key("name").text(gpu.name);
  json.key("sol_source").text(name_of(gpu.sol_source));
  json.key("routes").objects(gpu.routes, write_source_status);
  json.key("missing").objects(gpu.gaps, write_gap);
}

}  // namespace

std::string_view doctor_json(JsonWriter& json, const DoctorReport& report) {
  return document(json, "doctor", [&] {
    json.key("checks").objects(report.checks, write_check);
    json.key("gpus").objects(report.gpus, write_checked_gpu);
    json.key("host").object([&] { json.key("missing").objects(report.host_gaps, write_gap); });
  });
}

std::string_view chip_plan_json(JsonWriter& json, const ChipPlan& plan) {
  return document(json, "counter-plan", [&] {
    json.key("chip").text(plan.chip);
    json.key("cupti").text(plan.library);
    json.key("passes").integer(plan.passes);
    json.key("metrics").texts(plan.metrics);
    json.key("roles").texts(plan.roles);
    json.key("not_supported").texts(plan.roles_left_out);
  });
}

}  // namespace gpusol
