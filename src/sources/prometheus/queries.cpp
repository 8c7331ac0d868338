#include "sources/prometheus/queries.hpp"

#include <ranges>

#include "model/series_name.hpp"
#include "sources/dcgm/fields.hpp"

namespace gpusol::prometheus {
namespace {

using G = GpuReadings;
using H = HostReadings;
using S = ServerReadings;
using W = WorkloadReadings;

constexpr std::array sizing_fields{
    &G::busy_pct,           &G::graphics_pct,      &G::sm_active_pct,        &G::memory_used_bytes,
    &G::memory_total_bytes, &G::memory_free_bytes, &G::memory_reserved_bytes};
constexpr std::array other_fields{&G::memory_busy_pct, &G::compute_sol_pct,  &G::memory_sol_pct,
                                  &G::tensor_pct,      &G::fp16_pct,         &G::fp32_pct,
                                  &G::fp64_pct,        &G::int_pct,          &G::dram_pct,
                                  &G::power_w,         &G::power_limit_w,    &G::temperature_c,
                                  &G::sm_clock_mhz,    &G::sm_clock_max_mhz, &G::nvlink_total_bytes_per_s};

// What is not a real interface or disk repeats the traffic of those that are.
constexpr std::string_view real_interfaces = R"(device=~"(en|eth|em|ib|p[0-9]).*",device!~".*[.].*")";
constexpr std::string_view real_disks = R"(device=~"nvme[0-9]+n[0-9]+|(s|v|xv)d[a-z]+")";

std::size_t row_of(const auto& metrics, auto field) {
  return std::ranges::find_if(metrics, [&](const auto& metric) { return metric.field == field; }) -
         metrics.begin();
}

class Writer {
 public:
  Writer(const PrometheusOptions& options, const std::set<std::string>& names)
      : options_{&options}, names_{&names} {}

  std::vector<Query> write() {
    write_own();
    write_dcgm();
    write_pods();
    write_nodes();
    return std::move(queries_);
  }

 private:
  [[nodiscard]] bool has(const std::string& name) const { return names_->contains(name); }

