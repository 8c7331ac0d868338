#include "views/text/notices.hpp"

#include <fmt/format.h>

#include "views/text/format.hpp"

namespace gpusol {

std::string notices_text(const Notices& notices) {
  std::string text;
  for (const auto& note : notices.notes) text += wrapped("* ", note.message);
  const std::string* source = nullptr;
  for (const auto& warning : notices.warnings) {
    if (source == nullptr || *source != warning.source) {
      text +=
          wrapped("", warning.source.empty() ? "Left out:" : fmt::format("Left out of {}:", warning.source));
    }
    source = &warning.source;
    text += wrapped(fmt::format("{:>8} × ", warning.count),
                    warning.first_line > 0
                        ? fmt::format("{} (first on line {})", warning.message, warning.first_line)
                        : warning.message);
  }
  return text;
}

}  // namespace gpusol
