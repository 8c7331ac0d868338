#pragma once

#include <functional>
#include <memory>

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

  /// One call at a time.
  FetchedChunk fetch(const Steps& steps);

 private:
  using Reply = std::expected<Answer, QueryError>;

  struct QueryState {
    Query query;
    std::size_t max_steps = SIZE_MAX;  ///< That the engine has not refused.
    int failures_in_a_row = 0;
    bool was_answered = false, has_failed = false;
    std::string last_error;
  };

  Reply ask_in_parts(QueryState& state, const std::string& text, const Steps& steps) const;
  Reply ask(QueryState& state, const std::vector<std::string>& texts, const Steps& steps) const;
  void ask_all(bool with_marks, FetchedChunk& fetched);
  static void take(QueryState& state, Reply reply, FetchedChunk& fetched);

  const PrometheusOptions* options_;
  QueryLogger log_query_;
  FleetFacts fleet_;
  std::vector<QueryState> queries_;
};

}  // namespace gpusol::prometheus
