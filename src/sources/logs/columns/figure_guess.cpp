#include <algorithm>
#include <array>
#include <set>

#include "base/strings.hpp"
#include "sources/logs/columns/named_column.hpp"

namespace gpusol {
namespace {

struct WordRule {
  WordTags tags;  ///< All of a name's tags, apart from the one for the GPU.
  GpuField field;
  int weakness = 0;
};

constexpr auto word_rules = std::to_array<WordRule>({
    {tag::util, &GpuReadings::busy_pct},
    {tag::sm | tag::util, &GpuReadings::busy_pct, 1},  // As nvidia-smi dmon calls it.
    {tag::sm, &GpuReadings::busy_pct, 2},
    {tag::active | tag::util, &GpuReadings::busy_pct, 1},  // powermetrics
    {tag::active | tag::clock, &GpuReadings::sm_clock_mhz, 1},
    {tag::sm | tag::active, &GpuReadings::sm_active_pct},
    {tag::engine | tag::active, &GpuReadings::graphics_pct},
    {tag::occupancy, &GpuReadings::occupancy_pct},
    {tag::sm | tag::occupancy, &GpuReadings::occupancy_pct},
    {tag::tensor | tag::active, &GpuReadings::tensor_pct},
    {tag::tensor | tag::util, &GpuReadings::tensor_pct},
    {tag::dram | tag::active, &GpuReadings::dram_pct},
    {tag::fp16 | tag::active, &GpuReadings::fp16_pct},
    {tag::fp32 | tag::active, &GpuReadings::fp32_pct},
    {tag::fp64 | tag::active, &GpuReadings::fp64_pct},
    {tag::memory | tag::controller | tag::util, &GpuReadings::memory_busy_pct},
    {tag::memory | tag::used, &GpuReadings::memory_used_bytes},
    {tag::memory | tag::used | tag::total, &GpuReadings::memory_used_bytes},  // rocm-smi
    {tag::memory | tag::used | tag::util,
     &GpuReadings::memory_used_bytes},  // amd-smi's "mem_usage/used_vram"
    {tag::memory | tag::used | tag::max, &GpuReadings::memory_used_bytes, 1},
    {tag::memory | tag::util, &GpuReadings::memory_used_bytes, 1},
    {tag::memory, &GpuReadings::memory_used_bytes, 2},
    {tag::used, &GpuReadings::memory_used_bytes, 2},
    {tag::memory | tag::total, &GpuReadings::memory_total_bytes},
    {tag::memory | tag::total | tag::util, &GpuReadings::memory_total_bytes},
    {tag::memory | tag::free, &GpuReadings::memory_free_bytes},
    {tag::memory | tag::free | tag::util, &GpuReadings::memory_free_bytes},
    {tag::power, &GpuReadings::power_w},
    {tag::power | tag::util, &GpuReadings::power_w},
    {tag::power | tag::used, &GpuReadings::power_w},
    {tag::power | tag::limit, &GpuReadings::power_limit_w},
    {tag::power | tag::max, &GpuReadings::power_limit_w, 1},
    {tag::energy, &GpuReadings::energy_total_j},
    {tag::energy | tag::total, &GpuReadings::energy_total_j},
    {tag::temperature, &GpuReadings::temperature_c},
    {tag::memory | tag::temperature, &GpuReadings::memory_temperature_c},
    {tag::clock, &GpuReadings::sm_clock_mhz, 1},
    {tag::sm | tag::clock, &GpuReadings::sm_clock_mhz},
    {tag::memory | tag::clock, &GpuReadings::memory_clock_mhz},
    {tag::fan, &GpuReadings::fan_pct},
    {tag::encoder | tag::util, &GpuReadings::encoder_pct},
    {tag::decoder | tag::util, &GpuReadings::decoder_pct},
    {tag::encoder, &GpuReadings::encoder_pct, 1},
    {tag::decoder, &GpuReadings::decoder_pct, 1},
    {tag::pcie | tag::rx, &GpuReadings::pcie_rx_bytes_per_s},
    {tag::pcie | tag::tx, &GpuReadings::pcie_tx_bytes_per_s},
    {tag::nvlink | tag::rx, &GpuReadings::nvlink_rx_bytes_per_s},
    {tag::nvlink | tag::tx, &GpuReadings::nvlink_tx_bytes_per_s},
});

// The unit that the cells have, else the one in the name.
std::string_view stated_unit(const NamedColumn& named) {
  if (!named.sample->unit.empty()) return named.sample->unit;
  const auto in_brackets = column_name(named.header).unit;
  return in_brackets.ends_with("/s") ? in_brackets : named.words.unit;
}

bool is_unit_of(GpuField field, std::string_view unit) {
  Column column = reading_column(field);
  column.guessed = true;
  return scale_for_unit(column, unit).has_value();
}

WordTags quantity_tags(const NamedColumn& named) {
  const WordTags tags = named.words.tags & ~(tag::gpu | tag::gfx | tag::maybe_host | tag::host);
  const auto unit = stated_unit(named);
  if (tags == tag::sm && unit == "MHz") return tags | tag::clock;
  if (tags != 0) return tags;
  // A name such as "gpu0_w" or "GPU %" has only its unit to go by.
  if (named.words.unit == "%" || (unit == "%" && !named.words.gpu)) return tag::util;
  if (unit.empty()) return named.words.has(tag::gfx) ? tag::util : 0;
  if (is_unit_of(&GpuReadings::memory_used_bytes, unit)) return tag::memory;
  if (is_unit_of(&GpuReadings::power_w, unit)) return tag::power;
  if (is_unit_of(&GpuReadings::sm_clock_mhz, unit)) return tag::clock;
  return is_unit_of(&GpuReadings::temperature_c, unit) ? tag::temperature : 0;
}

std::string_view share_unit_from_range(const NamedColumn& named) {
  const ColumnSample& sample = *named.sample;
  if (sample.over_one > 0)
    return sample.is_common(sample.over_one) || sample.fractions <= sample.over_one ? "%" : "";
  // Drivers give whole percents. An idle GPU's mean can lie below 1%, but a ratio seldom stays that low.
  if (sample.fractions > 0)
    return sample.max >= 0.1 || named.column.sol_source != SolSource::None ? "ratio" : "";
  return sample.max == 1 && sample.first_text.contains('.') ? "" : "%";
}

// Empty if the values fit more than one unit, or none.
std::string_view unit_from_range(const NamedColumn& named, const NamedColumn* total) {
  const ColumnSample& sample = *named.sample;
  switch (named.column.unit) {
    case Unit::OpenPercent:
    case Unit::Percent: return share_unit_from_range(named);
    case Unit::Bytes: {
      const bool follows_total = total != nullptr && stated_unit(*total).empty() &&
                                 named.words.has(tag::used | tag::free | tag::total);
      const double top = follows_total ? std::max(sample.max, total->sample->max) : sample.max;
      if (top >= 3e8) return "B";
      if (top == 0 || (top > 200 && top < 3e5)) return "MiB";
      return follows_total && top >= 2 && top <= 200 && top != 100 ? "GiB" : "";
    }
    case Unit::Watts: return sample.mean() > 2000 ? "mW" : "W";
    case Unit::Celsius: return "C";
    case Unit::Megahertz: return sample.max > 100 && sample.max < 20'000 ? "MHz" : "";
    default: return "";
  }
}

bool values_are_plausible(const NamedColumn& named) {
  const ColumnSample& sample = *named.sample;
  const double mean = sample.mean() * named.column.scale;
  switch (named.column.unit) {
    case Unit::OpenPercent:
    case Unit::Percent:
      return !sample.is_common(named.column.scale > 1 ? sample.over_one : sample.over_hundred);
    case Unit::Bytes: return mean < 1e12;
    case Unit::Watts: return mean < 2000;
    case Unit::Celsius: return mean < 120;
    // The energy of each interval is logged under the same names as the counter.
    case Unit::Joules: return sample.falls == 0 && sample.numbers >= 8 && sample.rises * 3 > sample.numbers;
    default: return true;
  }
}

std::string_view likely_field_by_range(const ColumnSample& sample) {
  if (!sample.is_common(sample.over_hundred)) return "busy_pct";
  return sample.max < 1500 && sample.fractions > 0 ? "power_w" : "memory.used_bytes:MiB";
}

// Most scripts that write MB or GB divide by powers of 1024. The digits of one that did not give it away.
void settle_size_unit(NamedColumn& named) {
  const ColumnSample& sample = *named.sample;
  const bool is_mega = named.column.scale == mebibyte;
  const bool is_decimal = sample.unit.empty() && sample.fractions > 0 &&
                          (is_mega ? sample.pages_as_mb : sample.pages_as_gb) == sample.fractions;
  if (is_decimal) {
    named.column.scale = is_mega ? 1e6 : 1e9;
    named.unit = is_mega ? "MB" : "GB";
  } else {
    named.unit = is_mega ? "MiB" : "GiB";
  }
}

// A column called "host" only names the machine.
bool is_figure_of_host(const NamedColumn& named) {
  return named.words.is_hosts() && !named.column.is_identity();
}

class FigureGuesser {
 public:
  explicit FigureGuesser(std::span<NamedColumn> columns) : columns_{columns} {
    for (const NamedColumn& named : columns) {
      if (is_figure_of_host(named)) {
        has_host_ = true;
        has_cpu_ = has_cpu_ || !named.words.has(tag::memory);
        if (named.words.has(tag::memory) || !named.words.has(tag::util)) host_tags_ |= named.words.tags;
      }
      names_gpu_ =
          names_gpu_ || named.words.has(tag::gpu) || named.column.from_vendor || named.column.is_mapped;
    }
  }

