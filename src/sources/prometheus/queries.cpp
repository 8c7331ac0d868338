#include "sources/prometheus/queries.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/strings.hpp"
#include "model/series_name.hpp"
#include "sources/dcgm/fields.hpp"
#include "sources/dcgm/labels.hpp"

namespace gpusol::prometheus {
namespace {

using G = GpuReadings;
using H = HostReadings;
using S = ServerReadings;
using W = WorkloadReadings;

constexpr std::array sizing_fields{
    &G::busy_pct,           &G::graphics_pct,      &G::sm_active_pct,        &G::memory_used_bytes,
    &G::memory_total_bytes, &G::memory_free_bytes, &G::memory_reserved_bytes};
constexpr std::array hour_fields{&G::busy_pct, &G::graphics_pct, &G::memory_used_bytes};
constexpr std::array sol_fields{&G::compute_sol_pct, &G::memory_sol_pct, &G::tensor_pct, &G::fp16_pct,
                                &G::fp32_pct,        &G::fp64_pct,       &G::int_pct,    &G::dram_pct};
constexpr std::array other_fields{&G::memory_busy_pct,         &G::power_w,      &G::power_limit_w,
                                  &G::temperature_c,           &G::sm_clock_mhz, &G::sm_clock_max_mhz,
                                  &G::nvlink_total_bytes_per_s};

/// A figure of vLLM or SGLang.
struct EngineSeries {
  Reading S::* field;
  std::string_view names;  ///< The newest of each engine first.
  enum : std::uint8_t { Level, Share, Rate, Mean } kind;
};

constexpr auto engine_series = std::to_array<EngineSeries>({
    {&S::running_requests, "vllm:num_requests_running sglang:num_running_reqs", EngineSeries::Level},
    {&S::waiting_requests, "vllm:num_requests_waiting sglang:num_queue_reqs", EngineSeries::Level},
    {&S::kv_cache_pct, "vllm:kv_cache_usage_perc vllm:gpu_cache_usage_perc sglang:token_usage",
     EngineSeries::Share},
    {&S::output_tokens_per_s, "vllm:generation_tokens_total sglang:generation_tokens_total",
     EngineSeries::Rate},
    {&S::preemptions_per_s, "vllm:num_preemptions_total sglang:num_retracted_requests_total",
     EngineSeries::Rate},
    {&S::time_to_first_token_s, "vllm:time_to_first_token_seconds_sum sglang:time_to_first_token_seconds_sum",
     EngineSeries::Mean},
    {&S::time_per_token_s,
     "vllm:inter_token_latency_seconds_sum vllm:time_per_output_token_seconds_sum "
     "sglang:inter_token_latency_seconds_sum sglang:time_per_output_token_seconds_sum",
     EngineSeries::Mean},
});

// Collectors change the case of names, and some turn a colon into an underscore.
std::string plain_metric_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::ranges::replace(plain, ':', '_');
  return plain;
}

// What is not a real interface or disk repeats the traffic of those that are.
constexpr std::string_view real_interfaces = R"(device=~"(en|eth|em|ib|p[0-9]).*",device!~".*[.].*")";
constexpr std::string_view real_disks = R"(device=~"nvme[0-9]+n[0-9]+|(s|v|xv)d[a-z]+")";

std::size_t row_of(const auto& metrics, auto field) {
  return std::ranges::find_if(metrics, [&](const auto& metric) { return metric.field == field; }) -
         metrics.begin();
}

class Writer {
 public:
  Writer(const PrometheusOptions& options, std::span<const std::string> metrics) : options_{&options} {
    const auto fits_a_query = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == ':'; };
    for (const std::string& name : metrics) {
      if (std::ranges::all_of(name, fits_a_query)) spellings_[plain_metric_name(name)].push_back(name);
    }
    if (!options.label.empty())
      label_ = fmt::format(",{}", fmt::join(spellings_of_label(options.label), ","));
  }

