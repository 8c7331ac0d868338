#pragma once

#include <set>

#include "model/frame.hpp"
#include "sources/prometheus/client.hpp"
#include "sources/prometheus/queries.hpp"

namespace gpusol::prometheus {

/// What holds for all the chunks of one source.
struct FleetFacts {
  std::string label;  ///< The one that GPUs and workloads get.
  /// Where dcgm-exporter runs, as the series show that have its pod beside the workload's.
  std::set<std::string, std::less<>> exporter_namespaces;
  /// Each GPU's node by its UUID. An exporter's pod changes its name.
  std::map<std::string, std::string> homes;
};

/// The answers for some steps, joined into nodes.
class QueryChunk {
 public:
  /// `fleet` must outlive it.
  QueryChunk(const Steps& steps, FleetFacts& fleet) : steps_{steps}, fleet_{&fleet} {}

  /// Those without a mark first, and else in the order of `queries_for`.
  void add(const Query& query, Answer answer);

  /// Regular expressions for a mark in queries.hpp, each for one request. None if nothing would fit.
  [[nodiscard]] std::vector<std::string> patterns_for(std::string_view mark) const;

  /// Call it once, after the last `add`.
  void join();

  /// By time, and then by node. With `is_by_node`, each node's frames of a `node_stretch` come in a row.
  /// False at the end.
  bool next(Frame& frame, bool is_by_node);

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
    std::optional<int> slice;
    std::string target;  ///< The scrape job, instance and pod of a series that may name the exporter itself.
    Values samples;
    std::array<const Columns*, 2> columns{};
    bool has_other_places = false;  ///< Its workload has another GPU or slice on the node.
  };

  struct DeviceEntry {
    Gpu identity;
    bool is_own = false;
    Values samples;
    float full_step = 0;  ///< The most samples that any of its series had in a step.
    std::vector<Holder> holders;
    std::map<std::optional<int>, Values> free_samples;  ///< By slice.
    const Columns* columns = nullptr;
    std::map<int, std::pair<Slice, const Columns*>> slices;
  };

  struct ServerEntry {
    Server identity;
    std::string node;
    std::string pod;  ///< "NAMESPACE/POD", of an engine's own series.
    const Columns* columns = nullptr;
  };

  struct Node {
    std::string name;
    std::vector<DeviceEntry*> gpus;
    const Columns *own_columns = nullptr, *exporter_columns = nullptr;
    std::vector<const ServerEntry*> servers;
  };

  DeviceEntry& add_gpu(const std::string& uuid, std::string_view node, const Values& samples);
  void add_own_gpu(const Answer::Series& series);
  void add_own_slice(const Labels& labels);
  void add_own_holder(Answer::Series series);
  void add_dcgm_gpu(Answer::Series series);
  void add_server(const Query& query, const std::string& key, const Labels& labels);
  static void add_holder(DeviceEntry& gpu, Holder holder);
  [[nodiscard]] std::vector<std::string> instance_patterns() const;
  [[nodiscard]] const Columns* columns_of(Table table, const std::string& key) const;
  void join_holders(DeviceEntry& gpu, const std::string& node);
  static void mark_repeated_holders(const Node& node);
  [[nodiscard]] double presence_of(const DeviceEntry& gpu, const Holder& holder) const;
  void fill(Frame& frame, const Node& node) const;
  void fill_host(HostReadings& host, const Node& node) const;
  void fill_server(Frame& frame, const ServerEntry& entry) const;
  void fill_workloads(Frame& frame, std::size_t& count, const DeviceEntry& gpu) const;
  bool advance(bool is_by_node);

  Steps steps_;
  FleetFacts* fleet_;
  std::map<std::string, DeviceEntry> gpus_;
  std::map<std::pair<Table, std::string>, Columns> columns_;
  std::map<std::pair<Table, std::string>, ServerEntry> servers_;
  std::map<std::string, std::string> host_names_;  ///< By node_exporter's address, without its port.
  std::map<std::string, std::string> instances_;   ///< By the plain name of their node.
  std::map<std::string, std::string> pod_labels_;
  std::set<std::string> targets_;
  std::vector<Node> nodes_;
  std::size_t node_ = 0, step_ = 0;                  ///< Of the frame that is being filled.
  std::size_t stretch_first_ = 0, stretch_end_ = 0;  ///< The steps that each node gives in a row.
};

}  // namespace gpusol::prometheus
