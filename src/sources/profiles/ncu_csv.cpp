// The two pages of `ncu --csv`: details, with a row for each metric, and raw, with a row for each launch.

#include "base/strings.hpp"
#include "sources/profiles/csv_table.hpp"
#include "sources/profiles/readers.hpp"

namespace gpusol::profiling {
namespace {

struct NcuMetric {
  std::string_view raw_name, label, old_label;
  Reading MeasuredLaunch::* figure;
  bool is_percentage = true;
};

constexpr auto ncu_metrics = std::to_array<NcuMetric>({
    {"gpu__time_duration.sum", "Duration", "Duration", &MeasuredLaunch::ns, false},
    {"sm__throughput.avg.pct_of_peak_sustained_elapsed", "Compute (SM) Throughput", "Compute (SM) [%]",
     &MeasuredLaunch::compute_pct},
    {"gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", "Memory Throughput", "Memory [%]",
     &MeasuredLaunch::memory_pct},
    {"gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed", "DRAM Throughput", "SOL DRAM",
     &MeasuredLaunch::dram_pct},
    {"launch__waves_per_multiprocessor", "Waves Per SM", "Waves Per SM", &MeasuredLaunch::waves, false},
});

bool is_ncu_header(const CsvHeader& header) {
  return header.has({"id"}) && header.has({"kernel name"}) &&
         header.has({"metric name", "process id", ncu_metrics[0].raw_name});
}

class NcuReader {
 public:
  NcuReader(LineReader& input, TraceBuilder& builder)
      : table_{input, builder, is_ncu_header}, builder_{&builder} {}

  Result<> read() {
    while (table_.next()) {
      const bool is_raw = !table_.header().has({"metric name"});
      if (is_raw && table_.text({"id"}).empty()) {
        time_unit_ = table_.text({ncu_metrics[0].raw_name});
      } else if (!table_.number({"id"}) || table_.text({"kernel name"}).empty()) {
        table_.reject_row();
      } else if (is_raw) {
        read_raw_row(launch());
      } else {
        read_details_row(launch());
      }
    }
    auto& measured = builder_->trace.measured;
    builder_->leave_out("bad-launch", "a launch without a duration",
                        std::erase_if(measured, [](const MeasuredLaunch& one) { return !one.ns; }));
    if (auto finished = table_.finish(); !finished || !measured.empty()) return finished;
    return failure("it has no launch with a duration. Record with `ncu --set basic --csv`");
  }

 private:
  MeasuredLaunch& launch() {
    auto& measured = builder_->trace.measured;
    const NameId name = builder_->name(table_.text({"kernel name"}));
    const auto key = std::tuple{*table_.number({"id"}), table_.number({"process id"}).value_or(0), name};
    const auto [entry, is_new] = launches_.try_emplace(key, measured.size());
    if (is_new) {
      measured.push_back({.name = name, .device = std::max(0, device_of(table_.number({"device"})))});
      best_speedups_.push_back(0);
    }
    return measured[entry->second];
  }

  static void set(MeasuredLaunch& launch, const NcuMetric& metric, Reading value, std::string_view unit) {
    if (metric.figure == &MeasuredLaunch::ns) {
      const Reading factor = unit_factor(unit);
      value = factor && value.value_or(0) * *factor < static_cast<double>(max_time) ? value.times(*factor)
                                                                                    : Reading{};
    }
    launch.*metric.figure = value.or_else(launch.*metric.figure);
  }

  void read_raw_row(MeasuredLaunch& launch) {
    for (const NcuMetric& metric : ncu_metrics)
      set(launch, metric, table_.number({metric.raw_name}), time_unit_);
    builder_->add(Device{.id = launch.device,
                         .name = std::string{table_.text({"device__attribute_display_name"})},
                         .sms = static_cast<int>(count_of(table_.number({"launch__sm_count"})))});
  }

  void read_details_row(MeasuredLaunch& launch) {
    const auto name = table_.text({"metric name"});
    const auto unit = table_.text({"metric unit"});
    for (const NcuMetric& metric : ncu_metrics) {
      // "Memory Throughput" is also the name of a rate.
      const bool is_named =
          equals_ignoring_case(name, metric.label) || name == metric.old_label || name == metric.raw_name;
      if (is_named && (!metric.is_percentage || unit == "%"))
        set(launch, metric, table_.number({"metric value"}), unit);
    }
    // Without the section on launches, only a rule's text has the waves.
    const auto rule = table_.text({"rule description"});
    if (const auto end = rule.find(" full waves"); !launch.waves && end != std::string_view::npos) {
      if (const auto waves = to_number(rule.substr(0, end).substr(rule.substr(0, end).rfind(' ') + 1)))
        launch.waves = *waves;
    }
    // A local estimate is for one unit of the chip, and says little about the kernel's time.
    const double weight = table_.text({"estimated speedup type"}) == "local" ? 0.01 : 1;
    double& best = best_speedups_[&launch - builder_->trace.measured.data()];
    if (const double speedup = table_.number({"estimated speedup"}).value_or(0) * weight;
        speedup > best && speedup < 100) {
      best = speedup;
      launch.hint = builder_->name(rule);
      launch.speedup_pct = weight == 1 ? Reading{speedup} : Reading{};
    }
  }

  CsvTable table_;
  TraceBuilder* builder_;
  std::string time_unit_;
  std::map<std::tuple<double, double, NameId>, std::size_t> launches_;
  std::vector<double> best_speedups_;
};

}  // namespace

bool is_ncu_csv(std::string_view start) { return CsvHeader::is_in(start, is_ncu_header); }

Result<> read_ncu_csv(LineReader& input, TraceBuilder& builder) { return NcuReader{input, builder}.read(); }

}  // namespace gpusol::profiling
