#pragma once

#include "views/tui/page.hpp"

// What the screen says in words.
namespace gpusol::tui {

/// Whether it is about this GPU, or one of its slices.
bool concerns(const Finding& finding, const Gpu& gpu);

/// The GPU's state, or its worst fault or finding, in a few words.
Line condition_of(const Page& page, const Gpu& gpu);

/// Whether the GPUs do real work, in one sentence.
Line headline_line(const Frame& frame);

/// Its sign, its title and its GPUs.
Line finding_title(const Frame& frame, const Finding& finding);

/// The title, what was seen and the advice.
void add_finding(Lines& lines, const Frame& frame, const Finding& finding, int width);

/// Its load, and how near it is to its ceiling.
Line server_line(const Page& page, const Server& server);

/// Who holds idle GPUs, and since when. Empty when nobody does.
Line idle_line(const Page& page);

/// Since when it stands, what was seen and what to do.
void add_fault(Lines& lines, const Page& page, const Fault& fault, int width);

/// The hardware's faults, and the sources that do not work with the cause and the fix.
Lines problem_lines(const Page& page, int width);

}  // namespace gpusol::tui
