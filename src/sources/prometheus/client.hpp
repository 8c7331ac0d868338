#pragma once

#include <set>

#include "sources/prometheus/exposition.hpp"
#include "sources/prometheus/options.hpp"

// Prometheus's query API. What may pass, such as a refused connection or status 503, is tried four times.
namespace gpusol::prometheus {

/// The ends of `count` steps.
struct Steps {
  Time first;
  std::chrono::seconds length;
  std::size_t count;

  [[nodiscard]] Time at(std::size_t step) const { return first + (static_cast<std::int64_t>(step) * length); }
};

struct Answer {
  struct Series {
    Labels labels;
    std::vector<float> values;  ///< For each step. NaN where it has none.
  };

  std::vector<Series> series;
  std::string warning;  ///< Set if the engine says that it left something out.
};

Result<Answer> query_range(const PrometheusOptions& options, const std::string& query, const Steps& steps);

/// Of all metrics that it has between the options' times.
Result<std::set<std::string>> metric_names(const PrometheusOptions& options);

}  // namespace gpusol::prometheus