  std::vector<Query> write() {
    write_own_gpus();
    write_dcgm();
    write_pod_labels();
    if (options_->for_hours) return std::move(queries_);
    write_own_hosts();
    write_engines();
    write_pods();
    write_nodes();
    return std::move(queries_);
  }

 private:
  [[nodiscard]] std::string over(std::string_view function, std::string_view name,
                                 std::string_view more = "") const {
    std::string own = options_->matchers;
    if (name.starts_with("gpusol_") && !options_->own_matchers.empty())
      own += (own.empty() ? "" : ",") + options_->own_matchers;
    return fmt::format("{}({}{{{}{}{}}}[{}s])", function, name, own, own.empty() || more.empty() ? "" : ",",
                       more, options_->step.count());
  }

  // A step's memory is its highest, so that no peak is lost.
  [[nodiscard]] std::string level(std::string_view name, std::string_view key, std::string_view by) const {
    std::string_view how =
        key == "memory.used_bytes" || (key == "kv_cache_pct" && options_->for_sizing) ? "max" : "avg";
    if (key == "memory.free_bytes") how = "min";
    return fmt::format("{} by ({}) ({})", how, by, over(fmt::format("{}_over_time", how), name));
  }

  // A GPU has a series for each holder in a step, and each must weigh as much as it lasted.
  [[nodiscard]] std::string weighted_mean(std::string_view name, std::string_view by) const {
    return fmt::format("sum by ({0}) ({1}) / sum by ({0}) ({2})", by, over("sum_over_time", name),
                       over("count_over_time", name));
  }

  [[nodiscard]] std::span<const std::string> spellings(std::string_view name) const {
    const auto found = spellings_.find(plain_metric_name(name));
    return found != spellings_.end() ? std::span{found->second} : std::span<const std::string>{};
  }

  void add(Table table, const std::string& name, std::string text, std::size_t column = 0, double scale = 1) {
    if (!std::ranges::contains(spellings(name), name)) return;
    const bool is_load = table == Table::Gpus && column < gpu_metrics.size() &&
                         std::ranges::contains(hour_fields, gpu_metrics.at(column).field);
    queries_.emplace_back(table, name, std::move(text), column, scale, table <= Table::DcgmGpus || is_load);
  }

  void add_own(Table table, std::string_view prefix, const auto& metrics, auto field, std::string_view by) {
    const std::size_t row = row_of(metrics, field);
    const auto [name, divisor] = series_for(prefix, metrics.at(row).key);
    add(table, name, level(name, metrics.at(row).key, by), row, divisor);
  }

  [[nodiscard]] std::vector<GpuField> gpu_fields() const {
    std::vector<GpuField> fields{std::from_range, sizing_fields};
    if (options_->for_hours) fields.assign_range(hour_fields);
    if (!options_->for_sizing) fields.append_range(sol_fields);
    if (!options_->for_sizing && !options_->for_hours) fields.append_range(other_fields);
    return fields;
  }

  void write_own_gpus() {
    const auto count = [&](Table table, const std::string& name, std::string_view by) {
      add(table, name, fmt::format("max by ({}{}) ({})", by, label_, over("count_over_time", name)));
    };
    count(Table::OwnGpus, "gpusol_gpu_info", "node,uuid,gpu,name,sol_source");
    count(Table::OwnSlices, "gpusol_slice_info", "uuid,slice,name");
    count(Table::OwnHolders, "gpusol_workload_gpu_allocated_ratio",
          "uuid,slice,workload,user,namespace,pod,exported_namespace,exported_pod");
    // The counters have what lies between scrapes.
    for (const auto& [name, field] : {std::pair{"busy", &G::busy_pct},
                                      {"sm_active", &G::sm_active_pct},
                                      {"sol_compute", &G::compute_sol_pct},
                                      {"sol_memory", &G::memory_sol_pct}}) {
      const auto stem = fmt::format("gpusol_gpu_{}_", name);
      if (!std::ranges::contains(gpu_fields(), field)) continue;
      add(Table::Gpus, stem + "seconds_total",
          fmt::format("avg by (uuid) (clamp_max({} / ({} > 0), 1))", over("rate", stem + "seconds_total"),
                      over("rate", stem + "measured_seconds_total")),
          gpu_metric_index(field), 100);
    }
    for (const GpuField field : gpu_fields()) {
      add_own(Table::Gpus, "gpusol_gpu", gpu_metrics, field, "uuid");
      add_own(Table::Gpus, "gpusol_slice", gpu_metrics, field, "uuid,slice");
    }
    add(Table::Gpus, "gpusol_gpu_up", level("gpusol_gpu_up", "", "uuid"), up_column);
  }

