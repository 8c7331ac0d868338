#include "sources/live/nvidia/cupti/choice.hpp"

#include <fmt/ranges.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/process/worker_process.hpp"
#include "sources/live/nvidia/cuda/driver.hpp"
#include "sources/live/nvidia/cuda/toolkit.hpp"

namespace gpusol::nvidia {
namespace {

constexpr int first_with_pm_sampling = 12'060;

// CUPTI opens these by bare name, and another version's would change the chips that it knows.
constexpr auto cupti_companions =
    std::to_array<std::string_view>({"libnvperf_host.so", "libnvperf_target.so"});
constexpr ToolkitLibrary cupti_library{"cupti", "cuda_cupti", cupti_companions};

struct Probe {
  int cuda_version = 0;
  FixedText<1024> problem;
};

// Up to CUDA 12.9, CUPTI counted its own releases.
int cuda_version_of(std::uint32_t cupti_version) {
  if (cupti_version >= 130'000)
    return static_cast<int>((cupti_version / 10'000 * 1000) + (cupti_version / 100 % 100 * 10));
  if (cupti_version >= 27) return 12'090;
  if (cupti_version >= 26) return 12'080;
  return cupti_version >= 24 ? first_with_pm_sampling : 0;
}

Result<int> look_at(const std::string& path, bool was_given) {
  const auto library = open_copy(cupti_library, path, was_given);
  if (!library) return error_of(library);
  std::uint32_t version = 0;
  if (Cupti{*library}.version(&version) != CUPTI_SUCCESS) return failure("{} is not a CUPTI library", path);
  if (cuda_version_of(version) < first_with_pm_sampling) return failure("{} is older than CUDA 12.6", path);
  const std::string file = library->path();
  if (!was_given && !exists(file.substr(0, file.rfind('/') + 1).append(cupti_companions.front())))
    return failure("{} has no {} beside it", path, cupti_companions.front());
  return cuda_version_of(version);
}

// Two copies cannot share a process, and some crash at their first call where there is no driver.
Result<int> look_in_child(const std::string& path, bool was_given) {
  auto ends = message_pair();
  if (!ends) return failure("{}", describe_errno(ends.error()));
  auto& [ours, theirs] = *ends;
  Probe probe;
  const pid_t child = ::fork();
  if (child < 0) return failure("{}", describe_errno(errno));
  if (child == 0) {
    ::alarm(10);
    const auto version = look_at(path, was_given);
    probe.cuda_version = version.value_or(0);
    probe.problem.assign(version.error_or(""));
    Channel{theirs.get(), true}.send(probe);
    ::_exit(0);
  }
  theirs = {};
  const bool answered = Channel{ours.get(), true}.receive(probe, Deadline::max()) == sizeof probe;
  ::waitpid(child, nullptr, 0);
  if (!answered) return failure("{} crashed or hung when it was loaded", path);
  if (probe.cuda_version == 0) return failure("{}", probe.problem.view());
  return probe.cuda_version;
}

std::string how_to_install(int driver_version) {
  const std::string version = cuda_version_text(driver_version > 0 ? driver_version : 13'000);
  return fmt::format(
      "Install it with `pip install 'nvidia-cuda-cupti{}=={}.*'`, as conda's cuda-cupti-dev or with "
      "the CUDA toolkit, or name a copy with --cupti",
      version.starts_with("12") ? "-cu12" : "", version);
}

}  // namespace

Result<ChosenCupti> choose_cupti(const std::string& given, int driver_version) {
  if (driver_version > 0 && driver_version < first_with_pm_sampling) {
    return failure(
        "PM sampling needs a driver for CUDA 12.6 or newer, and this one is for {}. Upgrade to driver 560 "
        "or newer, or read a dcgm-exporter with --dcgm-url",
        cuda_version_text(driver_version));
  }
  std::string best;
  int best_version = 0;
  std::vector<std::string> refusals;
  for (const auto& path : find_copies(cupti_library, given)) {
    const auto version = look_in_child(path, !given.empty());
    if (!version) {
      refusals.push_back(version.error());
    } else if (driver_version > 0 && *version > driver_version) {
      refusals.push_back(fmt::format("{} is from CUDA {}, newer than the driver's {}", path,
                                     cuda_version_text(*version), cuda_version_text(driver_version)));
    } else if (*version > best_version) {
      best = path;
      best_version = *version;
    }
  }
  if (best.empty()) {
    refusals.resize(std::min<std::size_t>(refusals.size(), 3));
    return failure("PM sampling needs NVIDIA's CUPTI library, and {}. {}",
                   refusals.empty() ? fmt::format("none was found{}{}", given.empty() ? "" : " in ", given)
                                    : fmt::format("none is usable: {}", fmt::join(refusals, "; ")),
                   how_to_install(driver_version));
  }
  return open_copy(cupti_library, best, !given.empty()).transform([&](SharedLibrary library) {
    return ChosenCupti{Cupti{library}, best_version};
  });
}

}  // namespace gpusol::nvidia
