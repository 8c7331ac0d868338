#pragma once

#include "agent/question.hpp"

// The routes about a span of the past, for any source that has one. Each can take long.
namespace gpusol {

HttpResponse history_answer(const Question& question);
HttpResponse report_answer(const Question& question);

/// A stream, which `source` must outlive.
HttpResponse recording_answer(FleetSource& source, const HttpRequest& request);

}  // namespace gpusol
