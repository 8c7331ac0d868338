#include "views/prometheus/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/utf8.hpp"
#include "model/series_name.hpp"

namespace gpusol::prometheus {

LabelSet LabelSet::with(std::string_view name, std::string_view value) const {
  LabelSet more = *this;
  if (value.empty()) return more;
  more.text_ += fmt::format("{}{}=\"", text_.empty() ? "" : ",", name);
  for (const char c : printable(value)) more.text_.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  more.text_ += '"';
  return more;
}

void Exposition::add(const std::string& name, std::string_view help, const LabelSet& labels, Reading value,
                     bool is_counter) {
  if (!value) return;
  Family& family = families_[name];
  if (family.heading.empty())
    family.heading = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                                 is_counter || name.ends_with("_total") ? "counter" : "gauge");
  family.series.try_emplace(labels.text(), *value);
}

void Exposition::add_keyed(std::string_view prefix, std::string_view key, std::string_view help,
                           const LabelSet& labels, Reading value) {
  if (!value) return;
  const auto [name, divisor] = series_for(prefix, key);
  add(name, help, labels, *value / divisor);
}

std::string Exposition::text() const {
  std::string text;
  for (const auto& [name, family] : families_) {
    text += family.heading;
    for (const auto& [labels, value] : family.series)
      fmt::format_to(std::back_inserter(text), "{}{{{}}} {:.15g}\n", name, labels, value);
  }
  return text;
}

}  // namespace gpusol::prometheus
