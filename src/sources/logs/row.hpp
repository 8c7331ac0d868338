#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.hpp"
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
  friend bool operator==(const RowIdentity&, const RowIdentity&) = default;
};

/// What one line of a log says about one GPU or MIG slice.
struct Row {
  std::uint64_t line = 0;
  std::optional<Timestamp> stamp;
  RowIdentity gpu;
  std::string name;
  std::optional<int> instance_id;
  std::string slice_name;
  std::string pod, name_space, job;
  SolSource sol_source = SolSource::None;
  GpuReadings readings;
  bool starts_round = false;  ///< It follows a header or a date, or begins another scrape.
  bool partial = false;       ///< It holds one metric, and other rows hold the rest of the sample.
  bool unreadable = false;    ///< It holds nothing, but took a GPU's turn.

  /// Like assigning a new row, but the strings keep their memory.
  void clear() {
    for (auto* text :
         {&gpu.node, &gpu.uuid, &gpu.pci_address, &gpu.label, &name, &slice_name, &pod, &name_space, &job}) {
      text->clear();
    }
    stamp.reset();
    gpu.index.reset();
    instance_id.reset();
    sol_source = SolSource::None;
    readings = {};
    starts_round = partial = unreadable = false;
  }
};

class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Overwrites `row` with the next one. False at the end.
  virtual Result<bool> next(Row& row) = 0;
};

}  // namespace gpusol
