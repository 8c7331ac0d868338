#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "model/figures.hpp"
#include "model/frame.hpp"
#include "model/rollup.hpp"

namespace gpusol {

inline constexpr std::size_t page_width = 80;

/// Spells a time in the user's zone.
using TimeFormat = std::function<std::string(Time)>;

/// The time of a frame: a date where the clock is real, and else "+12.0 s".
std::string frame_time(Time time, Clock clock, const TimeFormat& format);

/// "3", or "3/gi5" for a slice.
std::string label_of(const Frame& frame, std::string_view id);

/// One character for each mean, from 0 to `top`. A missing value leaves a space.
std::string sparkline(std::span<const Rollup> parts, double top);

/// A bar of up to `width` columns for a percentage, padded to that width.
std::string bar(double percentage, std::size_t width);

/// Lines of at most `width` columns. The first starts with `lead`, and the rest are indented as far.
std::string wrapped(std::string_view lead, std::string_view text, std::size_t width = page_width);

}  // namespace gpusol
