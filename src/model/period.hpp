#pragma once

#include <functional>
#include <span>

#include "model/frame.hpp"
#include "model/metric.hpp"

// A period is a frame that stands for many, and has their rollups. It has no processes.
namespace gpusol {

inline constexpr std::array subjects{Subject::Gpu, Subject::Workload, Subject::Server, Subject::Host};
std::string_view name_of(Subject subject);

struct PeriodColumn {
  std::string key;
  Unit unit;
  bool takes_highest = false;  ///< A total or a code, whose mean says nothing.

  /// The one figure that stands for a period.
  [[nodiscard]] Reading value_of(const Rollup& rollup) const {
    const bool is_burst = key.starts_with("burst.");
    if (takes_highest || (is_burst && key.contains("_max_"))) return rollup.max();
    return is_burst && key.contains("_min_") ? rollup.min() : rollup.mean();
  }
};

/// The subject's rows of the catalogue. A GPU then has the shares of time for its state and throttle reasons,
/// and a workload a column that is 100 for as long as it is there.
std::span<const PeriodColumn> period_columns(Subject subject);
std::optional<std::size_t> find_period_column(Subject subject, std::string_view key);

/// The key of the share of time with one reason for throttling.
std::string throttle_share_key(std::uint64_t bit);
inline constexpr auto named_throttle_bits = std::to_array<std::uint64_t>({0x4, 0x8, 0x10, 0x20, 0x40, 0x80});

/// Null unless the frame is a period.
inline const SubjectRollups* find_rollups(const Frame& frame, Subject subject, std::string_view id) {
  for (const SubjectRollups& rollups : frame.rollups) {
    if (rollups.subject == subject && rollups.id == id) return &rollups;
  }
  return nullptr;
}

/// The share of a frame or a period in which the workload was there.
double present_share(const Frame& frame, const Workload& workload);

/// One subject of a frame or a period, by columns.
struct SubjectRow {
  Subject subject;
  std::string_view id;  ///< Empty for the host.
  Seconds covered;
  std::span<Reading> readings;
  const SubjectRollups* rollups;

  [[nodiscard]] Rollup rollup(std::size_t column) const {
    if (rollups != nullptr) return rollups->columns[column];
    const Reading value = readings[column];
    return value ? Rollup{*value, *value, *value, covered} : Rollup{};
  }
};

/// Each GPU followed by its slices, then workloads, servers and the host.
void read_subjects(const Frame& frame, const std::function<void(const SubjectRow&)>& read);

/// The same, and the frame takes over what `change` leaves in the readings.
void change_subjects(Frame& frame, const std::function<void(const SubjectRow&)>& change);

/// Folds frames of one node, or shorter periods, into a period.
class PeriodBuilder {
 public:
  /// Further workloads, servers or events are left out, so that short jobs cannot fill the memory.
  static constexpr std::size_t max_of_a_kind = 256;

  void add(const Frame& frame);
  [[nodiscard]] Seconds covered() const { return period_.interval; }

  /// Starts the next period.
  Frame take();

 private:
  Frame period_;
};

}  // namespace gpusol
