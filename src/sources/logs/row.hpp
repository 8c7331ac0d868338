#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "base/strings.hpp"
#include "model/frame.hpp"

namespace gpusol {

struct Timestamp {
  Time time;
  Clock clock = Clock::Utc;
};

/// Which GPU a row is about, as far as the log says.
struct RowIdentity {
  std::string node;
  std::string uuid;
  std::optional<int> index;
  std::string pci_address;
  std::string label;  ///< Any other name for it.

  [[nodiscard]] bool names_gpu() const {
    return index || !uuid.empty() || !pci_address.empty() || !label.empty();
  }
  [[gnu::always_inline]] friend bool operator==(const RowIdentity& a, const RowIdentity& b) {
    return a.index == b.index && same_text(a.node, b.node) && same_text(a.uuid, b.uuid) &&
           same_text(a.pci_address, b.pci_address) && same_text(a.label, b.label);
  }
};

/// What one line of a log says about one GPU or MIG slice.
struct Row {
  std::uint64_t line = 0;
  std::optional<Timestamp> stamp;
  RowIdentity gpu;
  std::string name;
  std::optional<int> instance_id;
  std::string slice_name;
  std::string pod, name_space, job, user;
  std::string label;  ///< The value of the one that the options name.
  int pid = 0;
  int xid = 0;  ///< With `xid_count`: how many errors of that number the exporter has counted.
  double xid_count = 0;
  std::uint32_t throttle_unlogged = 0;
  std::uint32_t partial_throttle = 0;  ///< A reason in the mask that held for only this share of the time.
  double partial_throttle_pct = 0;
  SolSource sol_source = SolSource::None;
  GpuReadings readings;
  bool starts_round = false;  ///< It follows a header or a date, or begins another scrape.
  bool partial = false;       ///< It holds one metric, and other rows hold the rest of the sample.
  bool of_process = false;    ///< It holds one process's part of the GPU's figures.
  bool unreadable = false;    ///< It holds nothing, but took a GPU's turn.

  /// Like assigning a new row, but the strings keep their memory.
  void clear() {
    for (auto* text : {&gpu.node, &gpu.uuid, &gpu.pci_address, &gpu.label, &name, &slice_name, &pod,
                       &name_space, &job, &user, &label}) {
      text->clear();
    }
    stamp.reset();
    gpu.index.reset();
    instance_id.reset();
    sol_source = SolSource::None;
    static constexpr GpuReadings none;
    readings = none;
    pid = xid = 0;
    throttle_unlogged = partial_throttle = 0;
    starts_round = partial = of_process = unreadable = false;
  }
};

/// The error for a log that has begun, but has no sample yet.
inline constexpr std::string_view no_samples = "it holds no samples. Check the command that wrote it";

class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Overwrites `row` with the next one. False at the end.
  virtual Result<bool> next(Row& row) = 0;
};

}  // namespace gpusol
