#pragma once

#include <span>

#include "sources/logs/records/record_reader.hpp"

namespace gpusol {

/// The places of the names in a table or record that holds one figure, such as `time,gpu,metric,value`.
struct LongForm {
  std::size_t metric = 0, value = 0;
  std::optional<std::size_t> unit, time;
  std::vector<std::size_t> identities;  ///< They name the GPU, its node or its workload.

  /// Nothing unless one name stands for a figure's name, and one for its value.
  static std::optional<LongForm> of(std::span<const std::string> names);
};

/// Joins rows of one figure each into samples. A sample ends where a figure repeats. It holds all the rows,
/// since an export often has one figure's rows after another's.
class LongFormJoiner {
 public:
  /// `start` has the row's line, and what its prefix said. There must be a cell for each name.
  Result<> add(const LongForm& form, std::span<const std::string> names,
               std::span<const std::string_view> cells, Record start);

  void finish(std::deque<Record>& records);

 private:
  struct Entry {
    Record start;  ///< With the row's identities, and then its times.
    RecordField figure;
    std::size_t identities = 0;
    std::string time;
    double seconds = 0;  ///< If the time is a number.
  };

  std::deque<Entry> entries_;
};

}  // namespace gpusol
