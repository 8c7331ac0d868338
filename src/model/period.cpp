#include "model/period.hpp"

#include <ranges>
#include <utility>

#include "model/catalogue.hpp"
#include "model/throttle.hpp"

namespace gpusol {
namespace {

constexpr std::size_t up_column = gpu_metrics.size(), lost_column = up_column + 1,
                      throttle_columns = up_column + 2;
using Readings = std::array<Reading, throttle_columns + named_throttle_bits.size()>;

std::vector<PeriodColumn> columns_for(const auto& metrics) {
  std::vector<PeriodColumn> columns;
  columns.reserve(metrics.size());
  for (const auto& metric : metrics) {
    const bool is_total = metric.key.ends_with("_total") || metric.unit == Unit::Joules;
    columns.emplace_back(std::string{metric.key}, metric.unit, is_total || group_of(metric.key) == "errors");
  }
  return columns;
}

void get_state(const Gpu& gpu, Readings& readings) {
  readings[up_column] = gpu.state == GpuState::Ok ? 100.0 : 0.0;
  readings[lost_column] = gpu.state == GpuState::Lost ? 100.0 : 0.0;
  const Reading mask = gpu.readings.throttle;
  for (std::size_t column = throttle_columns; const auto bit : named_throttle_bits) {
    const bool is_set = (static_cast<std::uint64_t>(mask.value_or(0)) & bit) != 0;
    readings.at(column++) = mask ? Reading{is_set ? 100.0 : 0.0} : mask;
  }
}

// A reason is listed if it held for half the time.
void set_state(Gpu& gpu, const Readings& readings) {
  gpu.state = readings[lost_column].value_or(0) > 0 ? GpuState::Lost : GpuState::Stalled;
  if (readings[up_column].value_or(100) > 0) gpu.state = GpuState::Ok;
  std::uint64_t mask = 0;
  for (std::size_t column = throttle_columns; const auto bit : named_throttle_bits)
    mask |= readings.at(column++).value_or(0) >= 50 ? bit : 0;
  gpu.readings.throttle = readings[throttle_columns] ? throttle_from_mask(mask) : readings[throttle_columns];
}

template <class AnyFrame>
void visit_subjects(AnyFrame& frame, const std::function<void(const SubjectRow&)>& visit) {
  constexpr bool changes = !std::is_const_v<AnyFrame>;
  Readings readings;
  const auto visit_one = [&](Subject subject, std::string_view id, Seconds covered, const auto& metrics,
                             auto& owner) {
    for (std::size_t row = 0; const auto& metric : metrics) readings.at(row++) = owner.*metric.field;
    visit({subject, id, covered, std::span{readings}.first(period_columns(subject).size()),
           find_rollups(frame, subject, id)});
    if constexpr (changes) {
      for (std::size_t row = 0; const auto& metric : metrics) owner.*metric.field = readings.at(row++);
    }
  };
  for (auto& gpu : frame.gpus) {
    get_state(gpu, readings);
    visit_one(Subject::Gpu, gpu.id, gpu.interval, gpu_metrics, gpu.readings);
    if constexpr (changes) set_state(gpu, readings);
    for (auto& slice : gpu.slices) {
      readings = {};
      visit_one(Subject::Gpu, slice.id, gpu.interval, gpu_metrics, slice.readings);
    }
  }
  readings[workload_metrics.size()] = 100.0;
  for (auto& workload : frame.workloads)
    visit_one(Subject::Workload, workload.id, frame.interval, workload_metrics, workload.readings);
  for (auto& server : frame.servers)
    visit_one(Subject::Server, server.id, frame.interval, server_metrics, server.readings);
  visit_one(Subject::Host, "", frame.interval, host_metrics, frame.host);
}

/// Adds those that are new, and lets `update` bring the others up to date.
template <class Item>
void merge(std::vector<Item>& known, const std::vector<Item>& latest, const auto& update) {
  for (const Item& item : latest) {
    const auto same = std::ranges::find(known, item.id, &Item::id);
    if (same != known.end()) {
      update(*same, item);
    } else if (std::is_base_of_v<Device, Item> || known.size() < PeriodBuilder::max_of_a_kind) {
      known.push_back(item);
    }
  }
}

void update_device(Device& known, const Device& latest) {
  if (known.name.empty()) known.name = latest.name;
  if (latest.sol_source != SolSource::None) known.sol_source = latest.sol_source;
  known.readings = latest.readings;
}

}  // namespace

std::string_view name_of(Subject subject) {
  return std::to_array<std::string_view>({"gpu", "workload", "server", "host"})
      .at(std::to_underlying(subject));
}

std::string throttle_share_key(std::uint64_t bit) {
  std::string key = "throttle." + throttle_name(bit) + "_pct";
  std::ranges::replace(key, '-', '_');
  return key;
}

std::span<const PeriodColumn> period_columns(Subject subject) {
  static const auto tables = [] {
    auto gpu = columns_for(gpu_metrics);
    for (const auto* key : {"up_pct", "lost_pct"}) gpu.emplace_back(key, Unit::Percent);
    for (const auto bit : named_throttle_bits) gpu.emplace_back(throttle_share_key(bit), Unit::Percent);
    auto workload = columns_for(workload_metrics);
    workload.emplace_back("present_pct", Unit::Percent);
    return std::array{gpu, workload, columns_for(server_metrics), columns_for(host_metrics)};
  }();
  return tables.at(std::to_underlying(subject));
}

std::optional<std::size_t> find_period_column(Subject subject, std::string_view key) {
  const auto columns = period_columns(subject);
  const auto found = std::ranges::find(columns, key, &PeriodColumn::key);
  return found != columns.end() ? std::optional<std::size_t>{found - columns.begin()} : std::nullopt;
}

double present_share(const Frame& frame, const Workload& workload) {
  const SubjectRollups* rollups = find_rollups(frame, Subject::Workload, workload.id);
  const double share =
      rollups != nullptr ? rollups->columns[workload_metrics.size()].covered() / frame.interval : 1;
  return share > 0 && share < 0.99 ? share : workload.presence;
}

void read_subjects(const Frame& frame, const std::function<void(const SubjectRow&)>& read) {
  visit_subjects(frame, read);
}
void change_subjects(Frame& frame, const std::function<void(const SubjectRow&)>& change) {
  visit_subjects(frame, change);
}

void PeriodBuilder::add(const Frame& frame) {
  period_.time = frame.time;
  period_.interval += frame.interval;
  period_.clock = frame.clock;
  period_.node = frame.node;
  period_.job = frame.job;
  period_.host = frame.host;
  period_.sources = frame.sources;
  period_.ports = frame.ports;
  for (const Event& event : frame.events) {
    if (event.type != "mark" && period_.events.size() < max_of_a_kind) period_.events.push_back(event);
  }
  merge(period_.gpus, frame.gpus, [](Gpu& known, const Gpu& latest) {
    update_device(known, latest);
    known.interval += latest.interval;
    merge(known.slices, latest.slices, update_device);
  });
  merge(period_.workloads, frame.workloads, [](Workload& known, const Workload& latest) {
    if (latest.gpus.size() >= known.gpus.size()) known = latest;
  });
  merge(period_.servers, frame.servers, [](Server& known, const Server& latest) {
    if (latest.problem.empty()) known = latest;
  });
  read_subjects(frame, [this](const SubjectRow& row) {
    const SubjectRollups* known = find_rollups(period_, row.subject, row.id);
    if (known == nullptr && row.subject == Subject::Workload &&
        !std::ranges::contains(period_.workloads, row.id, &Workload::id))
      return;
    SubjectRollups& rollups = known != nullptr
                                  ? period_.rollups[known - period_.rollups.data()]
                                  : period_.rollups.emplace_back(row.subject, std::string{row.id},
                                                                 std::vector<Rollup>(row.readings.size()));
    for (std::size_t column = 0; column < row.readings.size(); ++column)
      rollups.columns[column].add(row.rollup(column));
  });
}

Frame PeriodBuilder::take() {
  change_subjects(period_, [](const SubjectRow& row) {
    for (std::size_t at = 0; const PeriodColumn& column : period_columns(row.subject)) {
      const Rollup rollup = row.rollup(at);
      if (!rollup.empty()) row.readings[at] = column.value_of(rollup);
      ++at;
    }
  });
  return std::exchange(period_, {});
}

}  // namespace gpusol
