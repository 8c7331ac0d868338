#pragma once

#include <string>

namespace gpusol {

struct Capture;

/// What the trace and the stacks show, and where the trace is.
std::string capture_text(const Capture& capture);

}  // namespace gpusol
