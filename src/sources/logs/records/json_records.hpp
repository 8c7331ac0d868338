#pragma once

#include <simdjson.h>

#include "sources/logs/records/record_reader.hpp"

namespace gpusol {

/// The samples in one object, which may be one itself, or hold them in lists, in columns or under their
/// times. Each starts as a copy of `start`.
Result<std::vector<Record>> records_in_json(simdjson::dom::object object, Record start);

}  // namespace gpusol
