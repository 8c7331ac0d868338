#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/reading.hpp"
#include "model/time.hpp"

// Figures as people read them. A missing one is always a dash.
namespace gpusol {

inline constexpr std::size_t page_width = 80;

/// Spells a time in the user's zone.
using TimeFormat = std::function<std::string(Time)>;

/// The time of a frame: a date where the clock is real, and else "+12.0 s".
std::string frame_time(Time time, Clock clock, const TimeFormat& format);

std::string fixed(Reading reading, int decimals);

/// "98%", and "2.6%" under 10.
std::string percent(Reading reading);

/// The same, with "≥" in front of a lower bound.
std::string compute_sol(Reading reading, bool lower_bound);

/// Gibibytes, without the unit.
std::string gibibytes(Reading bytes);

/// "210 MB/s"
std::string byte_rate(Reading bytes_per_s);

/// "104 TFLOP/s"
std::string teraflops(Reading tflops);

/// "70.0/79.6", or only the first when the second is a dash.
std::string out_of(std::string_view used, std::string_view total);

/// "45 s", "7 min 19 s", "3 h 24 min" or "29 d 3 h".
std::string duration(Seconds span);

/// "3 GPUs"
std::string counted(std::uint64_t count, std::string_view noun);

/// "3", or the start of the id when a GPU has no index.
std::string gpu_label(std::optional<int> index, std::string_view id);

/// The name without "NVIDIA ".
std::string_view short_gpu_name(std::string_view name);

/// One character for each value, from 0 to `top`. A missing value leaves a space.
std::string sparkline(std::span<const Reading> values, double top);

/// A bar of up to `width` columns for a percentage, padded to that width.
std::string bar(double percentage, std::size_t width);

/// Lines of at most the page's width. The first starts with `lead`, and the rest are indented as far.
std::string wrapped(std::string_view lead, std::string_view text);

}  // namespace gpusol
