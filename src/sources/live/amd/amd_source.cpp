#include "sources/live/amd/amd_source.hpp"

#include "sources/live/amd/card_reader.hpp"

namespace gpusol::amd {
namespace {

void serve(std::span<const std::string> arguments, Channel parent) {
  const Roots roots{.procfs = arguments[0], .sysfs = arguments[1]};
  const auto cards = find_cards(roots.sysfs);
  Result<unsigned> count = static_cast<unsigned>(std::min(cards.size(), max_gpus));
  if (cards.empty()) count = failure("The amdgpu driver shows no GPU any more. Look at `dmesg`");
  serve_gpus(
      count, [&](int index) { return std::make_unique<CardReader>(cards.at(index), index, roots); }, parent);
}

}  // namespace

const WorkerEntry amdgpu_worker{"--amdgpu-worker", 2, serve};

std::optional<DriverClient> open_source(const Roots& roots) {
  if (find_cards(roots.sysfs).empty()) return std::nullopt;
  return DriverClient{{.vendor = "amd",
                       .source = "amdgpu",
                       .title = "The reader of AMD's GPUs",
                       .when_silent = "The amdgpu driver has not answered yet. Look at `dmesg`",
                       .worker = &amdgpu_worker,
                       .arguments = {roots.procfs, roots.sysfs}}};
}

}  // namespace gpusol::amd
