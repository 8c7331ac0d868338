#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/reading.hpp"
#include "base/time.hpp"

// Numbers as people read them. A missing one is always a dash.

namespace gpusol {

inline constexpr double kibibyte = 1024;
inline constexpr double mebibyte = kibibyte * kibibyte;
inline constexpr double gibibyte = kibibyte * mebibyte;

/// What stands in place of a missing number.
inline constexpr const char* dash = "-";

std::string fixed(Reading reading, int decimals);

/// "98%", and "2.6%" under 10.
std::string percent(Reading reading);

/// Three digits that count: "0.0123", "1.14", "50,000".
std::string rounded(Reading reading);

/// Every digit before the point, in groups of three: "12,345".
std::string whole_number(Reading reading);

/// Gibibytes, without the unit.
std::string gibibytes(Reading bytes);

/// "412 MiB" or "70.0 GiB"
std::string byte_size(Reading bytes);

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

}  // namespace gpusol
