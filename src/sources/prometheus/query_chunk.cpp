#include "sources/prometheus/query_chunk.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"
#include "model/sol.hpp"
#include "sources/dcgm/labels.hpp"

namespace gpusol::prometheus {
namespace {

std::string label(const Labels& labels, std::initializer_list<std::string_view> names) {
  for (const auto name : names) {
    if (const auto found = labels.find(name); found != labels.end()) return found->second;
  }
  return {};
}

std::string host_in(const std::string& instance) { return instance.substr(0, instance.rfind(':')); }

std::string key_of(Table table, const Labels& labels) {
  switch (table) {
    case Table::Gpus:
      return label(labels, {"uuid", "UUID"}) +
             (labels.contains("GPU_I_ID") ? "/gi" + labels.at("GPU_I_ID") : "");
    case Table::Workloads: return label(labels, {"node"}) + ' ' + label(labels, {"workload"});
    case Table::Servers:
      return label(labels, {"node"}) + ' ' + label(labels, {"server"}) + ' ' + label(labels, {"workload"});
    case Table::Pods: return label(labels, {"namespace"}) + '/' + label(labels, {"pod"});
    default: return label(labels, {"node", "instance"});
  }
}

void keep_higher(std::vector<float>& kept, const std::vector<float>& more) {
  kept.resize(more.size(), NAN);
  std::ranges::transform(kept, more, kept.begin(),
                         [](float left, float right) { return std::fmax(left, right); });
}

/// The first value for each row counts. Returns the one of the column beside the catalogue's.
Reading read_columns(const auto* columns, std::size_t step, const auto& metrics, auto& readings) {
  Reading other;
  if (columns == nullptr) return other;
  for (const auto& [row, scale, values] : *columns) {
    if (std::isnan(values[step])) continue;
    if (row >= metrics.size()) {
      other = values[step];
    } else if (Reading& reading = readings.*metrics[row].field; !reading) {
      reading = plausible(values[step] * scale, metrics[row].unit);
    }
  }
  return other;
}

}  // namespace

QueryChunk::DeviceEntry& QueryChunk::add_gpu(const std::string& uuid, std::string_view node,
                                             const Values& samples) {
  homes_->try_emplace(uuid, node);
  DeviceEntry& gpu = gpus_[uuid];
  gpu.identity.id = uuid;
  gpu.identity.interval = steps_.length;
  keep_higher(gpu.samples, samples);
  return gpu;
}

void QueryChunk::add_own_gpu(const Answer::Series& series) {
  const Labels& labels = series.labels;
  DeviceEntry& gpu = add_gpu(label(labels, {"uuid"}), label(labels, {"node"}), series.values);
  gpu.is_own = true;
  gpu.identity.name = label(labels, {"name"});
  gpu.identity.index = to_integer(label(labels, {"gpu"}));
  for (const SolSource source : {SolSource::Gpm, SolSource::Dcgm, SolSource::PmSampling}) {
    if (name_of(source) == label(labels, {"sol_source"})) gpu.identity.sol_source = source;
  }
}

void QueryChunk::add_own_holder(Answer::Series series) {
  const Labels& labels = series.labels;
  const auto gpu = gpus_.find(label(labels, {"uuid"}));
  Workload workload{.id = label(labels, {"workload"}), .user = label(labels, {"user"})};
  if (gpu == gpus_.end() || workload.id.empty()) return;
  for (const auto& [start, scheduler] :
       {std::pair{"slurm/", "slurm"}, {"pod/", "kubernetes"}, {"container/", "container"}}) {
    if (workload.id.starts_with(start)) workload.scheduler = scheduler;
  }
  if (workload.scheduler == "kubernetes") {
    workload.name = label(labels, {"exported_pod", "pod"});
    workload.name_space = label(labels, {"exported_namespace", "namespace"});
  }
  gpu->second.holders.emplace_back(std::move(workload), std::move(series.values));
}

void QueryChunk::add_dcgm_gpu(Answer::Series series) {
  const DcgmOrigin origin = dcgm_origin(series.labels);
  const std::string node = label(series.labels, {"kubernetes_node", "node", "Hostname", "hostname"});
  if (origin.uuid.empty()) return;
  DeviceEntry& gpu =
      add_gpu(std::string{origin.uuid}, node.empty() ? host_in(label(series.labels, {"instance"})) : node,
              series.values);
  if (gpu.is_own) return;
  gpu.identity.name = origin.model;
  gpu.identity.index = origin.index;
  gpu.identity.sol_source = SolSource::Dcgm;
  if (const auto id = origin.instance_id) {
    gpu.slices[*id].first = {{.id = slice_id(origin.uuid, *id),
                              .name = std::string{origin.profile},
                              .sol_source = SolSource::Dcgm},
                             *id};
  }
  Workload workload{.id = fmt::format("slurm/{}", origin.job), .scheduler = "slurm"};
  if (origin.job.empty()) {
    workload = {.id = fmt::format("pod/{}/{}", origin.name_space, origin.pod),
                .scheduler = "kubernetes",
                .name = std::string{origin.pod},
                .name_space = std::string{origin.name_space}};
  }
  if (!origin.job.empty() || !origin.pod.empty())
    gpu.holders.emplace_back(std::move(workload), std::move(series.values));
}

void QueryChunk::add(const Query& query, Answer answer) {
  for (Answer::Series& series : answer.series) {
    switch (query.table) {
      case Table::OwnGpus: add_own_gpu(series); continue;
      case Table::OwnHolders: add_own_holder(std::move(series)); continue;
      case Table::DcgmGpus: add_dcgm_gpu(std::move(series)); continue;
      case Table::InstanceNames:
        instances_[label(series.labels, {"nodename"})] = label(series.labels, {"instance"});
        continue;
      default: break;
    }
    const std::string key = key_of(query.table, series.labels);
    if (query.table == Table::Servers) servers_[key] = series.labels;
    if (query.table == Table::Instances) instances_.try_emplace(host_in(key), key);
    columns_[{query.table, key}].emplace_back(query.column, query.scale, std::move(series.values));
  }
}

std::string QueryChunk::namespaces() const {
  std::set<std::string_view> names;
  for (const DeviceEntry& gpu : gpus_ | std::views::values) {
    for (const Holder& holder : gpu.holders) {
      const std::string& name = holder.identity.name_space;
      // Any other name is none of Kubernetes's, and could change the query.
      if (!name.empty() &&
          std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '-'; }))
        names.insert(name);
    }
  }
  return names.size() > 100 ? ".+" : fmt::to_string(fmt::join(names, "|"));
}

