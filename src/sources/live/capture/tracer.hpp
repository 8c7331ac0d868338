#pragma once

#include <memory>
#include <span>

#include "model/profile/recorded_trace.hpp"
#include "os/fs/temporary_folder.hpp"
#include "os/stop.hpp"
#include "sources/live/capture/trace_folder.hpp"

namespace gpusol {

enum class Profiler : std::uint8_t { Auto, PyTorch, Nsys, Rocprof };

/// What the samples show of the job.
struct JobSigns {
  bool has_no_gpu = false;
  bool is_steady = false;         ///< Its GPU has worked for a while. Without one, it has run for a while.
  bool counters_are_free = true;  ///< PM sampling does not hold them.
};

/// Has one profiler record a short part of a job. The job stays gpusol's own child, with its own output and
/// signals: it only gets a few more variables.
class Tracer {
 public:
  enum class State : std::uint8_t {
    Waiting,
    Ready,  ///< It starts as soon as the counters are free.
    Recording,
    Done,
  };

  virtual ~Tracer() = default;

  /// Does what is due, and never waits for the job. Call it a few times a second, and when `news` can be
  /// read.
  virtual State advance(const JobSigns& signs) = 0;
  [[nodiscard]] virtual int news() const { return -1; }

  /// Call it once, after the job has ended.
  virtual profiling::RecordedTrace finish() = 0;

  /// For the job's environment.
  std::vector<std::pair<std::string, std::string>> variables;
};

/// Each error says why there will be no trace, to stand after "since". Call them before the job starts.
Result<std::unique_ptr<Tracer>> open_pytorch_tracer(TraceFolder folder, TemporaryFolder scratch);
Result<std::unique_ptr<Tracer>> open_nsys_tracer(TraceFolder folder, TemporaryFolder scratch);
Result<std::unique_ptr<Tracer>> open_rocprof_tracer(TraceFolder folder, const TemporaryFolder& scratch);

/// PyTorch's, unless the command shows no sign of PyTorch and a vendor's profiler is installed.
Profiler choose_profiler(std::span<const std::string> command);

}  // namespace gpusol
