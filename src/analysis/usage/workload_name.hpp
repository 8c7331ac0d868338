#pragma once

#include "model/frame.hpp"

namespace gpusol {

/// The name under which a workload is listed, with the others of its kind.
struct WorkloadName {
  std::string name;    ///< "ml/llm" for the pods of a controller, "slurm/4411" or "node1/process/812".
  std::string object;  ///< In Kubernetes such as "deployment/llm", by its pods' names. Else its own name.
};

/// All pods of a Deployment, a StatefulSet or a job have one name. A training job's master and workers are
/// one job.
WorkloadName name_workload(const std::string& node, const Workload& workload);

/// The same, but each replica of a service is a job of its own.
WorkloadName name_job(const std::string& node, const Workload& workload);

}  // namespace gpusol
