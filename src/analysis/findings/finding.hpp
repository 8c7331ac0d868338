#pragma once

#include <string>
#include <vector>

#include "analysis/series/signal_stats.hpp"

namespace gpusol {

enum class Severity : std::uint8_t { Info, Warning, Critical };
inline constexpr auto severity_names = std::to_array<std::string_view>({"info", "warning", "critical"});

struct Evidence {
  std::string_view key;
  Reading value;
};

/// The id and the title are those of its row in finding_kinds.cpp, and a rule leaves them unset.
struct Finding {
  std::string_view id;
  std::string_view title;  ///< A few plain words, such as "kernels too small".
  Severity severity = Severity::Warning;
  bool sure = true;
  std::string_view cause;
  std::string summary;  ///< What was seen, in sentences with figures.
  std::string advice;
  std::string confirm;   ///< The command that would prove it, ready for a shell. Empty if none is known.
  std::string look_for;  ///< What would prove it.
  std::string where;     ///< The place in the job's code. Empty unless a trace or stacks name one.
  /// What came of a trace or stacks: "confirmed", "found", "not-shown" or "overturned". Empty if nothing did.
  std::string_view checked;
  std::vector<Evidence> evidence;
  /// GPU-seconds lost against what is attainable. An estimate, and missing where it has no price.
  Reading lost_s;
  /// The GPU-seconds that the summary's shares of time are of, and their name. Missing for all of the run.
  Reading judged_s;
  std::string_view judged;
  Span span;
  std::string phase;  ///< The mark, if it holds for one phase only.
  std::vector<std::string> gpus;
  std::string server;  ///< Its id, if it is about one.
};

/// A rule that lacked its inputs.
struct NotChecked {
  std::string_view id;
  std::string reason;
  std::vector<std::string> gpus;
};

struct Diagnosis {
  std::vector<Finding> findings;  ///< The costliest first.
  std::vector<NotChecked> not_checked;
};

}  // namespace gpusol
