#pragma once

#include "analysis/usage/ledger.hpp"
#include "base/json_writer.hpp"

namespace gpusol {

/// Writes the hours, what the busy ones delivered and "cost" into an open object. Only what `owns_gpus`, such
/// as a node, has installed and unallocated hours.
void write_gpu_hours(JsonWriter& json, const LedgerSum& sum, bool owns_gpus);

/// Writes "shares": each part as a share of the installed hours.
void write_hour_shares(JsonWriter& json, const GpuHours& hours);

}  // namespace gpusol
