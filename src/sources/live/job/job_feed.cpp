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

JobSize job_size_in_environment() {
  const auto first_set = [](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (const auto count = to_integer(variable(name))) return Reading{static_cast<double>(*count)};
    }
    return Reading{};
  };
  return {
      .ranks = first_set({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE"}),
      .nodes = first_set({"GROUP_WORLD_SIZE", "PET_NNODES", "SLURM_STEP_NUM_NODES", "SLURM_JOB_NUM_NODES"})};
}

JobFeed::JobFeed(ProgressParser parser, const std::string& log_path, JobSize size)
    : parser_{std::move(parser)}, size_{size} {
  if (!log_path.empty()) log_.emplace(log_path);
}

void JobFeed::catch_up() {
  if (!log_) return;
  const auto discard = [](const StepReport&, std::optional<Time>) {};
  log_->read_heading([&](std::string_view line) { parser_.read(line, std::nullopt, discard); });
  parser_.forget_position();
}

void JobFeed::leave_out_steps(bool begins) {
  const std::scoped_lock lock{mutex_};
  if (begins) traced_.emplace_back(wall_clock_now(), Time::max());
  if (!begins && !traced_.empty()) traced_.back().second = wall_clock_now();
}

void JobFeed::add_report(StepReport report, Time time) {
  // A report comes a little after its steps: the Python module sends four times a second.
  const Seconds length = Seconds{0.3 + (report.steps * report.step_time_s.value_or(0))} + report.pause;
  const bool was_traced = std::ranges::any_of(traced_, [&](const auto& span) {
    return time >= span.first && time - std::min(time, span.second) < length;
  });
  if (was_traced) report = {.step = report.step, .scope = report.scope, .bar = report.bar};
  auto sum = std::ranges::find(sums_, report.bar, &decltype(sums_)::value_type::first);
  if (sum == sums_.end()) sum = sums_.emplace(sum, report.bar, ProgressSum{});
  sum->second.add(report);
}

void JobFeed::add_line(std::string_view line, Time arrival) {
  if (!module_counts_steps_) parser_.read(line, arrival, sink_);
}

void JobFeed::add_output(std::size_t stream, std::string_view bytes, Time arrival, bool follows_a_loss) {
  const std::scoped_lock lock{mutex_};
  if (follows_a_loss) streams_.at(stream).spoil();
  streams_.at(stream).add(bytes, [&](std::string_view line) { add_line(line, arrival); });
}

std::optional<std::string> JobFeed::add_message(std::string_view message) {
  const std::scoped_lock lock{mutex_};
  const auto kind = take_until(message, ' ');
  if (kind == "read") return "figures " + recent_.text(Seconds{to_number(message).value_or(1)});
  if (kind == "steps") add_steps(message);
  if (kind != "mark") return std::nullopt;
  phase_ = shortened(trim(message), longest_mark);
  if (events_.size() == max_marks_in_frame) events_.pop_back();
  events_.emplace_back(wall_clock_now(), "mark", phase_);
  return std::nullopt;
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
  sender.allocated_bytes = values["allocated"].or_else(sender.allocated_bytes);
  sender.reserved_bytes = values["reserved"].or_else(sender.reserved_bytes);
  size_.nodes = size_.nodes.or_else(values["nodes"]);
  const double steps = values["steps"].value_or(0);
  if (steps <= 0 || seconds <= Seconds::zero()) return;
  module_counts_steps_ = true;

  // The ranks of one node step side by side: their work adds up, and their time does not.
  std::erase_if(senders_, [&](const auto& entry) {
    return now - entry.second.heard_at > std::max(Seconds{2}, 5 * seconds);
  });
  const auto ranks = static_cast<double>(senders_.size());
  // A rank that watches only itself speaks for its own GPU.
  const bool is_alone = values["alone"] == 1.0;
  const double factor = (is_alone ? 1 : ranks) / seconds.count();
  StepReport report = sender.pauses.pass({.step = values["step"],
                                          .steps = steps / ranks,
                                          .step_time_s = seconds.count() / steps,
                                          .tokens_per_s = values["tokens"].times(factor),
                                          .samples_per_s = values["samples"].times(factor),
                                          .latency_s = values["latency"],
                                          .scope = is_alone ? ProgressScope::Gpu : ProgressScope::Node});
  report.pause += Seconds{std::min(values["pause"].value_or(0), 1e7) / ranks};
  add_report(report, now);
}

void JobFeed::add_torch_memory(ProgressReadings& readings) const {
  for (const Sender& sender : senders_ | std::views::values) {
    if (!sender.allocated_bytes) continue;
    readings.allocated_bytes = sender.allocated_bytes + readings.allocated_bytes.value_or(0);
    readings.reserved_bytes = sender.reserved_bytes + readings.reserved_bytes.value_or(0);
  }
}

// A frame has the steps of one bar, and those of another wait for the next. The last frame takes those that
// matter most.
std::optional<JobProgress> JobFeed::take_progress(bool is_last) {
  // The Trainer tells its batch after its last step.
  const Reading batch = parser_.job_size().samples_per_step;
  const bool has_news = std::exchange(batch_told_, batch) != batch;
  if (sums_.empty()) return has_news ? std::optional{JobProgress{}} : std::nullopt;
  const auto standing = [](const auto& sum) {
    return std::tuple{sum.first.empty(), sum.first == training_bar, sum.second.time()};
  };
  const auto taken = is_last ? std::ranges::max_element(sums_, {}, standing) : sums_.begin();
  auto progress = taken->second.take();
  sums_.erase(taken);
  return progress;
}

void JobFeed::fill(Frame& frame, bool is_last) {
  const Time now = wall_clock_now();
  // A file system can hang, which must not hold up the job's output or signals.
  if (log_) {
    log_->read([&](std::string_view line) {
      const std::scoped_lock lock{mutex_};
      add_line(line, now);
    });
  }
  const std::scoped_lock lock{mutex_};
  if (is_last) {
    for (auto& stream : streams_) stream.finish([&](std::string_view line) { add_line(line, now); });
  }
  if (!module_counts_steps_ && is_last) parser_.finish(sink_);
  if (!module_counts_steps_) parser_.wait_until(now, sink_);
  frame.progress = take_progress(is_last);
  if (frame.progress) {
    size_.add_to(frame.progress->readings);
    if (!module_counts_steps_) parser_.job_size().add_to(frame.progress->readings);
    add_torch_memory(frame.progress->readings);
  }
  frame.events.append_range(std::exchange(events_, {}));
  if (frame.job) frame.job->phase = phase_;
}

void JobFeed::remember(const Frame& frame, std::span<const std::string> gpus) {
  const std::scoped_lock lock{mutex_};
  recent_.add(frame, gpus);
}

}  // namespace gpusol
