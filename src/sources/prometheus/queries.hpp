#pragma once

#include <span>

#include "sources/prometheus/options.hpp"

namespace gpusol::prometheus {

/// What a query's series are about.
enum class Table : std::uint8_t {
  // These say who is there, by how many samples they had.
  OwnGpus,
  OwnSlices,
  OwnHolders,
  DcgmGpus,
  // These give readings.
  Gpus,
  Workloads,
  Servers,
  Engines,  ///< An inference server's own series.
  Hosts,
  Pods,
  Instances,
  // These tie names together.
  InstanceNames,
  Targets,
  PodLabels,
};

/// Beside the rows of the catalogue: of a server, of a GPU, and of a host.
inline constexpr std::size_t typical_rate_column = 1000, up_column = 1000, rdma_link_column = 1000;

struct Query {
  Table table;
  std::string metric;
  std::string text;
  std::size_t column = 0;  ///< Its row in the catalogue.
  double scale = 1;
  bool is_needed = false;  ///< Without its answer, the others for that time are of no use.
};

/// These stand in a query for what earlier answers tell: the namespaces that have pods on GPUs, the scrape
/// jobs of dcgm-exporter, and node_exporter's instances on nodes with GPUs.
inline constexpr std::string_view namespaces_mark = "@NAMESPACES@", jobs_mark = "@JOBS@",
                                  instances_mark = "@INSTANCES@";

/// Those that the engine has the metrics for, in any case. Where two give the same figure, the first is the
/// better. Each gives one series for a thing, however often that was scraped or relabelled.
std::vector<Query> queries_for(const PrometheusOptions& options, std::span<const std::string> metrics);

}  // namespace gpusol::prometheus
