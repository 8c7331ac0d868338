#pragma once

#include <set>

#include "sources/prometheus/options.hpp"

namespace gpusol::prometheus {

/// What a query's series are about.
enum class Table : std::uint8_t {
  // The first three say who is there, by how many samples they had. The others give readings.
  OwnGpus,
  OwnHolders,
  DcgmGpus,
  Gpus,
  Workloads,
  Servers,
  Hosts,
  Pods,
  Instances,
  InstanceNames,
};

/// Beside the rows of the catalogue: of a server, and of a GPU.
inline constexpr std::size_t typical_rate_column = 1000, up_column = 1000;

struct Query {
  Table table;
  std::string text;
  std::size_t column = 0;  ///< Its row in the catalogue.
  double scale = 1;
};

/// Stands in a query for the namespaces that have pods on GPUs.
inline constexpr std::string_view namespaces_mark = "@NAMESPACES@";

/// Those that the engine has the metrics for. Where two give the same figure, the first is the better. Each
/// gives one series for a thing, however often that was scraped or relabelled.
std::vector<Query> queries_for(const PrometheusOptions& options, const std::set<std::string>& names);

}  // namespace gpusol::prometheus
