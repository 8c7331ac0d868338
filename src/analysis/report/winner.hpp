#pragma once

#include "analysis/report/comparison.hpp"

namespace gpusol {

/// Sets the verdict, the winner and the notes from the comparison's figures. Only work done names a winner:
/// steps a second do not, since a step can hold any amount of work.
void name_winner(const ComparedRuns& runs, Comparison& comparison);

}  // namespace gpusol
