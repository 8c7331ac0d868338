#pragma once

#include <fmt/format.h>

#include "model/notices.hpp"
#include "views/text/sentences.hpp"

namespace gpusol {

std::string escaped(std::string_view text);

/// Markup with every argument escaped, so that outside text stays text.
template <class... Arguments>
std::string html(std::string_view markup, const Arguments&... arguments) {
  return fmt::format(fmt::runtime(markup), escaped(fmt::to_string(arguments))...);
}

/// Nothing without a body.
std::string section(std::string_view title, const std::string& body);

std::string fact_list(std::span<const Fact> facts);

/// With `more` list items after the notes. Nothing if there is no item.
std::string notice_list(const Notices& notices, const std::string& more = "");

/// All before the content, for a page that loads nothing from anywhere.
std::string page_head(std::string_view start, std::string_view title);

}  // namespace gpusol
