#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "views/tui/keys.hpp"
#include "views/tui/theme.hpp"

namespace gpusol::tui {

/// One row of text in several styles. Any bytes may go in: it holds only what is safe to show.
class Line {
 public:
  struct Run {
    std::string text;
    int width;
    Style style;
    Target target;
    bool chosen = false;
  };

  Line() = default;
  Line(std::string_view text, Style style = Style::Plain) { add(text, style); }

  Line& add(std::string_view text, Style style = Style::Plain);
  Line& add(Line other);
  Line& repeat(std::string_view glyph, int count, Style style = Style::Plain);

  /// To exactly that width: cut with "…", or filled with spaces on the right or the left.
  Line& fit(int width);
  Line& fit_right(int width);

  /// What a click on it asks for.
  Line& lead_to(Target target);
  Line& choose(bool chosen);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }

 private:
  std::vector<Run> runs_;
  int width_ = 0;
};

using Lines = std::vector<Line>;

/// A figure's text. The dash of a missing one is dim.
Line figure(std::string_view text, Style style = Style::Plain);

/// "70.0/79.6", with the limit dim, or left out if it is a dash.
Line with_limit(const std::string& used, const std::string& limit);

/// A bar for a percentage, and nothing for a missing one. `mark_pct` stands out on it.
Line meter(Reading share_pct, int width, Style style, Reading mark_pct = {});

/// `part` as a percentage of `whole`.
Reading share_of(Reading part, Reading whole);

/// Adds text as lines of that width. The first starts with `lead`, and the rest are indented as far.
void wrap_into(Lines& lines, const Line& lead, std::string_view text, Style style, int width);

/// The action's first key and a word, which can be clicked. The word is its usual one unless given.
Line hint(Action action, std::string_view word = {});

}  // namespace gpusol::tui
