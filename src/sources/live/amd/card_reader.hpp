#pragma once

#include "model/rate.hpp"
#include "os/periodic_timer.hpp"
#include "sources/live/amd/drm_clients.hpp"
#include "sources/live/amd/kfd.hpp"
#include "sources/live/amd/metrics_table.hpp"
#include "sources/live/driver/gpu_threads.hpp"

namespace gpusol::amd {

class CardReader final : public GpuProbe {
 public:
  CardReader(Card card, int index, const Roots& roots)
      : card_{std::move(card)}, sysfs_{roots.sysfs}, clients_{roots.procfs, card_.pci_address} {
    message_.index = index;
  }

  const GpuMessage& identify() override;
  const GpuMessage& read(std::uint32_t tick) override;

 private:
  void read_awake();
  void read_processes();

  Card card_;
  std::string sysfs_;
  DrmClients clients_;
  PeriodicTimer slow_timer_;
  GpuReadings slow_readings_;
  std::vector<KfdNode> nodes_;
  MetricsTable table_;
  Rate xgmi_rx_, xgmi_tx_;
  Deadline read_at_;
  GpuMessage message_;
};

}  // namespace gpusol::amd
