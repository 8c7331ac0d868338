#pragma once

#include <map>

#include "analysis/health/fault.hpp"
#include "analysis/thresholds.hpp"
#include "model/frame.hpp"

namespace gpusol {

/// A finding for one workload, or a health fault, as its owner is told of it.
struct Alert {
  std::string key;   ///< The same at its start and its end.
  std::string kind;  ///< "finding" or "health".
  std::string id, title, severity, summary, advice;
  std::string node;
  std::vector<std::string> gpus;
  std::string place;  ///< Such as "GPU 0, 3 of node1".
  Workload owner;     ///< Without an id if nobody is known to hold the GPUs.
  Time from;
  std::optional<Time> to;  ///< Set once it has ended.

  /// All of it in a few sentences.
  [[nodiscard]] std::string text() const;
};

/// Turns the warnings and faults of each moment into one start and one end for each.
class AlertTracker {
 public:
  /// `standing` were started before a restart. They get the time that it takes to see them again.
  AlertTracker(Thresholds limits, std::span<const Alert> standing);

  /// Returns those that start or end with this frame.
  std::vector<Alert> update(const Frame& frame, std::span<const Finding> findings,
                            std::span<const Fault> faults);

  [[nodiscard]] std::vector<Alert> standing() const;

 private:
  struct Open {
    Alert alert;
    std::optional<Time> ends_at;  ///< Unless it is seen again by then.
  };

  struct Holder {
    std::string id;
    Time left_at;  ///< When the one before it went.
  };

  void note_holders(const Frame& frame);
  [[nodiscard]] bool is_of_earlier_holder(const Alert& alert, Time now) const;

  Thresholds limits_;
  std::map<std::string, Holder> holders_;  ///< By GPU.
  std::map<std::string, Open> open_;
};

}  // namespace gpusol
