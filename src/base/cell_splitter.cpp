#include "base/cell_splitter.hpp"

#include <bit>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/strings.hpp"

namespace gpusol {
namespace {

struct Places {
  std::uint64_t separators = 0, quotes = 0;
};

// A bit for each of the first 64 bytes. Cells are too short for memchr, whose calls cost more than its
// search.
Places places_in(std::string_view text, char separator) {
  const std::size_t size = std::min(text.size(), 64UZ);
  Places places;
#ifdef __SSE2__
  if (size >= 16) {
    const auto add_from = [&](std::size_t at) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at));
      const auto find = [&](char wanted) {
        return static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted))))
               << at;
      };
      places.separators |= find(separator);
      places.quotes |= find('"');
    };
    for (std::size_t at = 0; at + 16 < size; at += 16) add_from(at);
    add_from(size - 16);
    return places;
  }
#endif
  for (std::size_t at = 0; at < size; ++at) {
    places.separators |= (text[at] == separator ? 1UL : 0UL) << at;
    places.quotes |= (text[at] == '"' ? 1UL : 0UL) << at;
  }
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

// False if the line has a quote after all.
bool CellSplitter::split_without_quotes(std::string_view line, char separator) {
  const char* start = line.data();
  const auto add_up_to = [&](const char* end) {
    // Many logs have one space after each separator, and no other to trim.
    if (start < end && *start == ' ') ++start;
    const std::string_view cell{start, end};
    const bool is_bare = start < end && *start > ' ' && end[-1] > ' ';
    cells_.push_back(is_bare ? cell : trim(cell));
  };
  for (std::size_t block = 0; block < line.size(); block += 64) {
    auto [separators, quotes] = places_in(line.substr(block), separator);
    if (quotes != 0) return false;
    for (; separators != 0; separators &= separators - 1) {
      const char* end = line.data() + block + std::countr_zero(separators);
      add_up_to(end);
      start = end + 1;
    }
  }
  add_up_to(line.data() + line.size());
  return true;
}

[[gnu::flatten]] std::vector<std::string_view>& CellSplitter::split(std::string_view line, char separator) {
  cells_.clear();
  quote_left_open_ = false;
  if (separator == ' ') {
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) cells_.push_back(word);
    return cells_;
  }
  if (split_without_quotes(line, separator)) return cells_;
  cells_.clear();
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
