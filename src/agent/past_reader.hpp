#pragma once

#include <stop_token>
#include "agent/question.hpp"
#include "agent/refusal.hpp"
#include "analysis/fleet/scope.hpp"

namespace gpusol {

/// Reads the past of one scope, and asks a remote source for no more than that scope needs.
class PastReader {
 public:
  /// `source` must outlive it. For a workload, or a node that is gone, it looks through the span for the
  /// GPUs.
  static OrRefusal<PastReader> open(FleetSource& source, Scope scope, const Span& span,
                                    const std::stop_token& stop);

  [[nodiscard]] const SourceFacts& facts() const { return facts_; }

  /// Those that reading the scope brings.
  [[nodiscard]] std::size_t gpu_count() const { return gpu_count_; }

  /// The shortest round step in which the source may be asked for that span.
  [[nodiscard]] std::chrono::seconds finest_step(const Span& span) const;

  /// Hands over the frames, narrowed to the scope. The query's nodes and GPUs are the scope's.
  [[nodiscard]] OrRefusal<Notices> read(PastQuery query, const std::function<void(Frame&)>& use) const;

 private:
  PastReader(FleetSource& source, Scope scope, std::stop_token stop)
      : source_{&source}, facts_{source.facts()}, scope_{std::move(scope)}, stop_{std::move(stop)} {}

  void note_place(const Frame& frame, std::span<const Gpu> gpus, const std::string& node);

  FleetSource* source_;
  SourceFacts facts_;
  Scope scope_;
  std::stop_token stop_;
  std::set<std::string> nodes_, gpus_;
  std::size_t gpu_count_ = 0;
};

/// What every question about the past has.
struct PastRequest {
  Span span;
  Prices prices;
  PastReader reader;
};

OrRefusal<PastRequest> past_request_of(const Question& question, Scope scope, std::string_view usual_from);

/// What must follow a verdict, with a space before it. Empty if nothing was left out.
std::string partial_words(const Notices& notices);

}  // namespace gpusol
