#pragma once

#include "base/time.hpp"
#include "commands/options/option_reader.hpp"

// The values that options take. An error says what would be right.
namespace gpusol {

/// A millisecond at least.
Result<Seconds> parse_span(std::string_view text);

Result<std::uint64_t> parse_count(std::string_view text);

Result<int> parse_gpu_count(std::string_view text);

Result<int> parse_pid(std::string_view text);

/// A count of tokens, requests or GPUs, for arithmetic.
Result<double> parse_size(std::string_view text);

Result<double> parse_positive(std::string_view text);

/// In MB/s. The case tells bits from bytes.
Result<double> parse_rate(std::string_view text);

inline constexpr Option network_limit_option =
    setting("network-limit", "RATE",
            "The most that a node's network can carry, such as 100Gb/s (default: the speed of its links)");
inline constexpr Option storage_limit_option =
    setting("storage-limit", "RATE", "The most that a node's storage can carry, such as 2GB/s");

Result<std::string> parse_existing_path(std::string_view text);

enum class OutputFormat : std::uint8_t { AsText, AsJson, AsCsv };

/// For a command that has both --json and --csv.
OutputFormat read_output_format(OptionReader& options);

}  // namespace gpusol
