#include "sources/nvidia/nvidia_source.hpp"

#include <sys/socket.h>

#include <utility>

#include "model/catalogue.hpp"

namespace gpusol::nvidia {
namespace {

using namespace std::chrono_literals;

Deadline now() { return std::chrono::steady_clock::now(); }

bool has_counters(const GpuReadings& readings) {
  return readings.tensor_pct || readings.sm_active_pct || readings.dram_pct;
}

SolSource sol_source_of(const GpuReadings& readings) {
  return has_counters(readings) ? SolSource::Gpm : SolSource::None;
}

// Empty for a reason that is no fault, or that the GPU's state already tells.
std::string_view explain_no_counters(Missing reason) {
  switch (reason) {
    case Missing::NotSupported:
      return "SOL needs GPM, which this GPU lacks: it came with Hopper (H100). On an older data-centre GPU, "
             "log `dcgmi "
             "dmon -e 1001,1002,1003,1004,1005,1006,1007,1008` and give that to `gpusol report`";
    case Missing::NoPermission:
      return "The driver refused the counters. Run as root, or give the container CAP_SYS_ADMIN";
    case Missing::InUse: return "Another program holds the counters. SOL returns when it lets go";
    case Missing::StuckAtZero:
      return "The counters read 0 on a busy GPU, as after a fault or beside a profiler. gpusol keeps "
             "reopening them";
    case Missing::ReadFailed:
      return "The driver failed to read the counters. gpusol keeps trying; look at `dmesg`";
    default: return {};
  }
}

}  // namespace

void NvidiaSource::start_worker() {
  started_at_ = now();
  auto worker = WorkerProcess::start(worker_arguments(options_));
  if (!worker) {
    worker_ended(fmt::format("NVML cannot be read: {}", worker.error()));
    return;
  }
  worker_ = std::move(*worker);
  if (problem_.empty()) {
    problem_ =
        "The NVIDIA driver has not answered yet. It starts slowly without persistence mode (nvidia-smi -pm "
        "1), and "
        "--driver-timeout waits longer. If it never does, look at `dmesg`";
  }
}

void NvidiaSource::worker_ended(std::string problem) {
  worker_.reset();
  gpu_count_ = 0;
  problem_ = std::move(problem);
  back_off_ =
      now() - started_at_ > 60s ? 500ms : std::clamp<std::chrono::milliseconds>(back_off_ * 2, 500ms, 60s);
  restart_at_ = now() + back_off_;
}

void NvidiaSource::connect(Deadline deadline) {
  start_worker();
  while (gpu_count_ == 0 && receive(deadline)) {
  }
}

void NvidiaSource::request() {
  while (receive(now())) {
  }
  if (!worker_ && now() >= restart_at_) start_worker();
  if (!worker_) return;
  for (auto& slot : slots_) slot.behind = slot.answered_tick != tick_;
  ++tick_;
  ::send(worker_->socket(), &tick_, sizeof tick_, MSG_NOSIGNAL | MSG_DONTWAIT);
}

// Handles one message. False when none came.
bool NvidiaSource::receive(Deadline deadline) {
  if (!worker_ || !wait_for_input(worker_->socket(), deadline)) return false;
  // A worker that ended with a request unread resets the socket. Its last words come after that error.
  const auto read = [this](void* bytes, std::size_t room) {
    const auto size = ::recv(worker_->socket(), bytes, room, MSG_DONTWAIT);
    return size < 0 && errno == ECONNRESET ? ::recv(worker_->socket(), bytes, room, MSG_DONTWAIT) : size;
  };
  if (gpu_count_ == 0) {
    if (Hello hello; read(&hello, sizeof hello) == sizeof hello) {
      accept(hello);
      return true;
    }
  } else if (const auto size = read(buffer_.get(), sizeof(GpuMessage));
             std::cmp_equal(size, buffer_->size()) && buffer_->slice_count <= most_slices) {
    accept(*buffer_);
    return true;
  }
  worker_ended(fmt::format(
      "The NVIDIA library crashed ({}). gpusol starts it again by itself. If this goes on, look at "
      "`dmesg` and try another driver version",
      worker_->stop()));
  return false;
}

void NvidiaSource::accept(const Hello& hello) {
  if (hello.gpu_count == 0) {
    worker_ended(std::string{hello.problem.view()});
    return;
  }
  problem_.clear();
  gpu_count_ = hello.gpu_count;
  while (slots_.size() < gpu_count_) {
    const auto index = static_cast<int>(slots_.size());
    slots_.emplace_back().gpu.index = index;
  }
}

// A new worker may number the GPUs differently, once one is gone. Each keeps its place.
NvidiaSource::Slot& NvidiaSource::slot_for(const GpuMessage& message) {
  const auto uuid = message.uuid.view();
  Slot& by_index = slots_.at(static_cast<std::size_t>(message.index) % slots_.size());
  if (uuid.empty() || by_index.gpu.id == uuid) return by_index;
  const auto known =
      std::ranges::find(slots_, uuid, [](const Slot& slot) -> std::string_view { return slot.gpu.id; });
  return known != slots_.end() ? *known : by_index;
}

void NvidiaSource::accept(const GpuMessage& message) {
  Slot& slot = slot_for(message);
  Gpu& gpu = slot.gpu;
  slot.refused = message.refused;
  if (!message.uuid.view().empty()) gpu.id = message.uuid.view();
  if (!message.name.view().empty()) gpu.name = message.name.view();
  if (!message.pci_address.view().empty()) gpu.pci_address = message.pci_address.view();
  if (message.tick == 0) return;

  slot.fresh = true;
  slot.answered_tick = message.tick;
  slot.answered_at = now();
  slot.processes.assign(message.processes.begin(), message.processes.begin() + message.process_count);
  slot.processes_listed = message.processes_listed;
  gpu.state = message.lost ? GpuState::Lost : GpuState::Ok;
  gpu.memory_shared = message.memory_shared;
  gpu.readings = message.lost ? missing_gpu_readings(Missing::GpuLost) : message.readings;
  gpu.readings.energy_total_j = slot.energy.update(gpu.readings.energy_total_j);
  gpu.sol_source = sol_source_of(gpu.readings);
  gpu.slices.clear();
  for (const auto& slice : std::span{message.slices}.first(message.slice_count)) {
    gpu.slices.emplace_back(Device{.name = std::string{slice.name.view()},
                                   .sol_source = sol_source_of(slice.readings),
                                   .readings = slice.readings},
                            slice.instance_id);
  }
}

void NvidiaSource::collect(Deadline deadline, Frame& frame) {
  const auto is_awaited = [this](const Slot& slot) { return !slot.behind && slot.answered_tick != tick_; };
  while (std::ranges::any_of(slots_, is_awaited) && receive(deadline)) {
  }
  for (auto& slot : slots_) {
    if (!slot.refused) add_gpu(slot, frame);
  }
  add_statuses(frame);
}

void NvidiaSource::add_gpu(Slot& slot, Frame& frame) const {
  if (!std::exchange(slot.fresh, false)) {
    const bool vanished = (gpu_count_ > 0 && gpu_count_ < slots_.size()) || slot.gpu.state == GpuState::Lost;
    slot.gpu.state = vanished ? GpuState::Lost : GpuState::Stalled;
    slot.gpu.readings = missing_gpu_readings(vanished ? Missing::GpuLost : Missing::Stalled);
    slot.gpu.sol_source = SolSource::None;
    slot.gpu.slices.clear();
    slot.processes.clear();
  }
  Gpu& gpu = frame.gpus.emplace_back(slot.gpu);
  gpu.vendor = "nvidia";
  if (gpu.state == GpuState::Stalled) gpu.reading_age = now() - slot.answered_at;
  if (gpu.id.empty()) gpu.id = gpu_id(frame.node, std::to_string(gpu.index.value_or(0)));
  for (auto& slice : gpu.slices) slice.id = slice_id(gpu.id, slice.instance_id);
  for (const auto& use : slot.processes) {
    auto process = std::ranges::find(frame.processes, use.pid, &Process::pid);
    if (process == frame.processes.end()) process = frame.processes.insert(process, {.pid = use.pid});
    process->gpus.emplace_back(gpu.id, use.memory_bytes, use.busy_pct);
  }
}

void NvidiaSource::add_statuses(Frame& frame) const {
  std::string problem = problem_;
  if (problem.empty() && std::ranges::all_of(slots_, &Slot::refused)) {
    problem =
        "Access to every NVIDIA GPU is denied. In a container or a job, ask for one; else check /dev/nvidia*";
  }
  frame.sources.emplace_back("nvml", problem.empty(), problem);
  if (!problem.empty()) return;

  std::string_view no_counters;
  bool unlisted = false;
  for (const auto& slot : slots_) {
    if (slot.refused || slot.gpu.state != GpuState::Ok) continue;
    const auto& readings = slot.gpu.slices.empty() ? slot.gpu.readings : slot.gpu.slices.front().readings;
    if (no_counters.empty() && !has_counters(readings))
      no_counters = explain_no_counters(readings.tensor_pct.reason());
    unlisted = unlisted || !slot.processes_listed;
  }
  if (options_.use_gpm) frame.sources.emplace_back("gpm", no_counters.empty(), std::string{no_counters});
  frame.sources.emplace_back(
      "nvml-processes", !unlisted,
      unlisted ? "The driver does not list every GPU process here, so some may be absent" : "");
}

}  // namespace gpusol::nvidia