  void guess(bool file_names_gpu) {
    for (NamedColumn& named : columns_) choose_field(named);
    // Without a word for the GPU anywhere, one column called "temperature" or "usage" could be about
    // anything.
    std::set<std::size_t> fields;
    for (const NamedColumn& named : columns_) {
      if (named.column.guessed) fields.insert(gpu_metric_index(named.column.field));
    }
    for (NamedColumn& named : columns_) {
      const bool is_enough = fields.size() >= 2 || (file_names_gpu && named.column.unit == Unit::Watts);
      if (named.column.guessed && !names_gpu_ && (has_host_ || !is_enough)) named.column = {};
    }
    for (NamedColumn& named : columns_) {
      if (named.column.guessed && !is_memory_share(named)) choose_unit(named);
    }
    for (NamedColumn& named : columns_) {
      if (named.column.guessed && is_memory_share(named)) settle_memory_share(named);
      if (named.column.guessed && says_how_full_memory_is(named)) named.column = {};
    }
    if (!has_rows_of_processes()) return;
    for (NamedColumn& named : columns_) {
      if (named.column.guessed) leave_out(named, named.unit);
    }
  }

 private:
  static void leave_out(NamedColumn& named, std::string_view unit) {
    named.likely_field = gpu_metrics.at(gpu_metric_index(named.column.field)).key;
    if (unit.empty() && named.column.unit == Unit::Bytes) unit = "MiB";
    if (!unit.empty()) named.likely_field.append(":").append(unit);
    named.column = {};
  }

