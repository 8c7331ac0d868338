#include "views/html/agent_page.hpp"

#include <web_files.hpp>

namespace gpusol {

std::optional<WebFile> agent_file(std::string_view path) {
  using namespace web_files;
  if (path == "/") return WebFile{"text/html; charset=utf-8", std::string{served_html}};
  if (path == "/page.css") return WebFile{"text/css; charset=utf-8", std::string{page_css}};
  if (path == "/page.js") return WebFile{"text/javascript; charset=utf-8", std::string{served_js}};
  if (path == "/api/v1/openapi.json") return WebFile{"application/json", std::string{openapi_json}};
  return std::nullopt;
}

}  // namespace gpusol
