#pragma once

#include <future>

#include "model/notices.hpp"
#include "sources/prometheus/chunk_fetcher.hpp"
#include "store/frame_source.hpp"

namespace gpusol {

/// A fleet's frames, one for each node and step. The next chunk of time is fetched while one is being used.
class PrometheusSource final : public FrameSource {
 public:
  /// `log_query` is told of each query, in other threads.
  static Result<std::unique_ptr<PrometheusSource>> open(PrometheusOptions options,
                                                        prometheus::QueryLogger log_query);

  PrometheusSource(PrometheusOptions options, prometheus::QueryLogger log_query);
  PrometheusSource(const PrometheusSource&) = delete;
  PrometheusSource& operator=(const PrometheusSource&) = delete;
  ~PrometheusSource() override { stop_.request_stop(); }

  /// A chunk that cannot be read is left out, and makes the whole partial. Having no frame at all is an
  /// error.
  Result<bool> next(Frame& frame) override;

  [[nodiscard]] double done_share() const;
  [[nodiscard]] Notices notices() const;

  static constexpr std::string_view partial_note = "partial-answer";

 private:
  std::optional<prometheus::Steps> take_steps(std::size_t most);
  void fetch_next();
  Result<> take(prometheus::FetchedChunk fetched);

  PrometheusOptions options_;
  std::stop_source stop_;
  /// The caller's own stop ends the requests too.
  std::stop_callback<std::function<void()>> on_stop_{options_.call.stop, [this] { stop_.request_stop(); }};
  prometheus::ChunkFetcher fetcher_;
  Time next_end_, reached_;
  std::optional<prometheus::Steps> next_steps_;  ///< Those after the chunk that is being fetched.
  std::size_t gpu_count_ = 0;
  bool any_frame_ = false;
  int failures_in_a_row_ = 0;
  Seconds lost_{};
  std::string problem_, current_problem_;
  std::map<std::string, std::string> unread_;  ///< Why, by the metric.
  std::unique_ptr<prometheus::QueryChunk> chunk_;
  std::future<prometheus::FetchedChunk> fetching_;
};

}  // namespace gpusol
