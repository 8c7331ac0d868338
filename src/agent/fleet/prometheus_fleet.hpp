#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/fleet_source.hpp"
#include "os/log.hpp"
#include "os/stop.hpp"
#include "sources/prometheus/options.hpp"

namespace gpusol {

/// The GPUs that Prometheus has, as a fleet. One thread reads the last half hour again and again, and keeps
/// only each node's latest figures and findings. The past is asked for each time.
class PrometheusFleet final : public FleetSource {
 public:
  struct Options {
    PrometheusOptions prometheus;
    std::optional<Seconds> period;
    std::optional<Time> first, last;  ///< With `last`, that time stands for the present.
    Thresholds limits;
  };

  /// `log` must outlive it.
  PrometheusFleet(Options options, const Log& log);

  SourceFacts facts() override;
  FleetState state() override;
  void await_start() override;
  void end_requests() override { stop_.request_stop(); }
  Result<Notices> read(const PastQuery& query, const PastFrameHandler& use) override;

 private:
  using Nodes = std::map<std::string, SharedNode>;

  [[nodiscard]] Time now() const;
  [[nodiscard]] Result<Notices> fetch(PrometheusOptions options, const PastFrameHandler& use);
  [[nodiscard]] Result<Nodes> read_present(Time end, Notices& notices);
  [[nodiscard]] Nodes read_lost_nodes();
  /// `failure` is empty if Prometheus has answered. `next_in` is the longest that the next try should take.
  void publish(const Nodes& nodes, const Notices& notices, const std::string& failure, Seconds next_in);
  void log_once(const std::string& message);
  void watch(const std::stop_token& stop);

  Options options_;
  const Log* log_;
  Deadline started_at_ = steady_now();
  std::mutex mutex_;
  std::condition_variable_any changed_;
  FleetState state_{.is_loading = true};
  bool has_failed_ = false;  ///< At the latest try.
  std::string logged_;
  Deadline overdue_at_;
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace gpusol
