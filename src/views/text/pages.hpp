#pragma once

#include <string>

#include "analysis/ceiling/study.hpp"
#include "analysis/checkup.hpp"
#include "analysis/comparison.hpp"
#include "analysis/endpoints.hpp"
#include "analysis/verification.hpp"
#include "model/remarks.hpp"
#include "views/text/format.hpp"

// Plain text of at most 80 columns.
namespace gpusol {

std::string status_text(const Frame& frame, std::span<const ServerCeiling> ceilings,
                        const TimeFormat& format);

std::string stream_header();

/// A line for each GPU and slice, and one for the host.
std::string stream_lines(const Frame& frame, const TimeFormat& format);

std::string report_text(const Summary& summary, const Appraisal& appraisal, const Remarks& remarks,
                        const TimeFormat& format);

std::string remarks_text(const Remarks& remarks);

/// `appraisal` prices them, and is null for the findings of the moment.
std::string findings_text(std::span<const Finding> findings, const Trace& trace, const Appraisal* appraisal);

std::string faults_text(std::span<const Fault> faults, const Trace& trace, Clock clock,
                        const TimeFormat& format);

/// Its first line says enough to be a scheduler's reason for draining the node.
std::string health_text(const Frame& frame, const NodeHealth& health, const Trace& trace,
                        const TimeFormat& format);

/// The verdict, the faults, the findings, the phases and the job's figures, and then an empty line.
std::string appraisal_text(const Summary& summary, const Appraisal& appraisal, const TimeFormat& format);
std::string not_checked_text(const Diagnosis& diagnosis);

/// The few lines that `run` ends with.
std::string job_text(const Summary& summary, const Appraisal& appraisal, const Remarks& remarks,
                     const TimeFormat& format);

/// `names` are those of A and B.
std::string comparison_text(const Comparison& comparison, std::span<const std::string> names);

std::string study_text(const ServingStudy& study, bool explains);
std::string study_text(const TrainingStudy& study, bool explains);
std::string endpoints_text(const Endpoints& endpoints);

/// The catalogue as Markdown, which is docs/reference.md.
std::string metric_reference();

std::string checkup_text(const Checkup& checkup);
std::string chip_plan_text(const ChipPlan& plan);
std::string verification_text(const Verification& verification);

}  // namespace gpusol
