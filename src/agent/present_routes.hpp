#pragma once

#include "agent/question.hpp"

// The routes about now, for any source.
namespace gpusol {

HttpResponse about_answer(const AgentSettings& settings, const SourceFacts& facts);

HttpResponse fleet_answer(const Question& question);

/// The latest frame of the one node that the request's scope is on.
HttpResponse frame_answer(FleetSource& source, const HttpRequest& request, bool with_arguments);

}  // namespace gpusol