  void write_own_hosts() {
    for (const auto field :
         {&W::cpu_used_cores, &W::cpu_allocated_cores, &W::memory_used_bytes, &W::memory_allocated_bytes,
          &W::rx_bytes_per_s, &W::tx_bytes_per_s, &W::read_bytes_per_s, &W::write_bytes_per_s})
      add_own(Table::Workloads, "gpusol_workload", workload_metrics, field, "node,workload");
    for (const auto field :
         {&H::cpu_used_cores, &H::cpu_total_cores, &H::memory_used_bytes, &H::memory_total_bytes,
          &H::rx_bytes_per_s, &H::tx_bytes_per_s, &H::infiniband_rx_bytes_per_s,
          &H::infiniband_tx_bytes_per_s, &H::link_bytes_per_s, &H::read_bytes_per_s, &H::write_bytes_per_s})
      add_own(Table::Hosts, "gpusol_host", host_metrics, field, "node");
    constexpr std::string_view by_server = "node,server,workload,engine,model";
    for (const auto field :
         {&S::output_tokens_per_s, &S::running_requests, &S::waiting_requests, &S::kv_cache_pct,
          &S::preemptions_per_s, &S::time_to_first_token_s, &S::time_per_token_s})
      add_own(Table::Servers, "gpusol_server", server_metrics, field, by_server);
    const std::string ceiling = "gpusol_server_ceiling_tokens_per_second";
    add(Table::Servers, ceiling,
        fmt::format("avg by ({}) ({})", by_server,
                    over("avg_over_time", ceiling, R"(batch="full",level="typical")")),
        typical_rate_column);
  }

  void write_dcgm() {
    constexpr std::string_view device = "UUID,uuid,GPU_I_ID,gpu_i_id";
    // A MIG slice has no busy time, and some sites collect no memory.
    for (const auto field : {&G::memory_used_bytes, &G::busy_pct, &G::graphics_pct}) {
      const std::size_t before = queries_.size();
      for_each_name(field, [&](const std::string& name, double) {
        add(Table::DcgmGpus, name,
            fmt::format(
                "max by ({},GPU_I_PROFILE,gpu_i_profile,gpu,modelName,modelname,Hostname,hostname,node,"
                "kubernetes_node,job,instance,pod,namespace,container,exported_pod,exported_namespace,"
                "pod_name,pod_namespace,hpc_job,user{}) ({})",
                device, label_, over("count_over_time", name)));
      });
      if (queries_.size() > before) break;
    }
    for (const GpuField field : gpu_fields()) {
      const std::size_t row = gpu_metric_index(field);
      const bool is_busy_time = field == &G::busy_pct || field == &G::graphics_pct;
      for_each_name(field, [&](const std::string& name, double scale) {
        add(Table::Gpus, name,
            is_busy_time ? weighted_mean(name, device) : level(name, gpu_metrics.at(row).key, device), row,
            scale);
      });
    }
    // --select may name labels that only a GPU's series have.
    add(Table::Targets, "up",
        fmt::format(R"(max by (job,instance,pod) (count_over_time(up{{job=~"{}",pod!=""}}[{}s])))", jobs_mark,
                    options_->step.count()));
  }

