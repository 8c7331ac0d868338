#include "model/profile/names.hpp"

#include <functional>
#include <utility>

namespace gpusol::profiling {

NameId Names::intern(std::string_view text) {
  if (text.empty()) return 0;
  if (texts_.size() * 2 > slots_.size()) grow();
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(text));
  for (std::size_t at = hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.id == 0) {
      slot = {.hash = hash, .id = static_cast<NameId>(texts_.size())};
      bytes_ += texts_.emplace_back(text).size();
      return slot.id;
    }
    if (slot.hash == hash && texts_[slot.id] == text) return slot.id;
  }
}

void Names::grow() {
  for (const Slot slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
    if (slot.id == 0) continue;
    std::size_t at = slot.hash;
    while (slots_[at & (slots_.size() - 1)].id != 0) ++at;
    slots_[at & (slots_.size() - 1)] = slot;
  }
}

}  // namespace gpusol::profiling