  // Such rows would pass for GPUs in turn, and their figures can be the process's or the whole GPU's.
  [[nodiscard]] bool has_rows_of_processes() const {
    const auto takes_turns = [](const NamedColumn& named) {
      return named.column.role == Role::Pid && named.sample->changes * 2 > named.sample->cells;
    };
    const auto tells_gpus_apart = [](const NamedColumn& named) {
      return named.gpu || (named.column.role >= Role::AnyId && named.column.role <= Role::Pod);
    };
    return std::ranges::any_of(columns_, takes_turns) && std::ranges::none_of(columns_, tells_gpus_apart);
  }

  static void choose_field(NamedColumn& named) {
    const HeaderWords& words = named.words;
    if (named.is_settled || named.header == "-" || named.column.role != Role::Ignored || words.is_hosts() ||
        words.has(tag::other | tag::time) || !named.sample->is_numeric())
      return;
    const WordTags tags = quantity_tags(named);
    const auto* rule = std::ranges::find(word_rules, tags, &WordRule::tags);
    if (rule == word_rules.end()) {
      const bool is_bare_gpu = tags == 0 && words.gpu && words.has(tag::gpu) && !words.has_unknown;
      if (is_bare_gpu) named.likely_field = likely_field_by_range(*named.sample);
      return;
    }
    if (words.has_unknown) {
      if (words.has(tag::gpu) && words.has(tag::util) && tags == tag::util) named.likely_field = "busy_pct";
      return;
    }
    named.column = reading_column(rule->field);
    named.column.guessed = true;
    named.words.weakness +=
        rule->weakness + (stated_unit(named).empty() ? 1 : 0) + (words.has(tag::gpu) ? 0 : 1);
    // The highest power of each interval has the same words as a limit.
    if (tags == (tag::power | tag::max) && (named.header.contains("__") || named.header.contains('/') ||
                                            named.sample->changes * 2 > named.sample->cells))
      named.column = {};
  }

