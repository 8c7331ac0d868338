// gpusol's side of python/hook/. Its _gpusol_control.py describes what the two say to each other.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <set>

#include "base/line_buffer.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "hook_files.hpp"
#include "os/fs/output.hpp"
#include "os/machine.hpp"
#include "sources/live/capture/tracer.hpp"

namespace gpusol {
namespace {

class PytorchTracer final : public Tracer {
 public:
  PytorchTracer(TraceFolder folder, TemporaryFolder control)
      : folder_{std::move(folder)}, control_{std::move(control)} {}

  Result<> install() {
    for (const auto& [name, text] : {std::pair{"_gpusol_control.py", hook_files::control_py},
                                     {"_gpusol_recording.py", hook_files::recording_py},
                                     {"_gpusol_tracer.py", hook_files::tracer_py},
                                     {"sitecustomize.py", hook_files::sitecustomize_py}}) {
      if (const auto written = replace_file(path_of(name), text); !written)
        return failure("gpusol {}. Set TMPDIR to another folder", written.error());
    }
    // As one of its writers, gpusol never reads the end of the pipe.
    if (const std::string pipe = path_of("events"); ::mkfifo(pipe.c_str(), 0600) == 0)
      events_ = Fd{::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
    if (!events_ || !link("pid", std::to_string(::getpid())))
      return failure("{} cannot hold a pipe or a link. Set TMPDIR to another folder", control_.path());
    const std::string others = variable("PYTHONPATH");
    variables = {{"PYTHONPATH", control_.path() + (others.empty() ? "" : ':' + others)}};
    return {};
  }

  [[nodiscard]] int news() const override { return events_.get(); }

  State advance(const JobSigns& signs) override {
    read_events();
    std::erase_if(recording_, [](int pid) { return ::kill(pid, 0) != 0 && errno == ESRCH; });
    // Very quick steps can be traced between two calls.
    if (std::exchange(has_just_begun_, false) || !recording_.empty()) return State::Recording;
    if (signs.has_no_gpu && !std::exchange(has_told_no_gpu_, true)) std::ignore = link("no-gpu", "yes");
    was_steady_ = was_steady_ || signs.is_steady;
    // Steps say more than a span, whose offer must not hold the counters for long if nobody takes it.
    if (!offer_.empty() && (was_taken_ || steady_now() > offer_ends_ || (offer_ == "span" && is_ready_)))
      end_offer();
    if (is_done_) return State::Done;
    if (!offer_.empty()) return State::Ready;
    const bool wants_span = heard_.contains("torch") && !heard_.contains("optimizer") && signs.is_steady &&
                            trace_.files.empty() && trace_.problem.empty() && steady_now() >= span_due_at_;
    if (!is_ready_ && !wants_span) return State::Waiting;
    if (signs.counters_are_free) make_offer();
    return State::Ready;
  }

  profiling::RecordedTrace finish() override {
    read_events();
    folder_.keep_only(trace_.files);
    if (trace_.files.empty()) return {.profiler = "pytorch", .problem = why_no_trace()};
    if (heard_.contains("stays-attached")) {
      trace_.remark =
          "CUPTI could not be detached safely, which is usual before CUDA 12.6, so launches may have been "
          "slower after the trace.";
    }
    if (!trace_.problem.empty())
      trace_.remark += fmt::format("{}It may be incomplete, since {}.", trace_.remark.empty() ? "" : " ",
                                   std::exchange(trace_.problem, {}));
    trace_.profiler = "pytorch";
    trace_.folder = folder_.path();
    std::ranges::sort(trace_.files);
    return trace_;
  }

 private:
  [[nodiscard]] std::string path_of(std::string_view name) const {
    return fmt::format("{}/{}", control_.path(), name);
  }

  [[nodiscard]] bool link(std::string_view name, const std::string& target) const {
    return ::symlink(target.c_str(), path_of(name).c_str()) == 0;
  }

  void make_offer() {
    const auto folder = folder_.make();
    offer_ = std::exchange(is_ready_, false) ? "steps" : "span";
    // A rank sees the offer only at the end of a step.
    offer_ends_ = steady_now() + std::chrono::seconds{offer_ == "steps" ? 600 : 3};
    if (folder && link(offer_, *folder)) return;
    trace_.problem = folder ? "TMPDIR is full. Set it to another folder" : folder.error();
    is_done_ = true;
  }

  void end_offer() {
    ::unlink(path_of(std::exchange(offer_, {})).c_str());
    ::unlink(path_of("plan").c_str());
    span_due_at_ = steady_now() + span_delay_;
    span_delay_ *= 2;
    was_taken_ = false;
    if (has_steps_) is_done_ = true;
    if (is_done_) std::ignore = link("enough", "yes");
  }

  void read_events() {
    std::array<char, 4096> bytes;
    for (ssize_t size = 0; (size = ::read(events_.get(), bytes.data(), bytes.size())) > 0;)
      lines_.add({bytes.data(), static_cast<std::size_t>(size)},
                 [this](std::string_view line) { take(line); });
  }

  void take(std::string_view line) {
    const int pid = to_integer(take_word(line)).value_or(0);
    const std::string_view word = take_word(line);
    if (pid <= 0) return;
    if (heard_.size() < 32) heard_.emplace(word);
    if (word == "ready") is_ready_ = offer_ != "steps";
    if (word == "begin") {
      recording_.insert(pid);
      was_taken_ = has_just_begun_ = true;
    }
    if (word == "end") recording_.erase(pid);
    if (word == "failed") trace_.problem = trim(line);
    if (word != "saved") return;
    const int steps = to_integer(take_word(line)).value_or(0);
    const std::string_view name = base_name(trim(line));
    const bool is_of_steps = name.starts_with("steps");
    if (has_steps_ && !is_of_steps) return;
    if (is_of_steps && !std::exchange(has_steps_, true)) trace_.files.clear();
    trace_.steps = std::max(trace_.steps, steps);
    trace_.files.push_back(fmt::format("{}/{}", folder_.path(), name));
  }

  [[nodiscard]] std::string why_no_trace() const {
    if (!trace_.problem.empty()) return trace_.problem;
    if (heard_.contains("begin")) return "the job ended while it was being traced";
    if (!heard_.contains("python")) {
      return "no Python of the job loaded gpusol's hook. That happens with python -I, -E or -S, in a "
             "container that the job starts, and when a script replaces PYTHONPATH in place of adding to it. "
             "For a program that is not PyTorch, install Nsight Systems or rocprofv3";
    }
    if (!heard_.contains("torch")) {
      return "the job did not import PyTorch, or not in a Python that gpusol's PYTHONPATH reached. For "
             "another framework, give --profiler nsys or --profiler rocprofv3";
    }
    if (heard_.contains("optimizer"))
      return "the job ended before its steps were steady. It needs about 20 steps, and 2 s of them";
    return was_steady_ ? "the job has no optimizer, and ran no Python of its own on its main thread while "
                         "its GPU worked"
                       : "the job ended before its GPU had worked steadily for 2 s";
  }

  TraceFolder folder_;
  TemporaryFolder control_;
  Fd events_;
  LineBuffer lines_;
  std::set<std::string, std::less<>> heard_;  ///< The words that any process has said.
  std::set<int> recording_;
  std::string offer_;  ///< The kind of trace that the job may begin now. Empty for none.
  Deadline offer_ends_, span_due_at_;
  std::chrono::milliseconds span_delay_{500};
  bool is_ready_ = false, was_taken_ = false, has_steps_ = false, is_done_ = false;
  bool has_just_begun_ = false, was_steady_ = false, has_told_no_gpu_ = false;
  profiling::RecordedTrace trace_;
};

}  // namespace

Result<std::unique_ptr<Tracer>> open_pytorch_tracer(TraceFolder folder, TemporaryFolder scratch) {
  auto tracer = std::make_unique<PytorchTracer>(std::move(folder), std::move(scratch));
  if (const auto installed = tracer->install(); !installed) return error_of(installed);
  return tracer;
}

}  // namespace gpusol
