#include <set>

#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "views/html/markup.hpp"
#include "views/html/profile_page.hpp"

namespace gpusol {
namespace {

struct RooflinePoint {
  std::string_view name;
  const profiling::OperatorFigures* figures;
  double flops_per_byte, tflops;
};

// Whole powers of ten, laid over some pixels.
struct LogAxis {
  double first_pixel, last_pixel;
  int low = 20, high = -20;

  void include(double value) {
    const double power = std::clamp(std::log10(value), -6.0, 9.0);
    low = std::min(low, static_cast<int>(std::floor(power)));
    high = std::max({high, low + 1, static_cast<int>(std::ceil(power))});
  }

  [[nodiscard]] std::string at(double value) const {
    const double share = std::clamp((std::log10(value) - low) / (high - low), 0.0, 1.0);
    return fixed(first_pixel + (share * (last_pixel - first_pixel)), 1);
  }
};

// Those under a GFLOP/s would only stretch the axis.
std::vector<RooflinePoint> roofline_points(const profiling::GpuProfile& gpu) {
  std::vector<RooflinePoint> points;
  for (const auto& row : gpu.operators) {
    for (const auto& own : row.by_shape) {
      if (own.flops.value_or(0) > 0 && own.bytes.value_or(0) > 0 && own.ns > 0 && *own.flops > own.ns)
        points.push_back({row.name, &own, *own.flops / *own.bytes, *own.flops / own.ns / 1000});
    }
  }
  std::ranges::stable_sort(points, std::greater{},
                           [](const RooflinePoint& point) { return point.figures->ns; });
  points.resize(std::min<std::size_t>(points.size(), 150));
  return points;
}

std::string roofline_grid(const LogAxis& x, const LogAxis& y) {
  std::string grid;
  for (int power = x.low; power <= x.high; ++power) {
    const double value = std::pow(10, power);
    grid +=
        html(R"(<path class="grid" d="M{0} 10V340"/><text x="{0}" y="356" text-anchor="middle">{1}</text>)",
             x.at(value), rounded(value));
  }
  for (int power = y.low; power <= y.high; ++power) {
    const double value = std::pow(10, power);
    grid += html(
        R"(<path class="grid" d="M70 {0}H780"/><text x="62" y="{0}" dy="4" text-anchor="end">{1}</text>)",
        y.at(value), rounded(value));
  }
  return grid +
         R"(<text x="425" y="376" text-anchor="middle">FLOPs for each byte</text>)"
         R"svg(<text transform="translate(12 175) rotate(-90)" text-anchor="middle">TFLOP/s</text>)svg";
}

}  // namespace

std::string roofline_figure(const profiling::GpuProfile& gpu) {
  const auto points = roofline_points(gpu);
  if (points.empty()) return {};
  LogAxis x{70, 780};
  LogAxis y{340, 10};
  const double terabytes_per_s = gpu.chip.peak_bytes_per_s().value_or(0) / 1e12;
  std::set<double> roofs;
  for (const RooflinePoint& point : points) {
    x.include(point.flops_per_byte);
    y.include(point.tflops);
    const double roof = std::round(point.figures->peak_flops.value_or(0) / 1e11) / 10;
    if (roof <= 0 || terabytes_per_s <= 0 || roofs.size() >= 4) continue;
    roofs.insert(roof);
    x.include(roof / terabytes_per_s);
    y.include(roof * 1.3);
  }
  std::string figure =
      R"(<svg class="roofline" viewBox="0 0 800 384" role="img" aria-label="Roofline of the operators">)" +
      roofline_grid(x, y);
  const double left = std::max(std::pow(10, x.low), std::pow(10, y.low) / terabytes_per_s);
  for (const double roof : roofs) {
    figure += html(R"(<path class="roof" d="M{} {}L{} {}H780"/>)", x.at(left), y.at(left * terabytes_per_s),
                   x.at(roof / terabytes_per_s), y.at(roof));
    figure +=
        html(R"(<text x="776" y="{}" dy="-5" text-anchor="end">{}</text>)", y.at(roof), teraflops(roof));
  }
  // The six operators that take longest each get a colour.
  std::vector<std::string_view> named;
  std::string key;
  for (const auto& [name, figures, flops_per_byte, tflops] : points) {
    if (named.size() < 6 && !std::ranges::contains(named, name)) {
      key += html(R"(<span><i class="dot-{}"></i>{}</span>)", named.size(), name);
      named.push_back(name);
    }
    figure += html(R"(<circle class="dot-{}" cx="{}" cy="{}" r="{}"><title>{} {}: {}, {}</title></circle>)",
                   std::ranges::find(named, name) - named.begin(), x.at(flops_per_byte), y.at(tflops),
                   fixed(3 + (13 * std::sqrt(figures->ns / points.front().figures->ns)), 1), name,
                   figures->shapes, profiling::time_text(figures->ns), teraflops(tflops));
  }
  return figure + R"(</svg><p class="key">)" + key +
         R"(</p><p class="dim">A circle is an operator with one shape, and is larger the more time it takes. )"
         "The slope is the limit that memory sets, and each level line the compute peak of one "
         "precision.</p>";
}

}  // namespace gpusol
