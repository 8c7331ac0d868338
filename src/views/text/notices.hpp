#pragma once

#include <string>

#include "model/notices.hpp"

namespace gpusol {

std::string notices_text(const Notices& notices);

}  // namespace gpusol
