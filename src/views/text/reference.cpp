#include "views/text/reference.hpp"

#include <fmt/format.h>

#include "model/catalogue.hpp"
#include "model/series_name.hpp"

namespace gpusol {
namespace {

// Without a prefix, Prometheus does not get them.
std::string reference_table(std::string_view title, const auto& metrics, std::string_view prefix = "") {
  std::string text = fmt::format("\n## {}\n\n| Key | Meaning |{}\n", title,
                                 prefix.empty() ? "\n|---|---|" : " In Prometheus |\n|---|---|---|");
  for (const auto& metric : metrics)
    text += fmt::format("| `{}` | {} |{}\n", metric.key, metric.help,
                        prefix.empty() ? "" : fmt::format(" `{}` |", series_for(prefix, metric.key).name));
  return text;
}

}  // namespace

std::string metric_reference() {
  return "# Reference of metrics\n\n`gpusol generate reference` writes this page. [Metrics](metrics.md) says "
         "how the figures are made.\n" +
         reference_table("GPU", gpu_metrics, "gpusol_gpu") +
         reference_table("Host", host_metrics, "gpusol_host") +
         reference_table("Workload", workload_metrics, "gpusol_workload") +
         reference_table("Process", process_metrics) +
         reference_table("A process on one GPU", gpu_use_metrics) +
         reference_table("Progress", progress_metrics) +
         reference_table("Server", server_metrics, "gpusol_server");
}

}  // namespace gpusol
