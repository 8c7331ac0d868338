#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time_parser.hpp"
#include "os/time_zone.hpp"
#include "sources/logs/column.hpp"
#include "sources/models/named_model.hpp"

namespace gpusol {

/// What the user says about logs that do not say it themselves.
struct LogOptions {
  std::vector<std::string> columns;  ///< For a file without a header.
  std::vector<ColumnMapping> mappings;
  Seconds interval{1};  ///< For a log without times.
  bool interval_given = false;
  std::optional<int> gpus_per_round;
  TimeZone zone;
  std::string label;  ///< The name of the label whose values GPUs and workloads get.
  DateOrder date_order = DateOrder::Unknown;
  std::optional<NamedModel> model;
  Time from = Time::min(), to = Time::max();  ///< What lies outside need not be read.
  bool read_to_end = true;      ///< Else reading ahead would count faults in lines that are never used.
  bool file_names_gpu = false;  ///< As gpu_power.csv does, whose lone column of watts is then a GPU's.
  char decimal_mark = 0;        ///< 0 when it is not known.
};

}  // namespace gpusol
