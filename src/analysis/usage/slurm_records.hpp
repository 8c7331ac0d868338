#pragma once

#include <unordered_map>
#include <unordered_set>

#include "analysis/series/signal_stats.hpp"
#include "model/frame.hpp"
#include "model/notices.hpp"
#include "model/slurm_job.hpp"

namespace gpusol {

/// Slurm's accounting, as it is joined to frames.
class SlurmRecords {
 public:
  SlurmRecords() = default;
  explicit SlurmRecords(std::vector<SlurmJob> jobs);

  /// Gives each job that ran on the frame's node the GPUs that the frame does not show it to hold, where that
  /// takes no guess about whose work is whose. Each node's frames in the order of time.
  void add_holders(Frame& frame);

  /// The record of a workload, or null. Of a job that ran more than once, the run nearest to `time`.
  [[nodiscard]] const SlurmJob* find(const Workload& workload, Time time) const;

  /// Says what could not be joined within `span`.
  void add_caveats(const Span& span, std::vector<Note>& caveats) const;

 private:
  struct NodeJobs {
    std::vector<std::size_t> waiting;  ///< The last starts first.
    std::vector<std::size_t> running;
  };

  struct Shortfall {
    std::size_t job;
    std::size_t gpus;
  };

  std::vector<Shortfall> shortfalls_in(const Frame& frame);
  void give_gpus(Frame& frame, const Shortfall& shortfall, std::vector<const Gpu*>& unheld);

  std::vector<SlurmJob> jobs_;
  std::vector<bool> was_seen_;
  std::unordered_multimap<std::string, std::size_t> by_id_;
  std::unordered_map<std::string, NodeJobs> by_node_;
  std::string mistimed_job_;                    ///< One that the frames show at another time than its record.
  std::unordered_set<std::string> unrecorded_;  ///< Jobs that only the frames have.
  bool is_given_ = false, has_ambiguous_work_ = false;
};

}  // namespace gpusol
