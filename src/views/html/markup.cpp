#include "views/html/markup.hpp"

#include <web_files.hpp>

#include "base/utf8.hpp"

namespace gpusol {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (std::string_view{"&<>\"'"}.contains(c)) {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += c;
    }
  }
  return safe;
}

std::string section(std::string_view title, const std::string& body) {
  return body.empty() ? "" : html("<section><h2>{}</h2>", title) + body + "</section>\n";
}

std::string fact_list(std::span<const Fact> facts) {
  std::string list = "<dl>";
  for (const auto& [title, text] : facts) list += html("<dt>{}<dd>{}", title, text);
  return list + "</dl>";
}

std::string notice_list(const Notices& notices, const std::string& more) {
  std::string items;
  for (const auto& note : notices.notes) items += html("<li>{}", note.message);
  items += more;
  for (const auto& warning : notices.warnings)
    items += html("<li>Left out of {}: {} × {}.", warning.source, warning.count, warning.message);
  return items.empty() ? items : R"(<ul class="dim">)" + items + "</ul>";
}

std::string page_head(std::string_view start, std::string_view title) {
  return std::string{start} + R"(
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
)" + html("<title>gpusol: {}</title>", title) +
         fmt::format("<style>{}\n{}</style>\n", web_files::uplot_css, web_files::report_css);
}

}  // namespace gpusol
