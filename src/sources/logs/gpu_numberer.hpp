#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "sources/logs/row.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// Numbers the GPUs of a table without a GPU column, whose rows go round the GPUs in turn.
/// Rows that name their GPU pass through. docs/logs.md says how the size of a round is found.
class GpuNumberer final : public RowReader {
 public:
  GpuNumberer(std::unique_ptr<RowReader> rows, std::optional<int> gpus, ReadIssues& issues)
      : rows_{std::move(rows)}, given_(gpus), issues_{&issues} {}

  Result<bool> next(Row& row) override;

 private:
  Result<> fill(std::size_t count);
  Result<> find_round_size();
  Result<> line_up_round();
  [[nodiscard]] bool opens_round(std::size_t position) const;

  std::unique_ptr<RowReader> rows_;
  std::optional<std::size_t> given_;
  ReadIssues* issues_;
  std::deque<Row> ahead_;
  bool at_end_ = false;
  std::size_t size_ = 0;  ///< Of a round. 0 until a row without a GPU is seen.
  std::size_t turn_ = 0;
  std::optional<Seconds> pause_;  ///< A step in time above this lies between two rounds.
};

}  // namespace gpusol
