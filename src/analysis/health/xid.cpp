#include <fmt/format.h>

#include "analysis/health/checks.hpp"

namespace gpusol::health {
namespace {

/// Whose fault it is, and NVIDIA's first action for it.
struct Remedy {
  HealthStatus status;
  std::string_view cause, action;
};

constexpr Remedy debug{
    HealthStatus::Warn, "application",
    "Restart the application, and look for a bug in it (compute-sanitizer). The GPU is fit."};
constexpr Remedy restart{HealthStatus::Warn, "application", "Restart the application. The GPU is fit."};
constexpr Remedy follow{HealthStatus::Warn, "application",
                        "Nothing needs to be done, unless another Xid came with it. If it keeps coming "
                        "alone, restart the fabric manager."};
constexpr Remedy note{HealthStatus::Warn, "hardware",
                      "Nothing needs to be done now. If it keeps coming, tell NVIDIA's support."};
constexpr Remedy contain{HealthStatus::Warn, "hardware",
                         "Restart the application, and reset the GPU when it is free."};
constexpr Remedy decode{
    HealthStatus::Warn, "hardware",
    "Look up the logged registers in NVIDIA's Xid catalogue: only some of these are fatal."};
constexpr Remedy recover{HealthStatus::Warn, "hardware", "Follow the advice of the health check 'recovery'."};
constexpr Remedy reset{
    HealthStatus::Fail, "hardware",
    "Drain the GPU, and reset it with `sudo gpusol pause --driver -- nvidia-smi --gpu-reset`."};
constexpr Remedy escalate{HealthStatus::Fail, "hardware",
                          "Drain the GPU, reset it with `sudo gpusol pause --driver -- nvidia-smi "
                          "--gpu-reset`, and tell NVIDIA's support."};
constexpr Remedy reboot{HealthStatus::Fail, "hardware", "Drain the node and reboot it."};
constexpr Remedy restart_guest{HealthStatus::Fail, "hardware", "Restart the virtual machine."};
constexpr Remedy look_up{HealthStatus::Warn, "unknown", "Look it up in NVIDIA's Xid catalogue."};

struct KnownXid {
  int number;
  std::string_view meaning;
  const Remedy* remedy;
};

constexpr auto known_xids = std::to_array<KnownXid>({
    {8, "the GPU stopped processing", &restart},
    {13, "an exception in a kernel", &debug},
    {31, "a kernel used an address that it does not own", &debug},
    {32, "a corrupt stream of commands", &restart},
    {43, "the application's channel was stopped", &restart},
    {45, "the clean-up after an application ended", &follow},
    {46, "the GPU timed out", &reset},
    {48, "a double-bit ECC error", &reset},
    {62, "a micro-controller halted", &reset},
    {63, "bad memory was remapped", &note},
    {64, "bad memory could not be remapped", &escalate},
    {74, "an NVLink error", &escalate},
    {79, "the GPU fell off the bus", &reboot},
    {92, "many single-bit ECC errors", &note},
    {94, "a memory error that hit one application only", &contain},
    {95, "a memory error that could not be contained", &reset},
    {109, "a context switch timed out", &reset},
    {110, "a security fault", &reset},
    {119, "the GSP firmware timed out", &reset},
    {120, "an error in the GSP firmware", &reset},
    {121, "an error on the link to the CPU", &note},
    {136, "a link could not be trained", &reset},
    {140, "an ECC error that was not recovered", &reset},
    {143, "the GPU could not be initialized", &reset},
    {144, "an NVLink error", &decode},
    {145, "an NVLink error", &decode},
    {149, "an NVLink error", &decode},
    {150, "an NVLink error", &decode},
    {151, "an encryption key could not be rotated", &restart_guest},
    {154, "the driver asks for another recovery action", &recover},
    {155, "an NVLink error", &reset},
    {156, "a part of the GPU was retired", &reset},
    {158, "a fatal timeout", &reset},
    {171, "a double-bit ECC error in DRAM", &reset},
    {172, "a double-bit ECC error in SRAM", &reset},
});

}  // namespace

Fault xid_fault(int number) {
  const auto* found = std::ranges::find(known_xids, number, &KnownXid::number);
  const KnownXid known =
      found != known_xids.end() ? *found : KnownXid{number, "an error that gpusol does not know", &look_up};
  return {.id = "xid",
          .status = known.remedy->status,
          .cause = known.remedy->cause,
          .xid = number,
          .summary = fmt::format("Xid {}: {}.", number, known.meaning),
          .action = known.remedy->action,
          .evidence = {{"xid", static_cast<double>(number)}},
          .hold = known.remedy->cause == "hardware" ? Seconds{std::chrono::hours{1}} : short_hold};
}

}  // namespace gpusol::health
