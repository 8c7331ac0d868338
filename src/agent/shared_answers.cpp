#include "agent/shared_answers.hpp"

#include <ranges>

#include "agent/refusal.hpp"
#include "os/heap.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// A source that has failed is soon tried again.
constexpr Seconds max_failure_life = 5s;

// For an entry's own size, so that many small answers have a limit too.
constexpr std::size_t entry_bytes = 4096;

HttpResponse try_again(std::string_view reason) {
  HttpResponse response = refusal(503, reason);
  response.headers.emplace("Retry-After", "1");
  return response;
}

HttpResponse result_of_work(const SharedAnswers::Work& work, const std::stop_token& stop) {
  try {
    return work(stop);
  } catch (const std::exception&) {
    // One answer that runs out of memory or threads must not end the agent.
    return refusal(500, "The request could not be answered");
  }
}

}  // namespace

void SharedAnswers::forget_old() {
  const Deadline now = steady_now();
  const auto is_abandoned = [&](const Entry& entry) {
    return !entry.answer && now - entry.last_asked_at > limits_.patience;
  };
  const auto unanswered =
      std::ranges::count_if(entries_, [](const auto& entry) { return !entry.second->answer; });
  const bool lacks_workers = std::cmp_greater(unanswered, limits_.workers);
  std::erase_if(entries_, [&](const auto& entry) {
    if (lacks_workers && is_abandoned(*entry.second)) entry.second->stop.request_stop();
    return entry.second->stop.stop_requested() || entry.second->expires_at <= now;
  });
  std::erase_if(waiting_, [](const std::shared_ptr<Entry>& entry) { return entry->stop.stop_requested(); });
}

void SharedAnswers::keep(Entry& entry, HttpResponse answer) {
  Seconds life = limits_.life_of(entry.min_life, steady_now() - entry.first_asked_at);
  if (answer.status != 200) life = std::min(life, max_failure_life);
  entry.expires_at = steady_now() + to_duration(life);
  entry.answer = std::move(answer);

  std::vector<std::pair<Entry*, std::size_t>> kept;
  for (const auto& [key, other] : entries_) {
    if (other->answer) kept.emplace_back(other.get(), entry_bytes + key.size() + other->answer->body.size());
  }
  std::ranges::sort(kept, std::greater{}, [&](const auto& own) {
    return std::pair{own.first == &entry, own.first->last_asked_at};
  });
  for (std::size_t bytes = 0; const auto& [other, size] : kept) {
    bytes += size;
    if (bytes > limits_.max_bytes && other != &entry) other->expires_at = {};
  }
  forget_old();
}

void SharedAnswers::run(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const std::shared_ptr<Entry> entry = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    HttpResponse answer = result_of_work(std::exchange(entry->work, {}), entry->stop.get_token());
    return_free_memory();
    lock.lock();
    keep(*entry, std::move(answer));
    changed_.notify_all();
  }
}

HttpResponse SharedAnswers::get(const std::string& key, Seconds min_life, Seconds wait, Work work) {
  const Deadline deadline = steady_now() + to_duration(wait);
  std::unique_lock lock{mutex_};
  forget_old();
  if (!entries_.contains(key)) {
    if (waiting_.size() >= limits_.max_waiting)
      return try_again("Too many answers are being worked out. Try again");
    // An agent that nobody looks at needs none of these threads.
    while (workers_.size() < limits_.workers)
      workers_.emplace_back(std::bind_front(&SharedAnswers::run, this));
    waiting_.push_back(entries_[key] = std::make_shared<Entry>(std::move(work), min_life));
    changed_.notify_all();
  }
  const std::shared_ptr<Entry> entry = entries_.at(key);
  for (entry->last_asked_at = steady_now(); !entry->answer; entry->last_asked_at = steady_now()) {
    if (steady_now() >= deadline || stop_requested() || entry->stop.stop_requested())
      return try_again("The answer is still being worked out. Ask again");
    forget_old();
    changed_.wait_until(lock, std::min(deadline, steady_now() + 200ms));
  }
  lock.unlock();
  return *entry->answer;
}

}  // namespace gpusol
