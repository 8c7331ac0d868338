#include "views/html/agent_page.hpp"

#include <fmt/format.h>

#include <web_files.hpp>

namespace gpusol {

std::optional<WebFile> agent_file(std::string_view path) {
  using namespace web_files;
  if (path == "/") return WebFile{"text/html; charset=utf-8", std::string{agent_html}};
  if (path == "/api/v1/openapi.json") return WebFile{"application/json", std::string{openapi_json}};
  if (path == "/page.css")
    return WebFile{"text/css; charset=utf-8", fmt::format("{}\n{}{}", uplot_css, report_css, agent_css)};
  constexpr std::string_view script = "text/javascript; charset=utf-8";
  if (path == "/uplot.js") return WebFile{script, fmt::format("/*\n{}*/\n{}", uplot_licence, uplot_js)};
  for (const auto& [name, content] : {std::pair{"/agent.js", agent_js},
                                      {"/charts.js", charts_js},
                                      {"/dom.js", dom_js},
                                      {"/live.js", live_js},
                                      {"/trends.js", trends_js}}) {
    if (path == name) return WebFile{script, std::string{content}};
  }
  return std::nullopt;
}

}  // namespace gpusol
