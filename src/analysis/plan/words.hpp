#pragma once

#include <span>
#include <string>

#include "analysis/plan/plan.hpp"

// The small parts that a plan's sentences are made of.
namespace gpusol::planning {

/// "8", "2.45" or "1,024".
std::string size_words(Reading size);

/// "1 GPU", "2.45 GPUs" or "48 GiB".
std::string amount_words(Reading size, std::string_view unit);

/// "14 days", "30 hours" or "45 minutes", of that many slots.
std::string span_words(Slot count);

/// "2026-01-05", in the user's zone.
std::string date_words(Time time, const PlanOptions& options);

/// "276 GPU-hours ($690)"
std::string hours_words(const PricedHours& hours, const PlanOptions& options);

/// "a, b and c"
std::string listed(std::span<const std::string> parts);

}  // namespace gpusol::planning
