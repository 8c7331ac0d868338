#pragma once

#include "agent/kept_value.hpp"
#include "agent/question.hpp"

namespace gpusol {

/// Answers for usage and the plan, one at a time. Reading weeks of a fleet takes long, so the sums of the
/// last reading are kept for a while: another price, or another grouping of usage, needs no new one.
class LedgerRoutes {
 public:
  HttpResponse usage(const Question& question);
  HttpResponse plan(const Question& question);

 private:
  struct CountedHours;
  struct CountedDemand;

  KeptValue<CountedHours> hours_;
  KeptValue<CountedDemand> demand_;
};

}  // namespace gpusol
