#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "base/reading.hpp"
#include "model/notices.hpp"
#include "model/profile/names.hpp"

// What a profiler recorded, whichever profiler it was.
namespace gpusol::profiling {

using Nanos = std::int64_t;

/// No time is further from 0, so the difference of two never overflows.
inline constexpr Nanos max_time = 4'000'000'000'000'000'000;

struct Interval {
  Nanos start = 0, end = 0;

  [[nodiscard]] constexpr Nanos length() const { return std::max<Nanos>(0, end - start); }
  /// The length for sums, which are exact up to 104 days and cannot overflow.
  [[nodiscard]] constexpr double ns() const { return static_cast<double>(length()); }
  [[nodiscard]] constexpr Interval within(Interval other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
};

/// `Graph` is a whole replay whose kernels were not recorded.
enum class WorkKind : std::uint8_t { Kernel, Copy, Memset, Graph };
enum class Direction : std::uint8_t { Unknown, ToDevice, ToHost, Within, Peer };

/// Something that ran on a GPU.
struct GpuWork {
  Interval time;
  Reading bytes;
  NameId name = 0;
  std::uint32_t correlation = 0;  ///< Equals its launch call's, within a process. 0 is none.
  std::uint32_t process = 0;
  std::uint32_t stream = 0;
  std::uint32_t blocks = 0;  ///< 0 is not known.
  std::uint32_t details = 0;
  int device = 0;
  WorkKind kind = WorkKind::Kernel;
  Direction direction = Direction::Unknown;
  bool is_pageable = false;
};

/// A `Call` is one to CUDA or HIP, and a `Frame` is a Python function's.
enum class RangeKind : std::uint8_t { Annotation, Frame, Operator, Call };

/// Something that a CPU thread was in. A trace has millions, so two members serve several kinds.
struct CpuRange {
  Interval time;
  NameId name = 0;
  /// A call's correlation, the name of the place that called a frame, or else an index of `Trace::details`.
  std::uint32_t detail = 0;
  /// The blocks that a call launches, or autograd's sequence number of an operator plus 1. 0 is none.
  std::uint32_t number = 0;
  std::uint16_t thread = 0;
  RangeKind kind = RangeKind::Annotation;
  bool is_backward = false;
};

/// An operator's inputs are four parallel lists, kept as their JSON until they are needed.
struct Details {
  NameId dims = 0, types = 0, strides = 0, values = 0;
  NameId stack = 0;              ///< Frames, innermost first, with ';' between them.
  std::uint32_t collective = 0;  ///< An index of `Trace::collectives`.
};

struct Collective {
  NameId name = 0, type = 0;
  std::uint32_t group_size = 0;
  Reading elements;  ///< Of the larger of its two buffers.
};

/// 0 is not known.
struct Device {
  int id = 0;
  std::string name;
  int major = 0, minor = 0, sms = 0;
  double memory_bytes = 0;
};

/// A row of a summary that has no timeline.
struct Total {
  enum class Of : std::uint8_t { Kernel, Copy, Call };
  Of of = Of::Kernel;
  Direction direction = Direction::Unknown;
  NameId name = 0;
  double calls = 0, ns = 0;
};

/// One launch as Nsight Compute measured it.
struct MeasuredLaunch {
  NameId name = 0;
  NameId hint = 0;  ///< The text of Nsight Compute's rule that promises the most.
  int device = 0;
  Reading ns, compute_pct, memory_pct, dram_pct, waves;
  Reading speedup_pct;  ///< That rule's estimate for the whole kernel, where it has one.
};

struct Trace {
  std::string file;
  std::string_view format;
  std::optional<int> rank, world_size;
  std::vector<Device> devices;

  Names names;
  std::vector<GpuWork> work;
  std::vector<CpuRange> ranges;
  std::vector<std::uint32_t> thread_processes;  ///< By `CpuRange::thread`.
  std::vector<Details> details{1};              ///< The first has nothing, as has the first collective.
  std::vector<Collective> collectives{1};
  Nanos first_event = max_time;  ///< Where a timeline viewer's clock starts.

  std::vector<Total> totals;
  std::vector<MeasuredLaunch> measured;

  std::vector<Warning> warnings;
  bool is_incomplete = false;       ///< So much was lost that it could change the answer.
  bool has_counter_ranges = false;  ///< In place of kernels.
};

}  // namespace gpusol::profiling
