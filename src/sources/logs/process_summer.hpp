#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "sources/logs/row.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// Adds up the rows of one GPU's processes, as `nvidia-smi pmon` and --query-compute-apps list them.
/// Other rows pass through.
class ProcessSummer final : public RowReader {
 public:
  ProcessSummer(std::unique_ptr<RowReader> rows, ReadIssues& issues)
      : rows_{std::move(rows)}, issues_{&issues} {}

  Result<bool> next(Row& row) override;

 private:
  struct Sum {
    Row row;
    std::vector<int> pids;
  };

  void add(const Row& row);
  void end_round();

  std::unique_ptr<RowReader> rows_;
  ReadIssues* issues_;
  std::vector<Sum> sums_;
  std::deque<Row> ready_;
  bool at_end_ = false;
};

}  // namespace gpusol
