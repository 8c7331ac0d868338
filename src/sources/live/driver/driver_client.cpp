#include "sources/live/driver/driver_client.hpp"

#include <utility>

#include "model/catalogue.hpp"

namespace gpusol {
namespace {

// The worker reads the GPUs in turn for so long. Then each of the rest gets a thread.
constexpr std::chrono::milliseconds time_for_one_thread{5};

}  // namespace

void DriverClient::start_worker() {
  back_off_.started();
  auto worker = WorkerProcess::start(*driver_.worker, driver_.arguments);
  if (!worker) {
    worker_ended(fmt::format("{} cannot be read: {}", driver_.title, worker.error()));
    return;
  }
  worker_ = std::move(*worker);
  if (problem_.empty()) problem_ = driver_.when_silent;
}

void DriverClient::worker_ended(std::string problem) {
  worker_.reset();
  gpu_count_ = 0;
  problem_ = std::move(problem);
  back_off_.failed();
}

void DriverClient::rest(Missing reason, std::span<const std::string> pci_addresses) {
  if (worker_) worker_->dismiss(steady_now() + std::chrono::seconds{5});
  worker_.reset();
  gpu_count_ = 0;
  problem_.clear();
  resting_ = reason;
  if (!slots_.empty()) return;
  for (const std::string& address : pci_addresses) slots_.emplace_back().gpu.pci_address = address;
}

void DriverClient::connect(Deadline deadline) {
  resting_.reset();
  for (Slot& slot : slots_) {
    slot.answered_tick = tick_;
    slot.answered_at = steady_now();
  }
  start_worker();
  while (gpu_count_ == 0 && receive(deadline)) {
  }
}

bool DriverClient::request() {
  if (resting_) return false;
  while (receive(steady_now())) {
  }
  if (!worker_ && back_off_.is_due()) start_worker();
  if (!worker_) return false;
  for (auto& slot : slots_) slot.behind = slot.answered_tick != tick_;
  ++tick_;
  requested_at_ = steady_now();
  worker_->channel().send(tick_);
  return true;
}

// Handles one message. False when none came.
bool DriverClient::receive(Deadline deadline) {
  if (!worker_) return false;
  Hello hello;
  const auto size = gpu_count_ == 0 ? worker_->channel().receive(hello, deadline)
                                    : worker_->channel().receive(*buffer_, deadline);
  if (!size) return false;
  if (gpu_count_ == 0 && size == sizeof hello) {
    accept(hello);
    return true;
  }
  if (gpu_count_ > 0 && size == buffer_->size() && buffer_->slice_count <= max_slices) {
    accept(*buffer_);
    return true;
  }
  worker_ended(
      fmt::format("{} crashed ({}). gpusol starts it again by itself. If this goes on, look at "
                  "`dmesg` and try another driver version",
                  driver_.title, worker_->stop()));
  return false;
}

void DriverClient::accept(const Hello& hello) {
  if (hello.gpu_count == 0) {
    worker_ended(std::string{hello.problem.view()});
    return;
  }
  problem_.clear();
  gpu_count_ = hello.gpu_count;
  slots_.resize(std::max(slots_.size(), gpu_count_));
}

// A new worker may number the GPUs differently, once one is gone. Each keeps its place.
DriverClient::Slot& DriverClient::slot_for(const GpuMessage& message) {
  const auto uuid = message.uuid.view();
  Slot& by_index = slots_.at(static_cast<std::size_t>(message.index) % slots_.size());
  if (uuid.empty() || by_index.gpu.id == uuid) return by_index;
  const auto known =
      std::ranges::find(slots_, uuid, [](const Slot& slot) -> std::string_view { return slot.gpu.id; });
  return known != slots_.end() ? *known : by_index;
}

void DriverClient::accept(const GpuMessage& message) {
  Slot& slot = slot_for(message);
  Gpu& gpu = slot.gpu;
  slot.refused = message.refused;
  if (!message.uuid.view().empty()) gpu.id = message.uuid.view();
  if (!message.name.view().empty()) gpu.name = message.name.view();
  if (!message.pci_address.view().empty()) gpu.pci_address = message.pci_address.view();
  if (message.tick == 0) return;

  slot.fresh = true;
  slot.answered_tick = message.tick;
  slot.answered_at = steady_now();
  slot.processes.assign(message.processes.begin(), message.processes.begin() + message.process_count);
  slot.processes_listed = message.processes_listed;
  gpu.state = message.lost ? GpuState::Lost : GpuState::Ok;
  gpu.memory_shared = message.memory_shared;
  gpu.sol_source = message.sol_source;
  std::ranges::copy_if(message.xids, std::back_inserter(slot.xids), [](int xid) { return xid != 0; });
  gpu.readings = message.lost ? missing_gpu_readings(Missing::GpuLost) : message.readings;
  // The error that took a GPU off the bus is the one that people look for.
  gpu.readings.last_xid = gpu.readings.last_xid.or_else(message.readings.last_xid);
  gpu.readings.energy_total_j = slot.energy.update(gpu.readings.energy_total_j);
  gpu.slices.clear();
  for (const auto& slice : std::span{message.slices}.first(message.slice_count)) {
    gpu.slices.emplace_back(Device{.name = std::string{slice.name.view()}, .readings = slice.readings},
                            slice.instance_id);
  }
}

void DriverClient::collect(Deadline deadline, Frame& frame) {
  const auto is_awaited = [this](const Slot& slot) { return !slot.behind && slot.answered_tick != tick_; };
  const auto receive_until = [&](Deadline end) {
    while (std::ranges::any_of(slots_, is_awaited) && receive(end)) {
    }
  };
  receive_until(std::min(deadline, requested_at_ + time_for_one_thread));
  for (const Slot& slot : slots_) {
    if (worker_ && is_awaited(slot)) worker_->channel().send(tick_);
  }
  receive_until(deadline);
  for (int index = frame.gpus.empty() ? 0 : frame.gpus.back().index.value_or(0) + 1; auto& slot : slots_) {
    if (!slot.refused) add_gpu(slot, index, frame);
    ++index;
  }
  add_statuses(frame);
}

void DriverClient::add_gpu(Slot& slot, int index, Frame& frame) const {
  if (!std::exchange(slot.fresh, false) || resting_) {
    const bool vanished = (gpu_count_ > 0 && gpu_count_ < slots_.size()) || slot.gpu.state == GpuState::Lost;
    const GpuState unread = resting_ ? GpuState::Ok : GpuState::Stalled;
    slot.gpu.state = vanished ? GpuState::Lost : unread;
    slot.gpu.readings =
        missing_gpu_readings(vanished ? Missing::GpuLost : resting_.value_or(Missing::Stalled));
    slot.gpu.slices.clear();
    slot.processes.clear();
  }
  Gpu& gpu = frame.gpus.emplace_back(slot.gpu);
  gpu.index = index;
  gpu.vendor = driver_.vendor;
  if (gpu.state == GpuState::Stalled) gpu.reading_age = steady_now() - slot.answered_at;
  if (gpu.id.empty()) gpu.id = gpu_id(frame.node, std::to_string(index));
  for (const int xid : std::exchange(slot.xids, {}))
    frame.events.emplace_back(frame.time, "xid", std::to_string(xid), gpu.id);
  for (auto& slice : gpu.slices) slice.id = slice_id(gpu.id, slice.instance_id);
  for (const auto& use : slot.processes) {
    auto process = std::ranges::find(frame.processes, use.pid, &Process::pid);
    if (process == frame.processes.end()) process = frame.processes.insert(process, {.pid = use.pid});
    process->gpus.emplace_back(gpu.id, use.memory_bytes, use.busy_pct, use.instance_id);
  }
}

void DriverClient::add_statuses(Frame& frame) const {
  std::string problem = problem_;
  if (problem.empty() && !resting_ && std::ranges::all_of(slots_, &Slot::refused))
    problem = driver_.when_refused;
  frame.sources.emplace_back(std::string{driver_.source}, problem.empty(), problem);
  if (!problem.empty() || resting_) return;

  const bool unlisted = std::ranges::any_of(slots_, [](const Slot& slot) {
    return !slot.refused && slot.gpu.state == GpuState::Ok && !slot.processes_listed;
  });
  frame.sources.emplace_back(
      fmt::format("{}-processes", driver_.source), !unlisted,
      unlisted ? "The driver does not list every GPU process here, so some may be absent" : "");
}

}  // namespace gpusol
