#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/frame.hpp"

// What `doctor` found.
namespace gpusol {

enum class CheckStatus : std::uint8_t {
  Ok,
  Note,     ///< It limits something that works another way here.
  Problem,  ///< It costs figures.
};

struct Check {
  std::string id;
  CheckStatus status = CheckStatus::Ok;
  std::string detail;  ///< With the fix, where there is one.
};

/// Figures that are missing for one cause.
struct Gap {
  std::vector<std::string_view> keys;
  Missing reason = Missing::NotSupported;
  std::string detail;
};

struct GpuDoctorReport {
  std::string id, name;
  std::optional<int> index;
  SolSource sol_source = SolSource::None;  ///< What `--counters auto` takes.
  std::vector<SourceStatus> routes;
  std::vector<Gap> gaps;
};

struct DoctorReport {
  std::vector<Check> checks;
  std::vector<GpuDoctorReport> gpus;
  std::vector<Gap> host_gaps;
};

/// One route, tried alone on one GPU.
struct RouteTrial {
  SourceStatus status;
  Gpu gpu;
};

enum class Platform : std::uint8_t { Usual, Wsl2, Jetson };

/// Says why each missing figure of a GPU is missing. `trials` are in the order of `--counters auto`.
GpuDoctorReport examine(const Gpu& plain, std::span<const RouteTrial> trials, Platform platform);

std::vector<Gap> examine(const HostReadings& host);

std::string_view name_of(CheckStatus status);

/// PM sampling's one-pass set for a chip.
struct ChipPlan {
  std::string chip, library;
  std::vector<std::string> roles, metrics, roles_left_out;
  std::size_t passes = 0;
};

}  // namespace gpusol
