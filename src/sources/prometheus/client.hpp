#pragma once

#include "sources/prometheus/exposition.hpp"
#include "sources/prometheus/options.hpp"

// Prometheus's query API. What may pass, such as a refused connection or status 503, is tried four times,
// with the waits that Retry-After asks for.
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

struct QueryError {
  std::string message;
  bool is_too_large = false;  ///< The engine may answer for a shorter range.
  bool is_refusal = false;    ///< The engine has answered that it will not.
};

std::expected<Answer, QueryError> query_range(const PrometheusOptions& options, const std::string& query,
                                              const Steps& steps);

struct LabelValues {
  std::vector<std::string> values;
  std::string warning;
};

/// Those between the options' times, of the series that fit `selector`, or of all if that is empty.
Result<LabelValues> label_values(const PrometheusOptions& options, std::string_view label,
                                 std::string_view selector = "");

}  // namespace gpusol::prometheus