  [[nodiscard]] std::string over(std::string_view function, std::string_view name,
                                 std::string_view more = "") const {
    const std::string& own = options_->matchers;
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

  void add(Table table, const std::string& name, std::string text, std::size_t column = 0, double scale = 1) {
    if (has(name)) queries_.emplace_back(table, std::move(text), column, scale);
  }

  void add_own(Table table, std::string_view prefix, const auto& metrics, auto field, std::string_view by) {
    const std::size_t row = row_of(metrics, field);
    const auto [name, divisor] = series_for(prefix, metrics.at(row).key);
    add(table, name, level(name, metrics.at(row).key, by), row, divisor);
  }

  [[nodiscard]] std::vector<GpuField> gpu_fields() const {
    std::vector<GpuField> fields{std::from_range, sizing_fields};
    if (!options_->for_sizing) fields.append_range(other_fields);
    return fields;
  }

  void write_own() {
    const auto count = [&](Table table, const std::string& name, std::string_view by) {
      add(table, name, fmt::format("max by ({}) ({})", by, over("count_over_time", name)));
    };
    count(Table::OwnGpus, "gpusol_gpu_info", "node,uuid,gpu,name,sol_source");
    count(Table::OwnHolders, "gpusol_workload_gpu_allocated_ratio",
          "uuid,workload,user,namespace,pod,exported_namespace,exported_pod");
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
    for (const GpuField field : gpu_fields()) add_own(Table::Gpus, "gpusol_gpu", gpu_metrics, field, "uuid");
    add(Table::Gpus, "gpusol_gpu_up", level("gpusol_gpu_up", "", "uuid"), up_column);
    for (const auto field :
         {&W::cpu_used_cores, &W::cpu_allocated_cores, &W::memory_used_bytes, &W::memory_allocated_bytes,
          &W::rx_bytes_per_s, &W::tx_bytes_per_s, &W::read_bytes_per_s, &W::write_bytes_per_s})
      add_own(Table::Workloads, "gpusol_workload", workload_metrics, field, "node,workload");
    for (const auto field : {&H::cpu_used_cores, &H::cpu_total_cores, &H::memory_used_bytes,
                             &H::memory_total_bytes, &H::rx_bytes_per_s, &H::tx_bytes_per_s,
                             &H::link_bytes_per_s, &H::read_bytes_per_s, &H::write_bytes_per_s})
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
    // A MIG slice has no busy time, and some sites collect no memory.
    for (const auto field : {&G::memory_used_bytes, &G::busy_pct, &G::graphics_pct}) {
      const std::size_t before = queries_.size();
      for_each_name(field, [&](const std::string& name, double) {
        add(Table::DcgmGpus, name,
            fmt::format("max by "
                        "(UUID,uuid,GPU_I_ID,GPU_I_PROFILE,gpu,modelName,Hostname,hostname,node,kubernetes_"
                        "node,instance,pod,namespace,"
                        "exported_pod,exported_namespace,pod_name,pod_namespace,hpc_job) ({})",
                        over("count_over_time", name)));
      });
      if (queries_.size() > before) break;
    }
    for (const GpuField field : gpu_fields()) {
      const std::size_t row = gpu_metric_index(field);
      for_each_name(field, [&](const std::string& name, double scale) {
        add(Table::Gpus, name, level(name, gpu_metrics.at(row).key, "UUID,uuid,GPU_I_ID"), row, scale);
      });
    }
  }

  static void for_each_name(GpuField field, const auto& visit) {
    for (const DcgmField& known : dcgm_fields()) {
      for (const auto name : {known.name, known.alias}) {
        if (known.field == field && !name.empty() && known.scale != scale_by_version)
          visit(fmt::format("DCGM_FI_{}", name), known.scale);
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
    const auto sum = [&](std::string_view function, std::string_view name, std::string_view parts,
                         std::string_view more) {
      return fmt::format("sum by (instance) (max by (instance,{}) ({}))", parts, over(function, name, more));
    };
    const std::string cpu = "node_cpu_seconds_total";
    add(Table::InstanceNames, "node_uname_info",
        fmt::format("max by (instance,nodename) ({})", over("count_over_time", "node_uname_info")));
    add_host(&H::cpu_used_cores, cpu, sum("rate", cpu, "cpu,mode", R"(mode!~"idle|iowait|steal")"));
    add_host(&H::cpu_total_cores, cpu,
             fmt::format("count by (instance) (max by (instance,cpu) ({}))",
                         over("count_over_time", cpu, R"(mode="idle")")));
    const std::string total = "node_memory_MemTotal_bytes";
    add_host(&H::memory_total_bytes, total, level(total, "", "instance"));
    add_host(&H::memory_used_bytes, total,
             fmt::format("max by (instance) ({} - {})", over("max_over_time", total),
                         over("min_over_time", "node_memory_MemAvailable_bytes")));
    for (const auto& [field, name, devices] :
         {std::tuple{&H::rx_bytes_per_s, "node_network_receive_bytes_total", real_interfaces},
          {&H::tx_bytes_per_s, "node_network_transmit_bytes_total", real_interfaces},
          {&H::read_bytes_per_s, "node_disk_read_bytes_total", real_disks},
          {&H::write_bytes_per_s, "node_disk_written_bytes_total", real_disks}})
      add_host(field, name, sum("rate", name, "device", devices));
    const std::string speed = "node_network_speed_bytes";
    add_host(&H::link_bytes_per_s, speed,
             fmt::format("sum by (instance) (max by (instance,device) ({}) > 0)",
                         over("max_over_time", speed, real_interfaces)));
  }

  const PrometheusOptions* options_;
  const std::set<std::string>* names_;
  std::vector<Query> queries_;
};

}  // namespace

std::vector<Query> queries_for(const PrometheusOptions& options, const std::set<std::string>& names) {
  return Writer{options, names}.write();
}

}  // namespace gpusol::prometheus
