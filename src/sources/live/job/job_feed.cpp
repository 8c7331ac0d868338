#include "sources/live/job/job_feed.hpp"

#include <ranges>
#include <utility>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "model/metric.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

constexpr std::size_t longest_mark = 64;
constexpr std::size_t max_marks_in_frame = 256;
constexpr std::size_t max_senders = 1024;

}  // namespace

JobFeed::JobFeed(ProgressParser parser, const std::string& log_path) : parser_{std::move(parser)} {
  if (!log_path.empty()) log_.emplace(log_path);
}

void JobFeed::catch_up() {
  if (!log_) return;
  const auto discard = [](const StepReport&, std::optional<Time>) {};
  log_->read_heading([&](std::string_view line) { parser_.read(line, std::nullopt, discard); });
  parser_.forget_position();
}

void JobFeed::add_line(std::string_view line) {
  if (!module_counts_steps_)
    parser_.read(line, wall_clock_now(),
                 [this](const StepReport& report, std::optional<Time>) { sum_.add(report); });
}

void JobFeed::add_output(std::size_t stream, std::string_view bytes, bool follows_a_loss) {
  const std::scoped_lock lock{mutex_};
  if (follows_a_loss) streams_.at(stream).spoil();
  streams_.at(stream).add(bytes, [this](std::string_view line) { add_line(line); });
}

void JobFeed::add_message(std::string_view message) {
  const std::scoped_lock lock{mutex_};
  const auto kind = take_until(message, ' ');
  if (kind == "steps") add_steps(message);
  if (kind != "mark") return;
  phase_ = shortened(trim(message), longest_mark);
  if (events_.size() == max_marks_in_frame) events_.pop_back();
  events_.emplace_back(wall_clock_now(), "mark", phase_);
}

// "pid=7 step=120 steps=3 seconds=0.31 tokens=12288 …"
void JobFeed::add_steps(std::string_view fields) {
  std::map<std::string_view, Reading> values;
  for (auto word = take_word(fields); !word.empty(); word = take_word(fields)) {
    const auto name = take_until(word, '=');
    values[name] = plausible(to_number(word).value_or(-1), Unit::Count);
  }
  const Time now = wall_clock_now();
  const Seconds seconds{std::min(values["seconds"].value_or(0), 1e7)};
  const int pid = static_cast<int>(std::min(values["pid"].value_or(0), 1e9));
  if (senders_.size() >= max_senders && !senders_.contains(pid)) return;
  Sender& sender = senders_[pid];
  sender.heard_at = now;
  sender.allocated_bytes = values["allocated"];
  sender.reserved_bytes = values["reserved"];
  const double steps = values["steps"].value_or(0);
  if (steps <= 0 || seconds <= Seconds::zero()) return;
  module_counts_steps_ = true;

  // The ranks of one node step side by side: their work adds up, and their time does not.
  std::erase_if(senders_, [&](const auto& entry) {
    return now - entry.second.heard_at > std::max(Seconds{2}, 5 * seconds);
  });
  const auto ranks = static_cast<double>(senders_.size());
  sum_.add(sender.pauses.pass({.step = values["step"],
                               .steps = steps / ranks,
                               .step_time_s = seconds.count() / steps,
                               .tokens_per_s = values["tokens"].times(ranks / seconds.count()),
                               .samples_per_s = values["samples"].times(ranks / seconds.count()),
                               .latency_s = values["latency"],
                               .scope = ProgressScope::Node}));
}

void JobFeed::add_torch_memory(Frame& frame) const {
  if (!frame.progress) return;
  ProgressReadings& readings = frame.progress->readings;
  for (const Sender& sender : senders_ | std::views::values) {
    if (!sender.allocated_bytes) continue;
    readings.allocated_bytes = sender.allocated_bytes + readings.allocated_bytes.value_or(0);
    readings.reserved_bytes = sender.reserved_bytes + readings.reserved_bytes.value_or(0);
  }
}

void JobFeed::fill(Frame& frame, bool is_last) {
  const auto use_line = [this](std::string_view line) { add_line(line); };
  // A file system can hang, which must not hold up the job's output or signals.
  if (log_) {
    log_->read([&](std::string_view line) {
      const std::scoped_lock lock{mutex_};
      add_line(line);
    });
  }
  const std::scoped_lock lock{mutex_};
  if (is_last) {
    for (auto& stream : streams_) stream.finish(use_line);
    if (!module_counts_steps_)
      parser_.finish([this](const StepReport& report, std::optional<Time>) { sum_.add(report); });
  }
  frame.progress = sum_.take();
  add_torch_memory(frame);
  frame.events.append_range(std::exchange(events_, {}));
  if (frame.job) frame.job->phase = phase_;
}

}  // namespace gpusol
