#include "sources/logs/columns/column_names.hpp"

#include <map>
#include <set>
#include <utility>

#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"
#include "sources/logs/scrape_reader.hpp"

namespace gpusol {
namespace {

using R = GpuReadings;

/// Which tool wrote a header. Short names such as "sm" and "POWER" mean something only in its own.
enum class Dialect : std::uint8_t { General, SmiDmon, SmiPmon, DcgmiDmon, Gpusol };

/// Every key is as `column_name` makes it.
using Dictionary = std::map<std::string, Column, std::less<>>;

/// `names` are separated by spaces.
struct Entry {
  std::string_view names;
  Column column;
};

Dictionary dictionary_of(std::initializer_list<Entry> entries) {
  Dictionary dictionary;
  for (const auto& entry : entries) {
    for (const auto name : split(entry.names, ' ')) dictionary.emplace(column_name(name).key, entry.column);
  }
  return dictionary;
}

Column vendor(GpuField field, double scale = 1, SolSource source = SolSource::Gpm) {
  Column column = reading_column(field, scale);
  column.from_vendor = true;
  if (column.sol_source != SolSource::None) column.sol_source = source;
  return column;
}

Column weak(GpuField field) {
  Column column = vendor(field);
  column.weak = true;
  return column;
}

Column per_process(GpuField field, double scale = 1) {
  Column column = vendor(field, scale);
  column.per_process = true;
  return column;
}

Column share_of_time(std::uint32_t bit) {
  return {.role = Role::ThrottleFlag,
          .throttle_bit = bit,
          .throttle_covered = bit,
          .throttle_is_share = true,
          .from_vendor = true};
}

// While the flag is not active, neither are the reasons that it `includes`.
Column flag(std::uint32_t bit, std::uint32_t includes = 0) {
  return {.role = Role::ThrottleFlag,
          .throttle_bit = bit,
          .throttle_covered = bit | includes,
          .from_vendor = true};
}

Dictionary general_columns() {
  auto dictionary = dictionary_of({
      {"timestamp time datetime", {.role = Role::Timestamp, .scale = 0}},
      {"date", {.role = Role::Date}},
      {"index idx gpu gpu_id gpu_idx gpu_index gpu_no gpu_number device device_id device_idx device_index "
       "card card_id",
       {.role = Role::AnyId}},
      {"rank local_rank id worker worker_id", {.role = Role::AnyId, .weak = true}},
      {"uuid gpu_uuid device_uuid", {.role = Role::Uuid}},
      {"pci.bus_id gpu_bus_id bus_id pci_address", {.role = Role::PciAddress}},
      {"hostname host node node_name machine server", {.role = Role::Node}},
      {"pod pod_name exported_pod", {.role = Role::Pod}},
      {"container container_id container_name container_ip", {.role = Role::Pod, .weak = true}},
      {"namespace pod_namespace exported_namespace", {.role = Role::Namespace}},
      {"job job_id job_name slurm_job_id hpc_job", {.role = Role::Job}},
      {"user user_name", {.role = Role::User}},
      {"pid", {.role = Role::Pid}},
      {"name gpu_name modelName gpu_model device_name product_name card_series", {.role = Role::Name}},
      {"GPU_I_ID", {.role = Role::Instance}},
      {"metric_name metric", {.role = Role::MetricName}},
      // nvidia-smi --query-gpu. A header has the long form of a name that was asked for by its short one.
      {"utilization.gpu", vendor(&R::busy_pct)},
      {"utilization.memory", vendor(&R::memory_busy_pct)},
      {"utilization.encoder", vendor(&R::encoder_pct)},
      {"utilization.decoder", vendor(&R::decoder_pct)},
      {"used_gpu_memory", per_process(&R::memory_used_bytes, mebibyte)},
      {"memory.used", vendor(&R::memory_used_bytes, mebibyte)},
      {"memory.free", vendor(&R::memory_free_bytes, mebibyte)},
      {"memory.reserved", vendor(&R::memory_reserved_bytes, mebibyte)},
      {"memory.total", vendor(&R::memory_total_bytes, mebibyte)},
      {"power.draw", vendor(&R::power_w)},
      {"power.draw.average power.draw.instant", weak(&R::power_w)},
      {"enforced.power.limit", vendor(&R::power_limit_w)},
      {"power.limit", weak(&R::power_limit_w)},
      {"power.default_limit", vendor(&R::power_default_limit_w)},
      {"temperature.gpu", vendor(&R::temperature_c)},
      {"temperature.memory", vendor(&R::memory_temperature_c)},
      {"fan.speed", vendor(&R::fan_pct)},
      {"clocks.current.sm clocks.sm", vendor(&R::sm_clock_mhz)},
      {"clocks.current.graphics clocks.gr", weak(&R::sm_clock_mhz)},
      {"clocks.max.sm", vendor(&R::sm_clock_max_mhz)},
      {"clocks.max.graphics clocks.max.gr", weak(&R::sm_clock_max_mhz)},
      {"clocks.current.memory clocks.mem", vendor(&R::memory_clock_mhz)},
      {"pcie.link.gen.current pcie.link.gen.gpucurrent", vendor(&R::pcie_generation)},
      {"pcie.link.gen.max", vendor(&R::pcie_max_generation)},
      {"pcie.link.width.current", vendor(&R::pcie_width)},
      {"pcie.link.width.max", vendor(&R::pcie_max_width)},
      {"ecc.errors.corrected.volatile.total", vendor(&R::ecc_corrected_total)},
      {"ecc.errors.uncorrected.volatile.total", vendor(&R::ecc_uncorrected_total)},
      {"pcie.replay_counter", vendor(&R::pcie_replays_total)},
      {"remapped_rows.correctable", vendor(&R::remapped_corrected_total)},
      {"remapped_rows.uncorrectable", vendor(&R::remapped_uncorrected_total)},
      {"remapped_rows.pending", vendor(&R::remap_pending)},
      {"remapped_rows.failure", vendor(&R::remap_failed)},
      {"throttle_reasons", reading_column(&R::throttle)},
  });
  const auto reasons = dictionary_of({{"active", vendor(&R::throttle)},
                                      {"sw_power_cap", flag(0x4)},
                                      {"hw_slowdown", flag(0x8, 0x40U | 0x80U)},
                                      {"sync_boost", flag(0x10)},
                                      {"sw_thermal_slowdown", flag(0x20)},
                                      {"hw_thermal_slowdown", flag(0x40)},
                                      {"hw_power_brake_slowdown", flag(0x80)}});
  for (const auto& [reason, column] : reasons) {
    dictionary.emplace("clockseventreasons" + reason, column);
    dictionary.emplace("clocksthrottlereasons" + reason, column);
  }
  return dictionary;
}

Dictionary smi_dmon_columns() {
  return dictionary_of({
      {"sm", vendor(&R::busy_pct)},  // Not SM activity, despite the name.
      {"mem", vendor(&R::memory_busy_pct)},
      {"enc", vendor(&R::encoder_pct)},
      {"dec", vendor(&R::decoder_pct)},
      {"pwr", vendor(&R::power_w)},
      {"temp gtemp", vendor(&R::temperature_c)},
      {"mtemp", vendor(&R::memory_temperature_c)},
      {"mclk", vendor(&R::memory_clock_mhz)},
      {"pclk", vendor(&R::sm_clock_mhz)},
      {"fb", vendor(&R::memory_used_bytes, mebibyte)},
      {"rxpci", vendor(&R::pcie_rx_bytes_per_s, 1e6)},
      {"txpci", vendor(&R::pcie_tx_bytes_per_s, 1e6)},
      {"sbecc", vendor(&R::ecc_corrected_total)},
      {"dbecc", vendor(&R::ecc_uncorrected_total)},
      {"pviol", share_of_time(0x4)},
      {"tviol", flag(0x20, 0x40)},
      // From --gpm-metrics.
      {"gract", vendor(&R::graphics_pct)},
      {"smutil", vendor(&R::sm_active_pct)},
      {"smocc", vendor(&R::occupancy_pct)},
      {"mmaact", vendor(&R::tensor_pct)},
      {"intutil", vendor(&R::int_pct)},
      {"fp16", vendor(&R::fp16_pct)},
      {"fp32", vendor(&R::fp32_pct)},
      {"fp64", vendor(&R::fp64_pct)},
      {"dram", vendor(&R::dram_pct)},
  });
}

Dictionary smi_pmon_columns() {
  return dictionary_of({
      {"sm", per_process(&R::busy_pct)},
      {"mem", per_process(&R::memory_busy_pct)},
      {"fb used_memory", per_process(&R::memory_used_bytes, mebibyte)},
  });
}

Dictionary dcgmi_dmon_columns() {
  auto dictionary = dictionary_of({{"entity", {.role = Role::Entity}}});
  for (const auto& field : dcgm_fields()) {
    if (field.id == 0) continue;
    const Column column = vendor(field.field, field.scale, SolSource::Dcgm);
    dictionary.emplace(lower_case(field.tag), column);
    dictionary.emplace(std::to_string(field.id), column);
  }
  return dictionary;
}

Dictionary gpusol_columns() {
  auto dictionary =
      dictionary_of({{"throttle", reading_column(&R::throttle)}, {"instance_id", {.role = Role::Instance}}});
  for (const auto& metric : gpu_metrics)
    dictionary.emplace(column_name(metric.key).key, reading_column(metric.field));
  return dictionary;
}

std::optional<Column> known_column(std::string_view key, Dialect dialect) {
  static const std::array dictionaries{general_columns(), smi_dmon_columns(), smi_pmon_columns(),
                                       dcgmi_dmon_columns(), gpusol_columns()};
  const auto& dictionary = dictionaries.at(std::to_underlying(dialect));
  const auto found = dictionary.find(key);
  return found == dictionary.end() ? std::nullopt : std::optional{found->second};
}

Dialect dialect_of(std::span<const NamedColumn> columns, bool knows_own_keys) {
  std::set<std::string, std::less<>> keys;
  for (const NamedColumn& named : columns) keys.insert(column_name(named.header).key);
  const auto has = [&](std::string_view key) { return keys.contains(key); };
  if (has("entity")) return Dialect::DcgmiDmon;
  if (has("pid") && ((has("type") && (has("sm") || has("fb"))) || has("usedmemory"))) return Dialect::SmiPmon;
  const bool has_dmon_column =
      (has("sm") && has("mem")) || has("gtemp") || has("pclk") || has("bar1") || has("rxpci");
  if ((has("gpu") || has("pclk")) && has_dmon_column) return Dialect::SmiDmon;
  return has("busypct") || knows_own_keys ? Dialect::Gpusol : Dialect::General;
}

// Grafana calls a column after its series: DCGM_FI_DEV_GPU_UTIL{Hostname="n1", gpu="0"}. The name may be left
// out.
bool name_dcgm_column(NamedColumn& named) {
  const auto name = trim(named.header.substr(0, named.header.find_first_of("{[(")));
  if (named.header.contains('{')) {
    const auto series =
        parse_exposition_line(fmt::format("x{} 0", named.header.substr(named.header.find('{'))));
    if (series) start_dcgm_row(dcgm_origin(series->labels), named.gpu.emplace());
    if (series) named.gpu->partial = false;
    if (named.gpu && !named.gpu->gpu.names_gpu()) named.gpu.reset();
    if (named.gpu) named.likely_field = name.empty() ? "busy_pct" : "";
    named.words = {.tags = tag::gpu, .has_unknown = true};
  }
  const DcgmField* field = find_dcgm_field(name);
  if (field == nullptr) return is_dcgm_name(name) && named.words.has_unknown;
  named.column = vendor(field->field, field->scale, SolSource::Dcgm);
  named.column.unit_from_range = field->scale == 100 && column_name(named.header).unit.empty();
  if (field->scale == scale_by_version) {
    named.column = {};
    named.likely_field = named.sample->max > 1 ? "busy_pct" : "busy_pct:ratio";
  }
  return true;
}

// W&B has "system.gpu.0.gpu", and "RUN - system/gpu.0.gpu" in an export. The words tell its other names.
bool name_wandb_column(NamedColumn& named) {
  const auto start = std::min(named.header.find("system.gpu."), named.header.find("system/gpu."));
  if (start == std::string_view::npos) return false;
  // "system.gpu.process.0.gpu" is the whole GPU's figure too, but only while the run uses that GPU.
  std::string name{named.header.substr(start)};
  const auto process = name.find(".process.");
  if (process != std::string::npos) name.erase(process, 8);
  named.words = words_of(name);
  named.words.weakness += process != std::string::npos ? 1 : 0;
  if (!named.words.gpu || named.words.has(tag::other)) return true;
  named.gpu.emplace().gpu.index = named.words.gpu;
  if (auto run = trim(named.header.substr(0, start)); run.ends_with(" -"))
    named.gpu->gpu.node = run.substr(0, run.size() - 2);
  const auto leaf = named.header.substr(named.header.rfind('.') + 1);
  if (leaf == "gpu" || leaf == "memory") {
    named.column = vendor(leaf == "gpu" ? &R::busy_pct : &R::memory_busy_pct);
    named.column.weak = process != std::string::npos;
    named.unit = "%";
  }
  return named.column.from_vendor || leaf == "memoryAllocated" || leaf.ends_with("__MAX");
}

// The last part of a path in JSON, such as "gpus/index", unless the path leads to something else than a GPU.
std::string_view last_part_of(std::string_view header) {
  const auto slash = header.substr(0, header.find_first_of("[(")).rfind('/');
  if (slash == std::string_view::npos) return header;
  const HeaderWords path = words_of(header.substr(0, slash));
  return (path.tags & ~tag::gpu) == 0 && !path.has_unknown ? header.substr(slash + 1) : header;
}

void name_column(NamedColumn& named, Dialect dialect) {
  named.is_settled = name_dcgm_column(named) || name_wandb_column(named);
  if (named.words.gpu && !named.gpu && !named.is_settled) named.gpu.emplace().gpu.index = named.words.gpu;
  if (named.is_settled) return;
  const auto leaf = last_part_of(named.header);
  const std::string key = column_name(leaf).key;
  if (const auto own = dialect == Dialect::General ? std::nullopt : known_column(key, dialect)) {
    named.column = *own;
    named.column.dash_is_zero = own->per_process && (named.sample->cells > 0 || own->unit != Unit::Percent);
    named.is_settled = true;
    named.gpu.reset();
  } else if (const auto general = known_column(key, Dialect::General)) {
    // Only nvidia-smi's own spelling vouches for its unit. People keep any unit under "memory_used".
    named.is_settled = general->holds_readings() &&
                       (leaf.contains('.') || general->per_process || general->role != Role::Figure);
    if (named.is_settled || !general->holds_readings()) named.column = *general;
  }
}

}  // namespace

void name_known_columns(std::span<NamedColumn> columns, bool knows_own_keys) {
  const Dialect dialect = dialect_of(columns, knows_own_keys);
  const bool is_mangohud = std::ranges::contains(columns, "frametime", &NamedColumn::header);
  for (NamedColumn& named : columns) {
    name_column(named, dialect);
    if (is_mangohud && named.header == "elapsed") named.words.unit = "ns";
    if (named.header == "__name__") named.column = {.role = Role::MetricName};
    if (named.column.role == Role::Figure)
      named.column.scale =
          scale_for_unit(named.column, column_name(named.header).unit).value_or(named.column.scale);
  }
  const auto names =
      std::ranges::find(columns, Role::MetricName, [](const auto& named) { return named.column.role; });
  const auto values =
      std::ranges::find(columns, "value", [](const auto& named) { return column_name(named.header).key; });
  if (names == columns.end()) return;
  if (values == columns.end() || (names->sample->cells > 0 && !is_dcgm_name(names->sample->first_text))) {
    names->column = {};
  } else {
    values->column = {.role = Role::MetricValue, .from_vendor = true};
    values->is_settled = true;
  }
}

void name_remaining_columns(std::span<NamedColumn> columns) {
  for (NamedColumn& named : columns) {
    if (named.is_settled || named.column.role != Role::Ignored) continue;
    const auto column = known_column(column_name(last_part_of(named.header)).key, Dialect::General);
    if (!column || column->role != Role::Figure) continue;
    const bool is_free = named.likely_field.empty() && named.words.unit.empty();
    if (column->field == &R::memory_busy_pct
            ? named.sample->over_hundred == 0
            : is_free && (column->unit == Unit::Count || column->unit == Unit::Megahertz)) {
      named.column = *column;
      named.likely_field.clear();
    }
  }
}

bool is_known_column(std::string_view header) {
  return known_column(column_name(last_part_of(header)).key, Dialect::General).has_value();
}

}  // namespace gpusol
