#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "sources/logs/round_size.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// Numbers the GPUs of a table without a GPU column, whose rows go round each node's GPUs in turn.
/// Rows that name their GPU pass through.
class GpuNumberer final : public RowReader {
 public:
  GpuNumberer(std::unique_ptr<RowReader> rows, std::optional<int> gpus, ReadIssues& issues)
      : rows_{std::move(rows)}, given_(gpus), issues_{&issues} {}

  Result<bool> next(Row& row) override;

 private:
  struct Node {
    std::deque<Row> ahead;
    std::optional<RoundSize> round;
    std::size_t turn = 0;
    std::vector<Row> last_round;  ///< Kept only where neither times nor headers show where a round starts.
    bool has_headers = false;
    int unrest =
        0;  ///< Rises with each round that `last_round` shows to be incomplete, and falls with any other.
  };

  [[nodiscard]] bool has_enough(const Node& node) const;
  Result<bool> take_row(Node& node, Row& row);
  Result<> queue(const Row& row);
  bool turn_to_next_node();
  Result<> judge(Node& node);
  static Result<std::size_t> rows_before_round(Node& node, const RoundSize& round);

  std::unique_ptr<RowReader> rows_;
  std::optional<std::size_t> given_;
  ReadIssues* issues_;
  std::map<std::string, Node> nodes_;
  Node* current_ = nullptr;
  std::size_t rows_ahead_ = 0;
  bool at_end_ = false;
};

}  // namespace gpusol
