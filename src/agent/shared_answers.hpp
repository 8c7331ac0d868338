#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/time.hpp"
#include "os/net/http_session.hpp"

namespace gpusol {

/// Works each answer out once for all who ask for it, in threads of its own, and gives it again for a while.
/// So the load on a source depends on what is asked, and not on how many ask.
class SharedAnswers {
 public:
  /// It is asked to stop when nobody wants its answer any more, and others wait for its thread.
  using Work = std::function<HttpResponse(const std::stop_token&)>;

  struct Limits {
    std::size_t workers = 1;
    Seconds max_life{600};
    std::size_t max_bytes = 16U << 20U;  ///< Of the answers that are kept. The newest is kept at any size.
    Seconds patience{10};  ///< A viewer who has not asked for this long has gone on to something else.
    std::size_t max_waiting = 32;  ///< Different questions that have no answer yet.

    /// What took long to work out is kept for longer, so that no question can keep a thread busy.
    [[nodiscard]] Seconds life_of(Seconds min_life, Seconds took) const {
      return std::min(std::max(min_life, 20 * took), max_life);
    }
  };

  explicit SharedAnswers(const Limits& limits) : limits_{limits} {}

  /// Those who give the same key get the same answer, for `min_life`, or for 20 times as long as it took if
  /// that is more. If it is not there after `wait`, the reply is 503 with Retry-After, and the work goes on.
  HttpResponse get(const std::string& key, Seconds min_life, Seconds wait, Work work);

 private:
  struct Entry {
    Work work;
    Seconds min_life{};
    Deadline first_asked_at = steady_now(), last_asked_at = first_asked_at, expires_at = Deadline::max();
    std::optional<HttpResponse> answer;
    std::stop_source stop;
  };

  void run(const std::stop_token& stop);
  /// These need the lock.
  void forget_old();
  void keep(Entry& entry, HttpResponse answer);

  Limits limits_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  std::deque<std::shared_ptr<Entry>> waiting_;
  std::vector<std::jthread> workers_;
};

}  // namespace gpusol