  void for_each_name(GpuField field, const auto& visit) const {
    for (const DcgmField& known : dcgm_fields()) {
      for (const auto name : {known.name, known.alias}) {
        if (known.field != field || name.empty() || known.scale == scale_by_version) continue;
        for (const std::string& spelling : spellings(fmt::format("DCGM_FI_{}", name)))
          visit(spelling, known.scale);
      }
    }
  }

  void write_pod_labels() {
    if (options_->label.empty()) return;
    const std::string name = "kube_pod_labels";
    const std::string label = "label_" + options_->label;
    add(Table::PodLabels, name,
        fmt::format(
            "max by (namespace,pod{}) ({})", label_,
            over("count_over_time", name, fmt::format(R"(namespace=~"{}",{}!="")", namespaces_mark, label))));
  }

  // Each rank of a replica may repeat its figures, and each replica in a process has its own.
  [[nodiscard]] std::string engine_query(const EngineSeries& series, const std::string& name) const {
    const auto joined = [&](std::string_view how, std::string_view function, std::string_view metric) {
      return fmt::format("{0} by ({1}) (max by ({1},engine,dp_rank) ({2}))", how,
                         "instance,node,namespace,pod,kubernetes_namespace,kubernetes_pod_name,model_name",
                         over(function, metric));
    };
    switch (series.kind) {
      case EngineSeries::Level: return joined("sum", "avg_over_time", name);
      case EngineSeries::Share:
        return joined("avg", options_->for_sizing ? "max_over_time" : "avg_over_time", name);
      case EngineSeries::Rate: return joined("sum", "rate", name);
      default:
        return fmt::format("{} / ({} > 0)", joined("sum", "rate", name),
                           joined("sum", "rate", name.substr(0, name.rfind('_')) + "_count"));
    }
  }

  void write_engines() {
    for (const EngineSeries& series : engine_series) {
      for (const auto usual : split(series.names, ' ')) {
        for (const std::string& name : spellings(usual)) {
          add(Table::Engines, name, engine_query(series, name), row_of(server_metrics, series.field),
              series.kind == EngineSeries::Share ? 100 : 1);
        }
      }
    }
  }

  void write_pods() {
    const auto each = [&](std::string_view function, std::string_view name, std::string_view part,
                          std::string_view more) {
      return fmt::format("max by (namespace,pod,{}) ({})", part,
                         over(function, name, fmt::format(R"(namespace=~"{}",{})", namespaces_mark, more)));
    };
    const auto add_sum = [&](Reading W::* field, std::string_view function, const std::string& name,
                             std::string_view part, std::string_view more, std::string_view unless = "") {
      add(Table::Pods, name,
          fmt::format("sum by (namespace,pod) ({}){}", each(function, name, part, more), unless),
          row_of(workload_metrics, field));
    };
    constexpr std::string_view containers = R"(container!="",container!="POD")";
    add_sum(&W::cpu_used_cores, "rate", "container_cpu_usage_seconds_total", "container", containers);
    add_sum(&W::memory_used_bytes, "max_over_time", "container_memory_working_set_bytes", "container",
            containers);
    add_sum(&W::rx_bytes_per_s, "rate", "container_network_receive_bytes_total", "interface",
            R"(interface!="lo")");
    add_sum(&W::tx_bytes_per_s, "rate", "container_network_transmit_bytes_total", "interface",
            R"(interface!="lo")");
    add_sum(&W::read_bytes_per_s, "rate", "container_fs_reads_bytes_total", "container", containers);
    add_sum(&W::write_bytes_per_s, "rate", "container_fs_writes_bytes_total", "container", containers);
    // A pod is granted its request of CPU, and is killed at its limit of memory.
    const std::string requests = "kube_pod_container_resource_requests";
    const std::string limits = "kube_pod_container_resource_limits";
    const auto add_size = [&](Reading W::* field, const std::string& name, std::string_view resource) {
      // With one container that has no limit, the pod has none.
      const auto unless =
          fmt::format(" unless on (namespace,pod) ({} unless {})",
                      each("max_over_time", "container_memory_working_set_bytes", "container", containers),
                      each("max_over_time", name, "container", resource));
      add_sum(field, "max_over_time", name, "container", resource, name == limits ? unless : "");
    };
    for (const auto& name : {requests, limits}) add_size(&W::cpu_allocated_cores, name, R"(resource="cpu")");
    for (const auto& name : {limits, requests})
      add_size(&W::memory_allocated_bytes, name, R"(resource="memory")");
  }

