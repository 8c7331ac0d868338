#pragma once

#include <string>

namespace gpusol {

/// The catalogue as Markdown, which is docs/reference.md.
std::string metric_reference();

}  // namespace gpusol
