#include "sources/prometheus/query_chunk.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"
#include "model/fleet_order.hpp"
#include "model/node_name.hpp"
#include "model/sol.hpp"
#include "sources/dcgm/labels.hpp"
#include "sources/prometheus/name_pattern.hpp"

namespace gpusol::prometheus {
namespace {

std::string label(const Labels& labels, std::initializer_list<std::string_view> names) {
  for (const auto name : names) {
    if (const auto found = labels.find(name); found != labels.end()) return found->second;
  }
  return {};
}

std::string host_in(const std::string& instance) { return instance.substr(0, instance.rfind(':')); }

std::string pod_key_in(const Labels& labels) {
  return label(labels, {"namespace", "kubernetes_namespace"}) + '/' +
         label(labels, {"pod", "kubernetes_pod_name"});
}

std::string target_in(const Labels& labels) {
  return label(labels, {"job"}) + '\n' + label(labels, {"instance"}) + '\n' + label(labels, {"pod"});
}

std::string key_of(Table table, const Labels& labels) {
  switch (table) {
    case Table::Gpus: {
      const std::string slice = label(labels, {"GPU_I_ID", "gpu_i_id", "slice"});
      return label(labels, {"uuid", "UUID"}) + (slice.empty() ? "" : "/gi" + slice);
    }
    case Table::Workloads: return label(labels, {"node"}) + ' ' + label(labels, {"workload"});
    case Table::Servers:
      return label(labels, {"node"}) + ' ' + label(labels, {"server"}) + ' ' + label(labels, {"workload"});
    case Table::Engines: return pod_key_in(labels) + ' ' + label(labels, {"instance"});
    case Table::Pods: return pod_key_in(labels);
    default: return label(labels, {"node", "instance"});
  }
}

std::vector<std::string> one_pattern(const std::set<std::string>& patterns) {
  if (patterns.empty()) return {};
  return {patterns.size() > 100 ? ".+" : fmt::to_string(fmt::join(patterns, "|"))};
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

/// Puts a copy after the first `count` items. One that is left from the last frame lends it its memory.
template <class Item>
Item& put_next(std::vector<Item>& items, std::size_t& count, const Item& item) {
  if (count++ == items.size()) return items.emplace_back(item);
  return items[count - 1] = item;
}

}  // namespace

QueryChunk::DeviceEntry& QueryChunk::add_gpu(const std::string& uuid, std::string_view node,
                                             const Values& samples) {
  fleet_->homes.try_emplace(uuid, node);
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
  gpu.identity.label = value_of_label(labels, fleet_->label);
  for (const SolSource source : {SolSource::Gpm, SolSource::Dcgm, SolSource::PmSampling}) {
    if (name_of(source) == label(labels, {"sol_source"})) gpu.identity.sol_source = source;
  }
}

void QueryChunk::add_own_slice(const Labels& labels) {
  const auto gpu = gpus_.find(label(labels, {"uuid"}));
  const auto id = to_integer(label(labels, {"slice"}));
  if (gpu == gpus_.end() || !id) return;
  gpu->second.slices[*id].first = {
      {slice_id(gpu->first, *id), label(labels, {"name"}), gpu->second.identity.sol_source}, *id};
}

// A GPU that is scraped twice has each holder twice.
void QueryChunk::add_holder(DeviceEntry& gpu, Holder holder) {
  const auto same = std::ranges::find_if(gpu.holders, [&](const Holder& other) {
    return other.identity.id == holder.identity.id && other.slice == holder.slice;
  });
  if (same == gpu.holders.end()) {
    gpu.holders.push_back(std::move(holder));
    return;
  }
  keep_higher(same->samples, holder.samples);
  for (const auto name : {&Workload::user, &Workload::label}) {
    if ((same->identity.*name).empty()) same->identity.*name = holder.identity.*name;
  }
}

void QueryChunk::add_own_holder(Answer::Series series) {
  const Labels& labels = series.labels;
  const auto gpu = gpus_.find(label(labels, {"uuid"}));
  Workload workload{.id = label(labels, {"workload"}),
                    .user = label(labels, {"user"}),
                    .label = value_of_label(labels, fleet_->label)};
  if (gpu == gpus_.end() || workload.id.empty()) return;
  for (const auto& [start, scheduler] :
       {std::pair{"slurm/", "slurm"}, {"pod/", "kubernetes"}, {"container/", "container"}}) {
    if (workload.id.starts_with(start)) workload.scheduler = scheduler;
  }
  if (workload.scheduler == "kubernetes") {
    workload.name = label(labels, {"exported_pod", "pod"});
    workload.name_space = label(labels, {"exported_namespace", "namespace"});
  }
  add_holder(gpu->second,
             {std::move(workload), to_integer(label(labels, {"slice"})), "", std::move(series.values)});
}

void QueryChunk::add_dcgm_gpu(Answer::Series series) {
  const Labels& labels = series.labels;
  const DcgmOrigin origin = dcgm_origin(labels);
  const std::string node = label(labels, {"kubernetes_node", "node", "Hostname", "hostname"});
  if (origin.uuid.empty()) return;
  DeviceEntry& gpu = add_gpu(std::string{origin.uuid},
                             node.empty() ? host_in(label(labels, {"instance"})) : node, series.values);
  if (gpu.is_own) return;
  gpu.identity.name = origin.model;
  gpu.identity.index = origin.index;
  gpu.identity.sol_source = SolSource::Dcgm;
  if (const auto id = origin.instance_id)
    gpu.slices[*id].first = {{slice_id(origin.uuid, *id), std::string{origin.profile}, SolSource::Dcgm}, *id};

  // Prometheus gives the labels of the exporter's own pod to the series that have no others.
  const bool may_be_exporter = origin.job.empty() && origin.pod == label(labels, {"pod"});
  const bool is_exporter = may_be_exporter && (fleet_->exporter_namespaces.contains(origin.name_space) ||
                                               label(labels, {"container"}).contains("dcgm-exporter"));
  if (origin.job.empty() && (origin.pod.empty() || is_exporter)) {
    gpu.identity.label = value_of_label(labels, fleet_->label);
    keep_higher(gpu.free_samples[origin.instance_id], series.values);
    return;
  }
  Workload workload{.id = fmt::format("slurm/{}", origin.job), .scheduler = "slurm"};
  if (origin.job.empty()) {
    workload = {.id = fmt::format("pod/{}/{}", origin.name_space, origin.pod),
                .scheduler = "kubernetes",
                .name = std::string{origin.pod},
                .name_space = std::string{origin.name_space}};
  }
  workload.user = label(labels, {"user"});
  workload.label = value_of_label(labels, fleet_->label);
  add_holder(gpu, {std::move(workload), origin.instance_id, may_be_exporter ? target_in(labels) : "",
                   std::move(series.values)});
}

void QueryChunk::add_server(const Query& query, const std::string& key, const Labels& labels) {
  ServerEntry entry{{.id = label(labels, {"server"}),
                     .engine = label(labels, {"engine"}),
                     .workload = label(labels, {"workload"}),
                     .model_name = label(labels, {"model", "model_name"})},
                    label(labels, {"node"})};
  if (query.table == Table::Engines) {
    const std::string instance = label(labels, {"instance"});
    entry.identity.engine = to_lower(query.metric.front()) == 'v' ? "vllm" : "sglang";
    entry.identity.id = instance.empty() ? pod_key_in(labels) : instance;
    entry.identity.url = "http://" + instance;
    if (!pod_key_in(labels).ends_with('/')) entry.pod = pod_key_in(labels);
    if (entry.node.empty()) entry.node = host_in(instance);
  }
  servers_.try_emplace({query.table, key}, std::move(entry));
}

void QueryChunk::add(const Query& query, Answer answer) {
  for (Answer::Series& series : answer.series) {
    const Labels& labels = series.labels;
    switch (query.table) {
      case Table::OwnGpus: add_own_gpu(series); continue;
      case Table::OwnSlices: add_own_slice(labels); continue;
      case Table::OwnHolders: add_own_holder(std::move(series)); continue;
      case Table::DcgmGpus: add_dcgm_gpu(std::move(series)); continue;
      case Table::Targets: targets_.insert(target_in(labels)); continue;
      case Table::PodLabels:
        pod_labels_[pod_key_in(labels)] = value_of_label(labels, fleet_->label);
        continue;
      case Table::InstanceNames:
        host_names_[host_in(label(labels, {"instance"}))] = label(labels, {"nodename"});
        for (const auto* name : {"node", "nodename"})
          instances_[plain_node_name(label(labels, {name}))] = label(labels, {"instance"});
        instances_.erase("");
        continue;
      default: break;
    }
    const std::string key = key_of(query.table, labels);
    if (query.table == Table::Servers || query.table == Table::Engines) add_server(query, key, labels);
    if (query.table == Table::Instances) instances_.try_emplace(plain_node_name(host_in(key)), key);
    columns_[{query.table, key}].emplace_back(query.column, query.scale, std::move(series.values));
  }
}

// A day of the CPUs of this many large nodes is within Prometheus's default limit of 50 million samples.
std::vector<std::string> QueryChunk::instance_patterns() const {
  constexpr std::size_t nodes_in_a_request = 40;
  std::set<std::string> nodes;
  for (const std::string& uuid : gpus_ | std::views::keys)
    nodes.insert(plain_node_name(fleet_->homes.at(uuid)));
  std::vector<std::string> patterns;
  for (std::size_t count = 0; const std::string& node : nodes) {
    const auto known = instances_.find(node);
    const std::string own = known != instances_.end() ? pattern_for(known->second)
                                                      : fmt::format("(?i:{})([.:].*)?", pattern_for(node));
    if (count++ % nodes_in_a_request == 0) {
      patterns.push_back(own);
    } else {
      patterns.back() += '|' + own;
    }
  }
  return patterns;
}

std::vector<std::string> QueryChunk::patterns_for(std::string_view mark) const {
  if (mark == instances_mark) return instance_patterns();
  std::set<std::string> patterns;
  for (const DeviceEntry& gpu : gpus_ | std::views::values) {
    for (const Holder& holder : gpu.holders) {
      const std::string name =
          mark == jobs_mark ? holder.target.substr(0, holder.target.find('\n')) : holder.identity.name_space;
      if (!name.empty()) patterns.insert(pattern_for(name));
    }
  }
  return one_pattern(patterns);
}

const QueryChunk::Columns* QueryChunk::columns_of(Table table, const std::string& key) const {
  const auto found = columns_.find({table, key});
  return found != columns_.end() ? &found->second : nullptr;
}

void QueryChunk::join_holders(DeviceEntry& gpu, const std::string& node) {
  const auto is_exporter = [&](const Holder& holder) { return targets_.contains(holder.target); };
  for (Holder& holder : gpu.holders) {
    Workload& workload = holder.identity;
    if (is_exporter(holder)) {
      gpu.identity.label = workload.label;
      keep_higher(gpu.free_samples[holder.slice], holder.samples);
    }
    const std::string pod = workload.name_space + '/' + workload.name;
    if (const auto found = pod_labels_.find(pod); found != pod_labels_.end()) workload.label = found->second;
    workload.gpus = {gpu.identity.id};
    holder.columns = {columns_of(Table::Workloads, node + ' ' + workload.id), columns_of(Table::Pods, pod)};
  }
  std::erase_if(gpu.holders, is_exporter);
  for (const float count : gpu.samples) gpu.full_step = std::fmax(gpu.full_step, count);
}

void QueryChunk::mark_repeated_holders(const Node& node) {
  std::map<std::string_view, Holder*> first_places;
  for (DeviceEntry* gpu : node.gpus) {
    for (Holder& holder : gpu->holders) {
      const auto [first, is_new] = first_places.try_emplace(holder.identity.id, &holder);
      holder.has_other_places = first->second->has_other_places = !is_new;
    }
  }
}

void QueryChunk::join() {
  std::map<std::string, Node> nodes;
  std::map<std::string, Node*> nodes_by_name;
  std::map<std::string, Node*> nodes_by_pod;
  for (auto& [uuid, gpu] : gpus_) {
    const std::string& name = fleet_->homes.at(uuid);
    Node& node = nodes[name];
    node.gpus.push_back(&gpu);
    nodes_by_name[plain_node_name(name)] = &node;
    gpu.columns = columns_of(Table::Gpus, uuid);
    for (auto& [slice, columns] : gpu.slices | std::views::values)
      columns = columns_of(Table::Gpus, slice.id);
    join_holders(gpu, name);
    for (const Holder& holder : gpu.holders) {
      if (!servers_.empty()) nodes_by_pod[holder.identity.name_space + '/' + holder.identity.name] = &node;
    }
  }
  for (auto& [key, server] : servers_) {
    server.columns = columns_of(key.first, key.second);
    const auto named = host_names_.find(server.node);
    Node* node = nodes_by_pod[server.pod];
    if (node == nullptr)
      node = nodes_by_name[plain_node_name(named != host_names_.end() ? named->second : server.node)];
    if (node != nullptr) node->servers.push_back(&server);
  }
  for (auto& [name, node] : nodes) {
    node.name = name;
    node.own_columns = columns_of(Table::Hosts, name);
    node.exporter_columns = columns_of(Table::Instances, instances_[plain_node_name(name)]);
    mark_repeated_holders(node);
    std::ranges::stable_sort(node.gpus, {}, [](const DeviceEntry* gpu) { return gpu->identity.index; });
    nodes_.push_back(std::move(node));
  }
}

// dcgm-exporter starts a new series at each change of holder, so their samples add up to the step. Where they
// add up to much more, the holders were there side by side.
double QueryChunk::presence_of(const DeviceEntry& gpu, const Holder& holder) const {
  float all = 0;
  if (const auto free = gpu.free_samples.find(holder.slice); free != gpu.free_samples.end())
    all = std::fmax(0.0F, free->second[step_]);
  for (const Holder& other : gpu.holders) {
    if (other.slice == holder.slice) all += std::fmax(0.0F, other.samples[step_]);
  }
  if (gpu.is_own || all > 1.5 * gpu.full_step) all = gpu.samples[step_];
  return std::min(1.0, static_cast<double>(holder.samples[step_]) / all);
}

void QueryChunk::fill_workloads(Frame& frame, std::size_t& count, const DeviceEntry& gpu) const {
  for (const Holder& holder : gpu.holders) {
    if (!(holder.samples[step_] > 0)) continue;
    const auto filled = std::span{frame.workloads}.first(count);
    const auto same =
        holder.has_other_places ? std::ranges::find(filled, holder.identity.id, &Workload::id) : filled.end();
    Workload* workload = same != filled.end() ? &*same : nullptr;
    if (workload == nullptr) {
      workload = &put_next(frame.workloads, count, holder.identity);
      workload->presence = presence_of(gpu, holder);
      for (const Columns* columns : holder.columns)
        read_columns(columns, step_, workload_metrics, workload->readings);
    } else if (workload->gpus.back() != gpu.identity.id) {
      workload->gpus.push_back(gpu.identity.id);
    }
    if (const auto slice = holder.slice) workload->slices.push_back(slice_id(gpu.identity.id, *slice));
  }
}

// As in the agent's own figures, RDMA is part of the traffic. A RoCE port is an Ethernet link too, so the
// speeds of the two kinds cannot be added.
void QueryChunk::fill_host(HostReadings& host, const Node& node) const {
  read_columns(node.own_columns, step_, host_metrics, host);
  if (node.exporter_columns == nullptr) return;
  HostReadings read;
  const Reading rdma_link = read_columns(node.exporter_columns, step_, host_metrics, read);
  const auto add_rdma = [](Reading& all, Reading rdma) { all = rdma ? rdma + all.value_or(0) : all; };
  add_rdma(read.rx_bytes_per_s, read.infiniband_rx_bytes_per_s);
  add_rdma(read.tx_bytes_per_s, read.infiniband_tx_bytes_per_s);
  if (rdma_link.value_or(0) > read.link_bytes_per_s.value_or(0)) read.link_bytes_per_s = rdma_link;
  for (const auto& metric : host_metrics)
    host.*metric.field = (host.*metric.field).or_else(read.*metric.field);
}

void QueryChunk::fill_server(Frame& frame, const ServerEntry& entry) const {
  Server server = entry.identity;
  server.typical_tokens_per_s = read_columns(entry.columns, step_, server_metrics, server.readings);
  const ServerReadings& r = server.readings;
  if (!r.running_requests && !r.waiting_requests && !r.output_tokens_per_s) return;
  const bool is_placed = !entry.pod.empty() || !server.workload.empty();
  const auto workload = std::ranges::find_if(frame.workloads, [&](const Workload& other) {
    if (!is_placed) return frame.workloads.size() == 1;
    return other.id == server.workload || entry.pod == other.name_space + '/' + other.name;
  });
  if (workload != frame.workloads.end()) {
    server.workload = workload->id;
    server.gpus = workload->gpus;
  } else if (!entry.pod.empty()) {
    return;
  } else if (!is_placed) {
    server.gpus_assumed = true;
    server.gpus.assign_range(frame.gpus | std::views::transform(&Gpu::id));
  }
  // The agent's series, which have no address, come first and are of the same server.
  const auto is_agents = [&](const Server& other) {
    return other.url.empty() && other.workload == server.workload;
  };
  if (server.url.empty() || std::ranges::none_of(frame.servers, is_agents))
    frame.servers.push_back(std::move(server));
}

void QueryChunk::fill(Frame& frame, const Node& node) const {
  std::size_t gpus = 0;
  std::size_t workloads = 0;
  for (const DeviceEntry* entry : node.gpus) {
    if (std::isnan(entry->samples[step_])) continue;
    Gpu& gpu = put_next(frame.gpus, gpus, entry->identity);
    if (read_columns(entry->columns, step_, gpu_metrics, gpu.readings).value_or(1) < 0.5)
      gpu.state = GpuState::Stalled;
    for (const auto& [slice, columns] : entry->slices | std::views::values) {
      Slice own = slice;
      read_columns(columns, step_, gpu_metrics, own.readings);
      if (own.readings.memory_used_bytes || own.readings.graphics_pct) gpu.slices.push_back(std::move(own));
    }
    fill_workloads(frame, workloads, *entry);
  }
  frame.gpus.resize(gpus);
  frame.workloads.resize(workloads);
  fill_host(frame.host, node);
  for (const ServerEntry* server : node.servers) fill_server(frame, *server);
}

bool QueryChunk::advance(bool is_by_node) {
  if (++step_ < stretch_end_) return true;
  if (stretch_end_ == 0 || ++node_ >= nodes_.size()) {
    if (stretch_end_ == steps_.count || nodes_.empty()) return false;
    node_ = 0;
    stretch_first_ = stretch_end_++;
    const auto stretch_of = [&](std::size_t step) {
      return (steps_.at(step) - steps_.length).time_since_epoch() / node_stretch;
    };
    while (is_by_node && stretch_end_ < steps_.count &&
           stretch_of(stretch_end_) == stretch_of(stretch_first_))
      ++stretch_end_;
  }
  step_ = stretch_first_;
  return true;
}

bool QueryChunk::next(Frame& frame, bool is_by_node) {
  while (advance(is_by_node)) {
    const Node& node = nodes_[node_];
    frame = {.time = steps_.at(step_),
             .interval = steps_.length,
             .node = node.name,
             .gpus = std::move(frame.gpus),
             .workloads = std::move(frame.workloads)};
    fill(frame, node);
    if (!frame.gpus.empty()) return true;
  }
  return false;
}

}  // namespace gpusol::prometheus
