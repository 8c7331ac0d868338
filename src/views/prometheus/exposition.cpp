#include "views/prometheus/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace gpusol::prometheus {
namespace {

struct BaseUnit {
  std::string_view ending, base_ending;
  double divisor = 1;
};

constexpr auto base_units = std::to_array<BaseUnit>({{"_pct", "_ratio", 100},
                                                     {"_w", "_watts"},
                                                     {"_total_j", "_joules_total"},
                                                     {"_c", "_celsius"},
                                                     {"_mhz", "_hertz", 1e-6},
                                                     {"_tflops", "_flops", 1e-12},
                                                     {"_per_s", "_per_second"},
                                                     {"_s", "_seconds"}});

}  // namespace

LabelSet LabelSet::with(std::string_view name, std::string_view value) const {
  LabelSet more = *this;
  if (value.empty()) return more;
  more.text_ += fmt::format("{}{}=\"", text_.empty() ? "" : ",", name);
  for (const char c : printable(value)) more.text_.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  more.text_ += '"';
  return more;
}

void Exposition::add(const std::string& name, std::string_view help, const LabelSet& labels, Reading value, bool is_counter) {
  if (!value) return;
  Family& family = families_[name];
  if (family.heading.empty())
    family.heading = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, is_counter || name.ends_with("_total") ? "counter" : "gauge");
  family.series.try_emplace(labels.text(), *value);
}

void Exposition::add_keyed(std::string_view prefix, std::string_view key, std::string_view help, const LabelSet& labels, Reading value) {
  if (!value) return;
  const auto* found = std::ranges::find_if(base_units, [&](const BaseUnit& unit) { return key.ends_with(unit.ending); });
  const BaseUnit unit = found != base_units.end() ? *found : BaseUnit{};
  std::string name = fmt::format("{}_{}{}", prefix, key.substr(0, key.size() - unit.ending.size()), unit.base_ending);
  std::ranges::replace(name, '.', '_');
  add(name, help, labels, *value / unit.divisor);
}

std::string Exposition::text() const {
  std::string text;
  for (const auto& [name, family] : families_) {
    text += family.heading;
    for (const auto& [labels, value] : family.series) fmt::format_to(std::back_inserter(text), "{}{{{}}} {:.15g}\n", name, labels, value);
  }
  return text;
}

}  // namespace gpusol::prometheus
