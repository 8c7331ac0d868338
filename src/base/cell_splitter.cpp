#include "base/cell_splitter.hpp"

#include <bit>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/strings.hpp"

namespace gpusol {
namespace {

// A bit for each of the first 64 bytes that is `wanted`. Cells are too short for memchr, whose calls cost
// more than its search.
std::uint64_t places_of(std::string_view text, char wanted) {
  const std::size_t size = std::min(text.size(), 64UZ);
  std::uint64_t places = 0;
#ifdef __SSE2__
  if (size >= 16) {
    const auto from = [&](std::size_t at) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at));
      return static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted))))
             << at;
    };
    for (std::size_t at = 0; at + 16 < size; at += 16) places |= from(at);
    return places | from(size - 16);
  }
#endif
  for (std::size_t at = 0; at < size; ++at) places |= (text[at] == wanted ? 1UL : 0UL) << at;
  return places;
}

}  // namespace

// `line` starts after the opening quote.
std::string_view CellSplitter::take_quoted(std::string_view& line) {
  const auto start = unquoted_.size();
  for (;;) {
    quote_left_open_ = !line.contains('"');
    unquoted_ += take_until(line, '"');
    if (!take_prefix(line, "\"")) break;
    unquoted_ += '"';
  }
  return std::string_view{unquoted_}.substr(start);
}

[[gnu::flatten]] std::vector<std::string_view>& CellSplitter::split(std::string_view line, char separator) {
  cells_.clear();
  quote_left_open_ = false;
  if (separator == ' ') {
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) cells_.push_back(word);
    return cells_;
  }
  if (!line.contains('"')) {
    const char* start = line.data();
    const auto add_up_to = [&](const char* end) {
      // Many logs have one space after each separator, and no other to trim.
      if (start < end && *start == ' ') ++start;
      const std::string_view cell{start, end};
      const bool is_bare = start < end && *start > ' ' && end[-1] > ' ';
      cells_.push_back(is_bare ? cell : trim(cell));
    };
    for (std::size_t block = 0; block < line.size(); block += 64) {
      for (auto places = places_of(line.substr(block), separator); places != 0; places &= places - 1) {
        const char* end = line.data() + block + std::countr_zero(places);
        add_up_to(end);
        start = end + 1;
      }
    }
    add_up_to(line.data() + line.size());
    return cells_;
  }
  unquoted_.clear();
  unquoted_.reserve(line.size());  // Cells point into it, so it must not move.
  const auto rest_of_cell = [&] {
    const auto cell = line.substr(0, line.find(separator));
    line.remove_prefix(cell.size());
    return cell;
  };
  for (;; line.remove_prefix(1)) {
    take_while(line, [](char c) { return c == ' '; });
    if (take_prefix(line, "\"")) {
      cells_.push_back(trim(take_quoted(line)));
      rest_of_cell();
    } else {
      cells_.push_back(trim(rest_of_cell()));
    }
    if (line.empty()) return cells_;
  }
}

}  // namespace gpusol