  void write_nodes() {
    const auto add_host = [&](Reading H::* field, const std::string& name, const std::string& text) {
      add(Table::Instances, name, text, row_of(host_metrics, field));
    };
    const auto of_nodes = [&](std::string_view function, std::string_view name, std::string_view more = "") {
      return over(function, name,
                  fmt::format(R"(instance=~"{}"{}{})", instances_mark, more.empty() ? "" : ",", more));
    };
    const auto sum = [&](std::string_view function, std::string_view name, std::string_view parts,
                         std::string_view more = "") {
      return fmt::format("sum by (instance) (max by (instance,{}) ({}))", parts,
                         of_nodes(function, name, more));
    };
    const std::string cpu = "node_cpu_seconds_total";
    add(Table::InstanceNames, "node_uname_info",
        fmt::format("max by (instance,nodename,node) ({})", over("count_over_time", "node_uname_info")));
    add_host(&H::cpu_used_cores, cpu, sum("rate", cpu, "cpu,mode", R"(mode!~"idle|iowait|steal")"));
    add_host(&H::cpu_total_cores, cpu,
             fmt::format("count by (instance) (max by (instance,cpu) ({}))",
                         of_nodes("count_over_time", cpu, R"(mode="idle")")));
    const std::string total = "node_memory_MemTotal_bytes";
    add_host(&H::memory_total_bytes, total,
             fmt::format("avg by (instance) ({})", of_nodes("avg_over_time", total)));
    add_host(&H::memory_used_bytes, total,
             fmt::format("max by (instance) ({} - {})", of_nodes("max_over_time", total),
                         of_nodes("min_over_time", "node_memory_MemAvailable_bytes")));
    for (const auto& [field, name, devices] :
         {std::tuple{&H::rx_bytes_per_s, "node_network_receive_bytes_total", real_interfaces},
          {&H::tx_bytes_per_s, "node_network_transmit_bytes_total", real_interfaces},
          {&H::read_bytes_per_s, "node_disk_read_bytes_total", real_disks},
          {&H::write_bytes_per_s, "node_disk_written_bytes_total", real_disks}})
      add_host(field, name, sum("rate", name, "device", devices));
    for (const auto& [field, name] :
         {std::pair{&H::infiniband_rx_bytes_per_s, "node_infiniband_port_data_received_bytes_total"},
          {&H::infiniband_tx_bytes_per_s, "node_infiniband_port_data_transmitted_bytes_total"}})
      add_host(field, name, sum("rate", name, "device,port"));
    const std::string speed = "node_network_speed_bytes";
    add_host(&H::link_bytes_per_s, speed,
             fmt::format("sum by (instance) (max by (instance,device) ({}) > 0)",
                         of_nodes("max_over_time", speed, real_interfaces)));
    // A port that is down states a rate too. State 4 is "active".
    const std::string rate = "node_infiniband_rate_bytes_per_second";
    add(Table::Instances, rate,
        fmt::format("sum by (instance) (max by (instance,device,port) ({}) unless on (instance,device,port) "
                    "({} < 4))",
                    of_nodes("max_over_time", rate), of_nodes("max_over_time", "node_infiniband_state_id")),
        rdma_link_column);
  }

  const PrometheusOptions* options_;
  std::map<std::string, std::vector<std::string>> spellings_;  ///< By their plain name.
  std::string label_;                                          ///< To follow a list of labels.
  std::vector<Query> queries_;
};

}  // namespace

std::vector<Query> queries_for(const PrometheusOptions& options, std::span<const std::string> metrics) {
  return Writer{options, metrics}.write();
}

}  // namespace gpusol::prometheus