const QueryChunk::Columns* QueryChunk::columns_of(Table table, const std::string& key) const {
  const auto found = columns_.find({table, key});
  return found != columns_.end() ? &found->second : nullptr;
}

void QueryChunk::join() {
  std::map<std::string, Node> nodes;
  for (auto& [uuid, gpu] : gpus_) {
    const std::string& name = homes_->at(uuid);
    nodes[name].gpus.push_back(&gpu);
    gpu.columns = columns_of(Table::Gpus, uuid);
    for (auto& [slice, columns] : gpu.slices | std::views::values)
      columns = columns_of(Table::Gpus, slice.id);
    for (Holder& holder : gpu.holders)
      holder.columns = {columns_of(Table::Workloads, name + ' ' + holder.identity.id),
                        columns_of(Table::Pods, holder.identity.name_space + '/' + holder.identity.name)};
  }
  for (const auto& [key, labels] : servers_) {
    const auto node = nodes.find(label(labels, {"node"}));
    if (node == nodes.end()) continue;
    node->second.servers.emplace_back(Server{.id = label(labels, {"server"}),
                                             .engine = label(labels, {"engine"}),
                                             .workload = label(labels, {"workload"}),
                                             .model_name = label(labels, {"model"})},
                                      columns_of(Table::Servers, key));
  }
  for (auto& [name, node] : nodes) {
    node.name = name;
    node.columns = {columns_of(Table::Hosts, name), columns_of(Table::Instances, instances_[name])};
    std::ranges::stable_sort(node.gpus, {}, [](const DeviceEntry* gpu) { return gpu->identity.index; });
    nodes_.push_back(std::move(node));
  }
}

// In a step in which one pod follows another, the GPU counts for the one that had it longer.
void QueryChunk::fill_workloads(Frame& frame, const DeviceEntry& gpu) const {
  float max = 0;
  for (const Holder& holder : gpu.holders) max = std::fmax(max, holder.samples[step_]);
  for (const Holder& holder : gpu.holders) {
    if (std::isnan(holder.samples[step_]) || holder.samples[step_] < 0.75 * max) continue;
    auto workload = std::ranges::find(frame.workloads, holder.identity.id, &Workload::id);
    if (workload == frame.workloads.end()) {
      workload = frame.workloads.insert(workload, holder.identity);
      for (const Columns* columns : holder.columns)
        read_columns(columns, step_, workload_metrics, workload->readings);
    }
    if (!std::ranges::contains(workload->gpus, gpu.identity.id)) workload->gpus.push_back(gpu.identity.id);
  }
}

void QueryChunk::fill(Frame& frame, const Node& node) const {
  for (const DeviceEntry* entry : node.gpus) {
    if (std::isnan(entry->samples[step_])) continue;
    Gpu& gpu = frame.gpus.emplace_back(entry->identity);
    if (read_columns(entry->columns, step_, gpu_metrics, gpu.readings).value_or(1) < 0.5)
      gpu.state = GpuState::Stalled;
    for (const auto& [slice, columns] : entry->slices | std::views::values) {
      Slice own = slice;
      read_columns(columns, step_, gpu_metrics, own.readings);
      if (own.readings.memory_used_bytes || own.readings.graphics_pct) gpu.slices.push_back(std::move(own));
    }
    fill_workloads(frame, *entry);
  }
  for (const Columns* columns : node.columns) read_columns(columns, step_, host_metrics, frame.host);
  for (const auto& [identity, columns] : node.servers) {
    Server server = identity;
    server.typical_tokens_per_s = read_columns(columns, step_, server_metrics, server.readings);
    const auto workload = std::ranges::find(frame.workloads, server.workload, &Workload::id);
    if (workload != frame.workloads.end()) server.gpus = workload->gpus;
    if (server.readings.running_requests || server.readings.output_tokens_per_s)
      frame.servers.push_back(std::move(server));
  }
}

bool QueryChunk::next(Frame& frame) {
  for (; step_ < steps_.count; ++step_, node_ = 0) {
    while (node_ < nodes_.size()) {
      const Node& node = nodes_[node_++];
      frame = {.time = steps_.at(step_), .interval = steps_.length, .node = node.name};
      frame.gpus.reserve(node.gpus.size());
      frame.workloads.reserve(node.gpus.size());
      fill(frame, node);
      if (!frame.gpus.empty()) return true;
    }
  }
  return false;
}

}  // namespace gpusol::prometheus
