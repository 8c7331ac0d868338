#include "sources/live/nvidia/cupti/errors.hpp"

#include "sources/live/nvidia/counter_holders.hpp"
#include "sources/live/nvidia/rights.hpp"

namespace gpusol::nvidia {
namespace {

RouteFault unsupported(std::string_view where) {
  return {Missing::NotSupported, fmt::format("PM sampling does not work {}", where)};
}

// Which code a rival causes is not documented. These three are what users report, from these calls. Two of
// them have other causes too, so they count only where a rival shows.
bool suggests_a_rival(const CuptiError& error, const std::string& procfs) {
  if (error.code == CUPTI_ERROR_HARDWARE_BUSY) return true;
  const bool takes_counters = error.call.ends_with("Availability") || error.call.ends_with("Enable") ||
                              error.call.ends_with("SetConfig") || error.call.ends_with("Start");
  return takes_counters &&
         (error.code == CUPTI_ERROR_INVALID_OPERATION || error.code == CUPTI_ERROR_UNKNOWN) &&
         !find_holders(procfs).empty();
}

}  // namespace

RouteFault explain(const CuptiError& error, const std::string& path, const std::string& procfs) {
  if (suggests_a_rival(error, procfs)) return {Missing::InUse};
  switch (error.code) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      // sudo drops the environment that led to this copy, and root would not trust it unasked.
      return {
          Missing::NoPermission,
          "The driver refused the counters. " +
              how_to_get_rights(read_rights(procfs), only_root_can_change(path) ? "" : " --cupti " + path)};
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return {Missing::NoPermission,
              "This vGPU may not read the counters. The host's administrator can turn on its "
              "enable_profiling setting"};
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED: return unsupported("on this vGPU");
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED: return unsupported("under confidential computing");
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED: return unsupported("on a mining card");
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED: return unsupported("with MIG");
    case CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED: return unsupported("with SLI. Turn SLI off");
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
      return unsupported("under this WSL2. Upgrade Windows and its NVIDIA driver");
    case CUPTI_ERROR_NOT_SUPPORTED:
      return unsupported(fmt::format("on this GPU ({} refused it). It needs Turing or newer", error.call));
    case CUPTI_ERROR_NOT_INITIALIZED:
      return {
          Missing::NotInstalled,
          fmt::format(
              "{} does not start with this driver. Name an older CUPTI with --cupti, or upgrade the driver",
              path)};
    default: break;
  }
  if (error.call == "cuptiProfilerHostInitialize" &&
      (error.code == CUPTI_ERROR_INVALID_CHIP_NAME || error.code == CUPTI_ERROR_INVALID_PARAMETER))
    return {Missing::NotInstalled, fmt::format("{} does not know this chip. Install a newer CUPTI", path)};
  return {Missing::ReadFailed,
          fmt::format(
              "{} gave error {}. gpusol keeps trying; look at `dmesg`, or name another CUPTI with --cupti",
              error.call, static_cast<int>(error.code))};
}

}  // namespace gpusol::nvidia
