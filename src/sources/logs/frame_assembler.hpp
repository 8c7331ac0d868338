#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>

#include "sources/logs/row.hpp"

namespace gpusol {

/// A frame of a log, before it has intervals. Without times in the log its clock is Assumed.
struct RawFrame {
  Frame frame;
  std::uint64_t line = 0;
  std::vector<std::size_t> series;  ///< For each of its GPUs: how many others the log named before that one.
};

class RawFrameSource {
 public:
  virtual ~RawFrameSource() = default;

  /// Overwrites `round` with the next one. False at the end.
  virtual Result<bool> next(RawFrame& round) = 0;
};

/// Gathers the rows that one pass over a node's GPUs produced, and gives each GPU its id.
class FrameAssembler final : public RawFrameSource {
 public:
  explicit FrameAssembler(std::unique_ptr<RowReader> rows) : rows_{std::move(rows)} {}

  Result<bool> next(RawFrame& round) override;

 private:
  struct Series {
    RowIdentity identity;
    std::string id;
    std::optional<int> index;
    std::size_t number = 0;
    Series* successor = nullptr;      ///< What came next last time, and most likely will again.
    std::uint64_t batch = 0;          ///< The last one that it was in.
    std::size_t position = 0;         ///< In that batch.
    bool has_card_row = false;        ///< In that batch.
    std::vector<Workload> workloads;  ///< In that batch. They list no GPUs.
    std::vector<int> new_xids;        ///< In that batch.
    double last_xid = 0;
    double unshown_throttle_pct = 0;
    std::map<int, double> xid_counts;
  };

  Result<bool> read_row();
  [[nodiscard]] bool ends_batch(const Frame& frame) const;
  void add_row(Frame& frame);
  void spread_partial_throttle();
  void note_workload();
  void note_xids();
  void split_by_node(RawFrame& round);
  static void add_workloads_and_events(RawFrame& round, std::span<const Series* const> members);

  std::unique_ptr<RowReader> rows_;
  Row row_;
  Series* series_ = nullptr;  ///< Of `row_`.
  bool row_waits_ = false;
  std::unordered_map<std::string, Series> all_series_;
  std::unordered_map<std::string, int> gpus_of_node_;
  const Series* first_series_ = nullptr;
  std::uint64_t batch_ = 0;
  std::vector<const Series*> members_;  ///< Of the batch, which can span nodes.
  std::deque<RawFrame> ready_;
};

}  // namespace gpusol
