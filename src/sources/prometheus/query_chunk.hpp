#pragma once

#include "model/frame.hpp"
#include "sources/prometheus/client.hpp"
#include "sources/prometheus/queries.hpp"

namespace gpusol::prometheus {

/// The answers for some steps, joined into nodes.
class QueryChunk {
 public:
  /// `homes` has each GPU's node by its UUID, and keeps it over all chunks: an exporter's pod changes its
  /// name.
  QueryChunk(const Steps& steps, std::map<std::string, std::string>& homes) : steps_{steps}, homes_{&homes} {}

  /// In the order of `queries_for`.
  void add(const Query& query, Answer answer);

  /// Of the pods on GPUs, as a regular expression.
  [[nodiscard]] std::string namespaces() const;

  /// Call it once, after the last `add`.
  void join();

  /// By time, and then by node. False at the end.
  bool next(Frame& frame);

  [[nodiscard]] const Steps& steps() const { return steps_; }
  [[nodiscard]] std::size_t gpu_count() const { return gpus_.size(); }

 private:
  using Values = std::vector<float>;

  struct Column {
    std::size_t row;
    double scale;
    Values values;
  };
  using Columns = std::vector<Column>;

  struct Holder {
    Workload identity;
    Values samples;
    std::array<const Columns*, 2> columns{};
  };

  struct DeviceEntry {
    Gpu identity;
    bool is_own = false;
    Values samples;
    std::vector<Holder> holders;
    const Columns* columns = nullptr;
    std::map<int, std::pair<Slice, const Columns*>> slices;
  };

  struct Node {
    std::string name;
    std::vector<const DeviceEntry*> gpus;
    std::array<const Columns*, 2> columns{};
    std::vector<std::pair<Server, const Columns*>> servers;
  };

  DeviceEntry& add_gpu(const std::string& uuid, std::string_view node, const Values& samples);
  void add_own_gpu(const Answer::Series& series);
  void add_own_holder(Answer::Series series);
  void add_dcgm_gpu(Answer::Series series);
  [[nodiscard]] const Columns* columns_of(Table table, const std::string& key) const;
  void fill(Frame& frame, const Node& node) const;
  void fill_workloads(Frame& frame, const DeviceEntry& gpu) const;

  Steps steps_;
  std::map<std::string, std::string>* homes_;
  std::map<std::string, DeviceEntry> gpus_;
  std::map<std::pair<Table, std::string>, Columns> columns_;
  std::map<std::string, Labels> servers_;
  std::map<std::string, std::string> instances_;  ///< By the name of their node.
  std::vector<Node> nodes_;
  std::size_t step_ = 0, node_ = 0;
};

}  // namespace gpusol::prometheus
