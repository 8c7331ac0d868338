#pragma once

#include <array>
#include <numeric>
#include <utility>

#include "analysis/profile/chip.hpp"
#include "model/profile/trace.hpp"

// What one GPU did in one trace. It is small, and keeps nothing of the trace. Times are in nanoseconds.
namespace gpusol::profiling {

/// Each moment of a GPU's time is in exactly one of these. From `Loader` on, they are causes of idle time.
enum class Part : std::uint8_t {
  Compute,
  Communication,  ///< While no compute kernel runs.
  Copy,           ///< Copies and memsets, while no kernel runs.
  Loader,
  Launch,
  Sync,
  Cpu,
  BetweenKernels,
  Queued,
  StartUp,
  Unknown,
};

struct PartInfo {
  Part part;
  std::string_view name, title;
  std::string_view phrase;  ///< To stand in a sentence.

  [[nodiscard]] constexpr bool is_idle() const { return part >= Part::Loader; }
};

inline constexpr auto all_parts = std::to_array<PartInfo>({
    {Part::Compute, "compute", "Compute", "compute"},
    {Part::Communication, "exposed-communication", "Exposed communication", "exposed communication"},
    {Part::Copy, "copies", "Copies", "copies"},
    {Part::Loader, "data-loader", "Idle: DataLoader", "waiting for the DataLoader"},
    {Part::Launch, "launch", "Idle: launches", "waiting for launches"},
    {Part::Sync, "sync", "Idle: after a sync", "waiting after syncs"},
    {Part::Cpu, "cpu", "Idle: other CPU work", "waiting for other CPU work"},
    {Part::BetweenKernels, "between-kernels", "Idle: between kernels", "the gaps between kernels"},
    {Part::Queued, "queued", "Idle: with work queued", "idling with work queued"},
    {Part::StartUp, "start-up", "Idle: start-up", "start-up"},
    {Part::Unknown, "unknown", "Idle: unknown cause", "idling for an unknown cause"},
});

template <class T>
struct ByPart {
  std::array<T, all_parts.size()> values{};

  T& operator[](Part part) { return values.at(std::to_underlying(part)); }
  const T& operator[](Part part) const { return values.at(std::to_underlying(part)); }
};

struct Split : ByPart<double> {
  [[nodiscard]] double total() const { return std::accumulate(values.begin(), values.end(), 0.0); }
  [[nodiscard]] double idle() const {
    return std::accumulate(values.begin() + std::to_underlying(Part::Loader), values.end(), 0.0);
  }
  [[nodiscard]] Reading share_pct(double ns) const { return 100 * ns / total(); }
};

struct PlaceTime {
  std::string where;
  double ns = 0;
};

/// Time that one cause takes, and where.
struct Loss {
  double ns = 0;
  std::size_t count = 0;  ///< Of gaps, kernels or copies.
  double longest_ns = 0;
  double longest_at_ns = 0;       ///< From the first event of the trace.
  std::vector<PlaceTime> places;  ///< The largest few.
  std::string subject;            ///< The kernel, operator or shape with the largest part.

  [[nodiscard]] std::string where() const { return places.empty() ? "" : places.front().where; }
};

/// Kernels that share a weakness or a limit.
struct KernelGroup {
  Loss time;
  double saving_ns = 0;  ///< What a fix could gain at most.
};

struct CopyRow {
  Direction direction = Direction::Unknown;
  bool is_pageable = false;
  std::size_t calls = 0;
  double ns = 0;
  Reading bytes = 0.0;
  Loss exposed;  ///< In the steady part.
};

/// What findings judge: the trace without a cold start or a cut edge.
struct Steady {
  double from_ns = 0, to_ns = 0;  ///< From the first event of the trace.
  std::size_t steps = 0;
  bool has_whole_steps = false;
  std::string marked_by;
  bool is_cold_start = false;  ///< Then nothing is steady, and this is all of the trace.
  Split split;
  ByPart<Loss> losses;
  bool loader_is_in_background = false;  ///< Its thread launches no kernel.
  bool loader_has_workers = false;
  double communication_ns = 0;  ///< Hidden or not.
  std::size_t collectives = 0;
  Reading
      cpu_slack_ns;  ///< The most that the CPU can have waited for the GPU, and so that faster kernels save.
  KernelGroup fp32, misaligned, small, unfused, matrix_vector, compute_bound, memory_bound, far_from_peak;

