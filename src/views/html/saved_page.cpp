#include "views/html/saved_page.hpp"

#include <fmt/format.h>

#include <web_files.hpp>

#include "base/json_writer.hpp"

namespace gpusol {
namespace {

// Inside a script element, only "<" can end the text. JSON has one only in strings, where it can be escaped.
void append_json_element(std::string& page, std::string_view id, std::string_view json) {
  page += fmt::format(R"(<script type="application/json" id="{}">)", id);
  for (std::size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    page.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  page.append(json).append("</script>\n");
}

}  // namespace

std::string saved_page(std::string_view start, std::string_view document, std::string_view zone) {
  std::string page =
      fmt::format("{}\n{}<style>{}</style>\n", start, web_files::saved_html, web_files::page_css);
  JsonWriter json;
  json.text(zone);
  append_json_element(page, "zone", json.finish_line());
  append_json_element(page, "data", document);
  return std::move(page) + fmt::format("<script type=\"module\">{}</script>\n", web_files::saved_js);
}

}  // namespace gpusol
