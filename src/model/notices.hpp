#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpusol {

/// One kind of thing that was left out of one source.
struct Warning {
  std::string id;
  std::string source;
  std::string message;
  std::uint64_t count = 0;
  std::uint64_t first_line = 0;  ///< 0 when the source has no lines.
};

/// Something that was assumed, or that limits what the figures mean.
struct Note {
  std::string id;
  std::string message;
};

/// The id of the note that so many of a log's rows were left out that it could change the answer.
inline constexpr std::string_view rows_lost_note = "rows-lost";

/// What a reader must know beside the figures.
struct Notices {
  std::vector<Warning> warnings;
  std::vector<Note> notes;
  bool lacks_times = false;  ///< The source has no times and the user gave no interval, so no span is known.
};

}  // namespace gpusol
