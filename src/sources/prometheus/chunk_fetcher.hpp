#pragma once

#include <functional>
#include <memory>

#include <deque>
#include <future>
#include "sources/prometheus/query_chunk.hpp"

namespace gpusol::prometheus {

using QueryLogger = std::function<void(const std::string& query, const Steps& steps)>;

struct FetchedChunk {
  std::unique_ptr<QueryChunk> chunk;
  std::string error;        ///< Why the chunk is of no use.
  bool is_refused = false;  ///< The engine has answered that it will not.
  std::string warning;      ///< Why it lacks something that could change a plan.
  std::map<std::string, std::string>
      unread;  ///< Why a metric that it can do without is missing, by its name.
};

/// Asks a source's queries for one range of time after another. A range that the engine finds too large is
/// asked for in halves, and a query that is not needed fails alone.
class ChunkFetcher {
 public:
  /// `options` must outlive it.
  ChunkFetcher(const PrometheusOptions& options, QueryLogger log_query)
      : options_{&options}, log_query_{std::move(log_query)} {}

  /// Learns which metrics the engine has. Returns its warning, if it gave one.
  Result<std::string> prepare();

  /// How many GPUs the engine lists for the whole range, or 0 if it does not say. A range that begins before
  /// the data tells nothing by its first answers.
  [[nodiscard]] std::size_t gpus_listed() const;

  /// One call at a time. If `next_steps` are given, the next call must be for them.
  FetchedChunk fetch(const Steps& steps, const std::optional<Steps>& next_steps);

 private:
  using Reply = std::expected<Answer, QueryError>;

  struct QueryState {
    Query query;
    std::size_t max_steps = SIZE_MAX;  ///< That the engine has not refused.
    int failures_in_a_row = 0;
    bool was_answered = false, has_failed = false;
    std::string last_error;
  };

  struct Request {
    QueryState* state;
    std::future<Reply> reply;
  };

  Reply ask_in_parts(QueryState& state, const std::string& text, const Steps& steps) const;
  Reply ask(QueryState& state, const std::vector<std::string>& texts, const Steps& steps) const;
  Request start(QueryState& state, std::vector<std::string> texts, const Steps& steps) const;
  static void take(QueryState& state, Reply reply, FetchedChunk& fetched);

  const PrometheusOptions* options_;
  QueryLogger log_query_;
  FleetFacts fleet_;
  std::vector<QueryState> queries_;  ///< Those with a mark come last.
  std::deque<Request> open_;         ///< Between two chunks, it may have the first request of the second.
};

}  // namespace gpusol::prometheus
