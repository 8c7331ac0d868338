#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace gpusol::profiling {

/// A text in `Names`. 0 is the empty one.
using NameId = std::uint32_t;

/// Keeps each distinct text of a trace once. A text stays where it is for as long as the table lives.
class Names {
 public:
  NameId intern(std::string_view text);

  [[nodiscard]] std::string_view operator[](NameId id) const { return texts_[id]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    NameId id = 0;
  };

  void grow();

  std::deque<std::string> texts_{1};
  std::vector<Slot> slots_{1024};  ///< Open addressing: every event of a trace looks up a text or more.
  std::size_t bytes_ = 0;
};

}  // namespace gpusol::profiling
