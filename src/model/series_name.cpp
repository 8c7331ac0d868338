#include "model/series_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gpusol {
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

SeriesName series_for(std::string_view prefix, std::string_view key) {
  const auto* found =
      std::ranges::find_if(base_units, [&](const BaseUnit& unit) { return key.ends_with(unit.ending); });
  const BaseUnit unit = found != base_units.end() ? *found : BaseUnit{};
  std::string name =
      fmt::format("{}_{}{}", prefix, key.substr(0, key.size() - unit.ending.size()), unit.base_ending);
  std::ranges::replace(name, '.', '_');
  return {name, unit.divisor};
}

}  // namespace gpusol
