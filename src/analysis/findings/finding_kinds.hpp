#pragma once

#include "analysis/findings/rules.hpp"

namespace gpusol {

/// The title of a finding that has that cause.
struct CauseTitle {
  std::string_view cause, title;
};

/// One kind of finding. Which of the rules it has says what that rule looks at.
struct FindingKind {
  std::string_view id;     ///< Public, and so it never changes.
  std::string_view title;  ///< At most 19 characters, so that it fits the live screen's column.
  std::span<const CauseTitle> cause_titles;

  /// What limits a GPU's steady work. Only the first of these that holds is reported.
  rules::Verdict (*bottleneck)(const rules::LoadInput&) = nullptr;
  /// What can hold beside that.
  rules::Verdict (*load)(const rules::LoadInput&) = nullptr;
  /// Why a server does not do more. Only the first of these that holds is reported.
  rules::Verdict (*server)(const rules::ServerInput&) = nullptr;
  rules::Verdict (*pauses)(const rules::PauseInput&) = nullptr;
  /// One GPU over all of the run.
  rules::Verdict (*gpu)(const rules::RunInput&, const GpuSeries&) = nullptr;
  decltype(&rules::workload_memory_leaks) workloads = nullptr;
  decltype(&rules::stragglers) peers = nullptr;

  [[nodiscard]] std::string_view title_for(std::string_view cause) const;
};

/// In the order in which their rules are tried.
std::span<const FindingKind> finding_kinds();

std::vector<std::string_view> finding_ids();

}  // namespace gpusol
