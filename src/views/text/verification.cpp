#include "views/text/verification.hpp"

#include <fmt/format.h>

#include <utility>
#include "views/text/table.hpp"

namespace gpusol {
namespace {

std::string share(Reading reading) { return reading ? fixed(reading, 1) + '%' : "-"; }

std::string trial_table(const GpuVerification& gpu, double tolerance) {
  TextTable table{{{"Load", TextTable::Kind::Name},
                   {"Route", TextTable::Kind::Name},
                   {"Busy"},
                   {"Reading"},
                   {"Arithmetic"},
                   {"Off by"},
                   {"", TextTable::Kind::Name}}};
  for (const auto& load : known_loads) {
    std::string title{load.title};
    for (const auto& trial : gpu.trials) {
      if (trial.load != &load) continue;
      table.add_row({std::exchange(title, ""), std::string{name_of(trial.route)}, percent(trial.busy_pct),
                     share(trial.reading_pct), share(trial.arithmetic_pct),
                     trial.difference() ? fmt::format("{:+.1f}", *trial.difference()) : "-",
                     trial.holds(tolerance) ? "ok" : "FAILED"});
      if (std::abs((trial.measured_clock_mhz - trial.sm_clock_mhz).value_or(0)) >
          0.02 * trial.sm_clock_mhz.value_or(0)) {
        table.add_note(fmt::format("the GPU ran at {} MHz, where the driver said {}",
                                   fixed(trial.measured_clock_mhz, 0), fixed(trial.sm_clock_mhz, 0)));
      }
      if (!trial.reading_pct)
        table.add_note(fmt::format("no reading: {}", name_of(trial.reading_pct.reason())));
    }
  }
  return table.render();
}

}  // namespace

std::string verification_text(const Verification& verification) {
  std::string text;
  for (const auto& gpu : verification.gpus) {
    text += wrapped("", fmt::format("GPU {}: {}", gpu_label(gpu.index, gpu.id), gpu.name)) + '\n';
    if (!gpu.trials.empty()) text += trial_table(gpu, verification.tolerance) + '\n';
    for (const auto& [what, why] : gpu.unchecked)
      text += wrapped("* ", fmt::format("Not checked: {}. {}.", what, why));
    if (!gpu.unchecked.empty()) text += '\n';
  }
  const auto trials = verification.trials();
  if (trials == 0) return text + "Nothing was checked.\n";
  return text + fmt::format("{} of {} are within {} points of the value that the work should give.\n",
                            trials - verification.failures(), counted(trials, "reading"),
                            verification.tolerance);
}

}  // namespace gpusol