  [[nodiscard]] const NamedColumn* sibling(const NamedColumn& named, GpuField field) const {
    const auto found = std::ranges::find_if(columns_, [&](const NamedColumn& other) {
      return other.column.field == field && other.words.gpu == named.words.gpu && other.sample->numbers > 0 &&
             !is_memory_share(other);
    });
    return found == columns_.end() ? nullptr : &*found;
  }

  // Beside the host's figures, "memory_used" and "temp" are the GPU's only if the host has its own.
  [[nodiscard]] bool may_be_hosts(const NamedColumn& named) const {
    constexpr WordTags of_both = tag::memory | tag::temperature | tag::power | tag::clock | tag::fan;
    return (named.words.has(tag::memory) ? has_host_ : has_cpu_) && !named.words.has(tag::gpu) &&
           (named.words.tags & host_tags_ & of_both) == 0 && named.column.sol_source == SolSource::None &&
           stated_unit(named) != "MiB" && !stands_among_gpus(named);
  }

  // Whether it follows a column of the GPU, and those of the host come later. Memory could still be a
  // process's, unless each row is about one GPU.
  [[nodiscard]] bool stands_among_gpus(const NamedColumn& named) const {
    const std::span<const NamedColumn> before{columns_.data(), &named};
    const auto is_gpus = [&](const NamedColumn& other) {
      return other.words.has(tag::gpu) && (other.column.role == Role::AnyId || !named.words.has(tag::memory));
    };
    return std::ranges::any_of(before, is_gpus) && std::ranges::none_of(before, is_figure_of_host);
  }

  // No GPU has over 300 GiB, so "memory_used" of such a total is the host's.
  [[nodiscard]] bool is_larger_than_gpus(const NamedColumn& named) const {
    return named.column.unit == Unit::Bytes && !named.words.has(tag::gpu) &&
           std::ranges::any_of(columns_, [](const NamedColumn& total) {
             const Column size{.role = Role::Figure, .unit = Unit::Bytes, .guessed = true};
             return total.words.tags == (tag::memory | tag::total) &&
                    total.sample->max * scale_for_unit(size, stated_unit(total)).value_or(0) > 300 * gibibyte;
           });
  }

  static bool is_memory_share(const NamedColumn& named) {
    if (!named.column.guessed || named.column.field != &GpuReadings::memory_used_bytes) return false;
    const auto unit = stated_unit(named);
    return unit == "%" || unit == "ratio" ||
           (unit.empty() && !named.words.has(tag::used) && named.sample->max <= 100);
  }

