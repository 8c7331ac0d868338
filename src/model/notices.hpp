#pragma once

#include <cstdint>
#include <string>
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

/// What a reader must know beside the figures.
struct Notices {
  std::vector<Warning> warnings;
  std::vector<Note> notes;
};

}  // namespace gpusol
