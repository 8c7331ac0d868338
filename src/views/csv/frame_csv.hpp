#pragma once

#include <string>

#include "model/frame.hpp"

namespace gpusol {

std::string csv_header();

/// A row for each GPU and slice, with the host's figures repeated in each. A frame without a GPU
/// gives one row for the host. A missing figure is an empty cell.
std::string csv_rows(const Frame& frame);

}  // namespace gpusol
