#include <fmt/format.h>

#include "views/text/pages.hpp"

namespace gpusol {

std::string remarks_text(const Remarks& remarks) {
  std::string text;
  for (const auto& note : remarks.notes) text += wrapped("* ", note.message);
  const std::string* source = nullptr;
  for (const auto& warning : remarks.warnings) {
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
