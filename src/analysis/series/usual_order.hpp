#pragma once

#include <string>

#include "base/prefetch.hpp"
#include "base/strings.hpp"

namespace gpusol {

/// Finds the item with that id without a look-up, if it followed `last` the time before. Sources list their
/// GPUs in the same order again and again. Items have an `id` and a `successor`, and must stay in place.
template <class Item>
Item& next_in_usual_order(Item*& last, const std::string& id, const auto& look_up) {
  Item* item = last != nullptr ? last->successor : nullptr;
  if (item == nullptr || !same_text(item->id, id)) {
    item = &look_up();
    if (last != nullptr) last->successor = item;
  }
  last = item;
  return *item;
}

/// Starts to load the second item after `item`. `prefetch_parts` is to load what the first one points to.
void prefetch_successors(const auto& item, const auto& prefetch_parts) {
  if (item.successor == nullptr) return;
  if (item.successor->successor != nullptr) prefetch(*item.successor->successor);
  prefetch_parts(*item.successor);
}

}  // namespace gpusol
