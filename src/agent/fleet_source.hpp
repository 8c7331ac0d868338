#pragma once

#include <functional>
#include <set>

#include "analysis/fleet/node_state.hpp"
#include "base/result.hpp"

namespace gpusol {

/// Which of the past's frames are wanted. A source may give more nodes, GPUs and figures than that.
struct PastQuery {
  /// Only who held the GPUs; what the ledger needs; what a plan needs; or every figure.
  enum class Need : std::uint8_t { Holders, Hours, Sizing, All };

  Span span;
  Seconds step{};  ///< Frames up to this long will do.
  Need need = Need::All;
  std::string label;                  ///< The label whose values GPUs and workloads get.
  std::set<std::string> nodes, gpus;  ///< Empty for all.

  /// Whether a frame belongs to the span: it ends there, or it has a good part of the span. So a span that is
  /// shorter than a frame gets that frame.
  [[nodiscard]] bool wants(const Frame& frame) const {
    if (frame.time <= span.to) return frame.time >= span.from;
    return span.to - (frame.time - to_duration(frame.interval)) > span.length() / 10;
  }
};

/// It may change the frame. False ends the reading.
using PastFrameHandler = std::function<bool(Frame&)>;

enum class SourceKind : std::uint8_t { Machine, File, Agents, Prometheus };
inline constexpr auto source_kind_names =
    std::to_array<std::string_view>({"machine", "file", "agents", "prometheus"});

struct SourceFacts {
  SourceKind kind;
  std::string name;
  bool has_past = true;
  bool has_tiers = false;  ///< Its past is a history, whose seconds give way to minutes and hours.
  Seconds refresh{2};      ///< How often it is worth asking what it knows now.
  Time now;                ///< What "-1h" counts back from.
  std::optional<Time> first;

  std::chrono::seconds finest_step{};
  /// What one answer may fetch: steps, and those times GPUs. Zero where nothing is fetched.
  double max_steps = 0, max_gpu_steps = 0;
  Seconds answer_life{};  ///< For how long at least an answer about its past is given again.

  [[nodiscard]] bool is_remote() const { return kind >= SourceKind::Agents; }
};

/// What `serve` shows: its own node, other agents or Prometheus. Any thread may call it. No text that it
/// gives has a secret, or the words of a reply that might repeat one.
class FleetSource {
 public:
  virtual ~FleetSource() = default;

  virtual SourceFacts facts() = 0;

  /// It never waits for a peer.
  virtual FleetState state() = 0;

  /// Waits for the first answers, but only in the first seconds after the start.
  virtual void await_start() {}

  /// Ends the requests to peers that are open, so that the server can stop.
  virtual void end_requests() {}

  /// Hands over each node's frames in the order of time, one at a time. Having none is no error.
  virtual Result<Notices> read(const PastQuery& query, const PastFrameHandler& use) = 0;
};

/// The id of the note that a part of the source could not be read.
inline constexpr std::string_view partial_answer_note = "partial-answer";

}  // namespace gpusol