  void choose_unit(NamedColumn& named) const {
    Column& column = named.column;
    auto unit = stated_unit(named);
    column.unit_from_range = unit.empty();
    if (unit.empty()) unit = unit_from_range(named, sibling(named, &GpuReadings::memory_total_bytes));
    const auto scale = scale_for_unit(column, unit);
    if (!scale && !unit.empty()) {  // Such as a fan's RPM, or power as a share of its limit.
      column = {};
      return;
    }
    column.scale = scale.value_or(1);
    if (scale && !values_are_plausible(named) && column.unit != Unit::Watts && column.unit != Unit::Bytes) {
      column = {};
    } else if (!scale) {
      leave_out(named, "");
    } else if (!values_are_plausible(named)) {
      leave_out(named, column.unit == Unit::Watts ? "mW" : "B");
    } else {
      named.unit = column.unit == Unit::Celsius ? "C" : unit;
      if (column.unit == Unit::Bytes && (*scale == mebibyte || *scale == gibibyte)) settle_size_unit(named);
      if (may_be_hosts(named) || is_larger_than_gpus(named)) leave_out(named, named.unit);
    }
  }

  // A bare "Util" among sizes can be the memory's, as in "Used: 9000MB | Util 37% | Total 24576MB".
  [[nodiscard]] bool says_how_full_memory_is(const NamedColumn& named) const {
    if (named.column.field != &GpuReadings::busy_pct || named.words.has(tag::gpu)) return false;
    const NamedColumn* used = sibling(named, &GpuReadings::memory_used_bytes);
    const auto total = std::ranges::find_if(columns_, [](const NamedColumn& other) {
      return (other.words.tags & ~(tag::gpu | tag::memory)) == tag::total;
    });
    if (used == nullptr || total == columns_.end() || named.sample->max < 2 || named.sample->max > 95)
      return false;
    const auto agrees = [&](double share, double size) {
      return std::abs((share * named.column.scale) - (100 * size / total->sample->max)) <= 1;
    };
    return agrees(named.sample->min, used->sample->min) && agrees(named.sample->max, used->sample->max);
  }

  // "mem_util" is the share of time with memory busy in some logs, and how full memory is in others.
  void settle_memory_share(NamedColumn& named) const {
    const NamedColumn* used = sibling(named, &GpuReadings::memory_used_bytes);
    const NamedColumn* total = sibling(named, &GpuReadings::memory_total_bytes);
    const bool is_util = named.words.has(tag::util) && !named.words.has(tag::used);
    if (used == nullptr && stated_unit(named).empty() && (!is_util || named.sample->fractions > 0)) {
      leave_out(named, "GiB");
      return;
    }
    named.column = reading_column(&GpuReadings::memory_busy_pct);
    named.column.guessed = true;
    if (is_util && (used == nullptr || total == nullptr)) {
      leave_out(named, "");
      return;
    }
    const auto bytes = [](const NamedColumn* size) { return size->sample->mean() * size->column.scale; };
    const double full_pct = is_util ? 100 * bytes(used) / std::max(bytes(total), 1.0) : 0;
    const double mean = named.sample->mean();
    if (!is_util || std::abs(mean - full_pct) < 1.5 ||
        (named.sample->max <= 1 && named.sample->fractions > 0)) {
      named.column = {};
      return;
    }
    choose_unit(named);
  }

  std::span<NamedColumn> columns_;
  bool has_host_ = false;
  bool has_cpu_ = false;  ///< The host has columns for more than its memory.
  bool names_gpu_ = false;
  WordTags host_tags_ = 0;
};

}  // namespace

void guess_figures(std::span<NamedColumn> columns, bool file_names_gpu) {
  FigureGuesser{columns}.guess(file_names_gpu);
}

void find_counters_in_percent(std::span<NamedColumn> columns) {
  const auto is_open_counter = [](const NamedColumn& named) {
    const Column& column = named.column;
    return column.role == Role::Figure && column.sol_source != SolSource::None && column.unit_from_range;
  };
  // The quiet counters of such a table stay below 1, and are in percent all the same.
  const bool any_in_percent = std::ranges::any_of(columns, [&](const NamedColumn& named) {
    return is_open_counter(named) &&
           named.sample->is_common(named.sample->over_one - named.sample->over_hundred);
  });
  for (NamedColumn& named : columns) {
    if (!is_open_counter(named) || (!any_in_percent && !named.column.guessed)) continue;
    named.column.scale = any_in_percent ? 1 : 100;
    named.unit = any_in_percent ? "%" : "ratio";
  }
}

}  // namespace gpusol
