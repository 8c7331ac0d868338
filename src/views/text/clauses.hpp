#pragma once

#include <fmt/ranges.h>

#include "views/text/sentences.hpp"

namespace gpusol {

/// Clauses with commas between them.
class Clauses {
 public:
  /// Adds the clause only if its figure is there.
  void add(Reading figure, Unit unit, fmt::format_string<std::string> clause) {
    if (figure) parts_.push_back(fmt::format(clause, with_unit(figure, unit)));
  }
  void add(std::string clause) { parts_.push_back(std::move(clause)); }

  void move_to(std::vector<Fact>& facts, std::string_view title) {
    if (!parts_.empty()) facts.emplace_back(title, fmt::to_string(fmt::join(parts_, ", ")));
    parts_.clear();
  }

 private:
  std::vector<std::string> parts_;
};

}  // namespace gpusol
