#include "views/json/capture.hpp"

#include "analysis/capture/capture.hpp"
#include "views/json/findings.hpp"
#include "views/json/profile.hpp"

namespace gpusol {
namespace {

void write_recorded_trace(JsonWriter& json, const profiling::RecordedTrace& trace, const Capture& capture) {
  json.key("summary").text(capture.trace_text() +
                           (trace.files.empty() ? "" : fmt::format(" It is in `{}`.", trace.folder)));
  json.key("problem").text(trace.problem);
  json.key("profiler").text(trace.profiler);
  json.key("folder").text(trace.folder);
  json.key("files").texts(trace.files);
  json.key("steps").integer(trace.steps > 0 ? std::optional{trace.steps} : std::nullopt);
  if (capture.profile) {
    // The longest tables are cut. `gpusol profile --json` has all rows.
    json.key("profile").object([&] { write_profile(json, *capture.profile, true); });
  } else {
    json.key("profile").null();
  }
}

void write_stack_summary(JsonWriter& json, const StackSummary& stacks) {
  json.key("summary").text(stacks.text());
  json.key("problem").text(stacks.problem);
  json.key("duration_s").number(stacks.problem.empty() ? stacks.length.count() : Reading{});
  json.key("waited_pct").number(stacks.waited_pct);
  json.key("places").objects(stacks.places, [](JsonWriter& out, const StackPlace& place) {
    out.key("where").text(place.where);
    out.key("file").text(place.file);
    out.key("line").integer(place.line);
    out.key("function").text(place.function);
    out.key("role").text(thread_role_names.at(std::to_underlying(place.role)));
    out.key("share_pct").number(place.share_pct);
  });
}

}  // namespace

void write_capture(JsonWriter& json, const Report& report) {
  if (!report.capture) {
    json.null();
    return;
  }
  const Capture& capture = *report.capture;
  json.object([&] {
    if (capture.trace) {
      json.key("trace").object([&] { write_recorded_trace(json, *capture.trace, capture); });
    } else {
      json.key("trace").null();
    }
    json.key("stacks").object([&] { write_stack_summary(json, capture.stacks); });
    json.key("overturned").objects(capture.overturned, [&](JsonWriter&, const Finding& finding) {
      write_finding(json, finding, report.summary.clock(), &report);
    });
  });
}

}  // namespace gpusol
