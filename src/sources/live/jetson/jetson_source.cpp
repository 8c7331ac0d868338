#include "sources/live/jetson/jetson_source.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "model/catalogue.hpp"
#include "sources/live/driver/gpu_threads.hpp"
#include "sources/live/host/device_holders.hpp"
#include "sources/live/jetson/board.hpp"

namespace gpusol::jetson {
namespace {

/// Takes a line's last word, such as "4510836K".
Reading take_mapped_bytes(std::string_view& line) {
  line = trim(line);
  const auto word = line.substr(line.rfind(' ') + 1);
  line = trim(line.substr(0, line.size() - word.size()));
  return word.ends_with('K') ? number_in(word.substr(0, word.size() - 1)).times(kibibyte)
                             : Missing::ReadFailed;
}

class BoardReader final : public GpuProbe {
 public:
  BoardReader(Roots roots, std::string folder) : roots_{std::move(roots)}, folder_{std::move(folder)} {}

  const GpuMessage& identify() override {
    message_.name.assign(board_name(roots_));
    message_.memory_shared = true;
    return message_;
  }

  const GpuMessage& read(std::uint32_t tick) override {
    message_.tick = tick;
    GpuReadings& readings = message_.readings = missing_gpu_readings(Missing::NotSupported);
    readings.busy_pct = KernelFile{folder_ + "/load"}.number().times(0.1);
    readings.power_w = rail_.power_w();
    readings.temperature_c = KernelFile{thermometer_}.number().times(1e-3);
    add_clocks(clock_folder(), readings);
    read_memory_controller(roots_.sysfs, readings);
    read_memory_map();
    for (const auto& metric : gpu_metrics)
      readings.*metric.field = plausible(readings.*metric.field, metric.unit);
    message_.sol_source = readings.dram_pct ? SolSource::Nvgpu : SolSource::None;
    return message_;
  }

 private:
  [[nodiscard]] std::string clock_folder() const {
    if (folder_.ends_with("/device")) return folder_.substr(0, folder_.rfind('/'));
    return folder_ + "/devfreq" + folder_.substr(folder_.rfind('/'));
  }

  void add_process(int pid, Reading bytes) {
    const auto listed = std::span{message_.processes}.first(message_.process_count);
    if (const auto same = std::ranges::find(listed, pid, &ProcessMessage::pid); same != listed.end()) {
      same->memory_bytes = same->memory_bytes + bytes;
    } else if (message_.process_count < max_processes) {
      message_.processes.at(message_.process_count++) = {
          .pid = pid, .memory_bytes = bytes, .busy_pct = Missing::NotSupported};
    }
  }

  // A client's line is "user  llama-server  3335  4510836K". Those of its allocations follow, and begin with
  // spaces.
  void read_memory_map() {
    const KernelFile map{read_file(roots_.sysfs + "/kernel/debug/nvmap/iovmm/maps", 64U << 20U)};
    Reading total = map.reason();
    message_.process_count = 0;
    for (auto line : split(map.text(), '\n')) {
      if (line.starts_with(' ')) continue;
      const Reading bytes = take_mapped_bytes(line);
      if (line == "total") total = bytes;
      const auto pid = to_integer(line.substr(line.rfind(' ') + 1));
      if (pid > 0 && bytes.value_or(0) > 0) add_process(pid.value_or(0), bytes);
    }
    message_.processes_listed = total;
    // The kernels before JetPack 6 tell everybody the total.
    message_.readings.memory_used_bytes =
        total ? total
              : total.or_else(KernelFile{roots_.procfs + "/meminfo"}.number("NvMapMemUsed:").times(kibibyte));
    if (map) return;
    for (const int pid : holders_.find_users()) add_process(pid, map.reason());
  }

  Roots roots_;
  std::string folder_;
  PowerRail rail_ = find_power_rail(roots_.sysfs);
  std::string thermometer_ = find_thermometer(roots_.sysfs);
  DeviceHolders holders_{roots_.procfs, {"/dev/nvgpu/", "/dev/nvhost-ctrl-gpu"}};
  GpuMessage message_;
};

void serve_board(std::span<const std::string> arguments, Channel parent) {
  const Roots roots{.procfs = arguments[0], .sysfs = arguments[1]};
  const std::string folder = find_gpu(roots.sysfs);
  serve_gpus(
      folder.empty() ? failure("The nvgpu driver shows no GPU any more. Look at `dmesg`")
                     : Result<unsigned>{1},
      [&](int) { return std::make_unique<BoardReader>(roots, folder); }, parent);
}

}  // namespace

const WorkerEntry nvgpu_worker{"--nvgpu-worker", 2, serve_board};

std::optional<DriverClient> open_source(const Roots& roots) {
  if (find_gpu(roots.sysfs).empty()) return std::nullopt;
  return DriverClient{{.vendor = "nvidia",
                       .source = "nvgpu",
                       .title = "The reader of the Jetson's GPU",
                       .when_silent = "The nvgpu driver has not answered yet. Look at `dmesg`",
                       .worker = &nvgpu_worker,
                       .arguments = {roots.procfs, roots.sysfs}}};
}

}  // namespace gpusol::jetson
