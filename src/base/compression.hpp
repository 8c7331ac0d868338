#pragma once

#include <optional>
#include <string>

// Small blocks in zstd, with a checksum.
namespace gpusol {

std::string compress_block(std::string_view bytes);

/// Nothing if it is damaged, or would be over `limit` bytes.
std::optional<std::string> expand_block(std::string_view block, std::size_t limit);

}  // namespace gpusol