  /// For one step, where there are steps.
  [[nodiscard]] double per_step(double ns) const {
    return ns / static_cast<double>(std::max<std::size_t>(1, steps));
  }
};

struct StepRow {
  double from_ns = 0;
  bool is_steady = false;
  Split split;
};

struct Sol {
  Reading compute_pct, memory_pct;

  [[nodiscard]] Reading highest() const {
    return compute_pct && memory_pct ? Reading{std::max(*compute_pct, *memory_pct)}
                                     : compute_pct.or_else(memory_pct);
  }
};

struct KernelRow {
  std::string name, short_name;
  double calls = 0, ns = 0, steady_ns = 0;
  Sol sol;  ///< This and the rest are from Nsight Compute.
  Reading dram_pct;
  Reading speedup_pct;  ///< The share of its time that Nsight Compute expects its hint to save.
  std::string_view limiter;
  std::string hint;
};

/// The kernels of an operator's calls: of all, or of those with one shape.
struct OperatorFigures {
  std::string shapes, where;
  std::size_t calls = 0;
  double ns = 0, steady_ns = 0;
  Reading flops, bytes;
  Sol sol;
  Reading peak_flops;  ///< For its precision.
};

struct OperatorRow : OperatorFigures {
  std::string name;
  std::vector<OperatorFigures> by_shape;  ///< The longest few.
};

struct CollectiveRow {
  std::string name;
  std::uint32_t group_size = 0;
  std::size_t calls = 0;
  double ns = 0;
  Reading bytes = 0.0;
  Reading bus_bytes_per_s, best_bus_bytes_per_s;
};

/// Over the whole file. All are missing in a file without a timeline.
struct TimeTotals {
  Reading span, busy, idle, compute, communication, exposed_communication, memcpy;
};

/// What the profiler was set to record.
struct Recorded {
  bool timeline = false, launches = false, operators = false, shapes = false, grids = false;
  bool stacks = false, traced_stacks = false, call_lines = false;
  bool lost_graphs = false;  ///< Graphs were launched of which nothing is in the trace.
  bool graph_kernels = false, whole_graphs = false, counters = false, counter_ranges = false;
};

struct GpuProfile {
  std::string file;
  std::string_view format;
  std::optional<int> rank, world_size;
  std::optional<int> device;  ///< None in a trace without GPU work, and in a summary.
  std::string id, label;      ///< Such as "3" and "rank 3". They differ between the GPUs of a profile.
  std::string name;
  Chip chip;
  Recorded recorded;
  bool is_incomplete = false;

  double kernel_count = 0, kernel_ns = 0;
  Reading unlinked_kernels, without_operator_pct;
  TimeTotals time;
  std::size_t step_count = 0;  ///< Of ProfilerStep ranges on the CPU.
  Reading median_step_ns;
  ByPart<Loss> losses;  ///< Over the whole file.

  Steady steady;
  std::vector<StepRow> steps;  ///< On the GPU's clock.

  // The longest first.
  std::vector<KernelRow> kernels;
  std::vector<OperatorRow> operators;
  std::vector<CollectiveRow> collectives;
  std::vector<CopyRow> copies;
  std::vector<PlaceTime> cpu;  ///< Only where the file has no GPU work to show.
  double cpu_ns = 0;           ///< What those are shares of.

  struct {
    Reading calls, flops, ns;
  } gemm;
};

/// One for each GPU that did work, or one without a device.
std::vector<GpuProfile> analyse_trace(Trace trace, const ChipOptions& options);

}  // namespace gpusol::profiling
