// Nsight Systems and rocprofv3. Both reach a program through variables, which its children inherit. So each
// launches only a small shell, and the job gets that shell's variables. Under `nsys launch` itself, the job
// would lose its terminal and its process group, and get nsys's messages in its output.

#include <unistd.h>

#include "base/strings.hpp"
#include "os/machine.hpp"
#include "os/process/background_program.hpp"
#include "sources/live/capture/tracer.hpp"
#include "sources/profiles/profile_files.hpp"

namespace gpusol {
namespace {

constexpr std::chrono::seconds vendor_span{2};

// Returns the profiler, whose shell stays until its input ends.
Result<BackgroundProgram> borrow_variables(std::vector<std::string> command, const TemporaryFolder& scratch,
                                           Tracer& tracer) {
  const std::string name = command.front();
  const std::string path = scratch.path() + "/variables";
  command.append_range(std::array<std::string, 4>{
      "sh", "-c", R"(env -0 >"$0.part" && mv "$0.part" "$0" && read -r line)", path});
  auto profiler = BackgroundProgram::start(std::move(command), scratch.path() + "/launch");
  if (!profiler) return failure("{} cannot be run: {}", name, describe_errno(profiler.error()));
  for (const Deadline given_up_at = steady_now() + std::chrono::seconds{20}; !exists(path);) {
    if (profiler->wait_until(steady_now() + std::chrono::milliseconds{20}) && !exists(path))
      return failure("{} failed ({})", name, profiler->complaint());
    if (steady_now() > given_up_at) return failure("{} did not start within 20 s", name);
  }
  const std::string entries = read_file(path).value_or("");
  for (std::string_view entry : split(entries, '\0')) {
    const std::string key{take_until(entry, '=')};
    if (variable(key) != entry && key != "_" && key != "SHLVL" && key != "PWD" && key != "OLDPWD")
      tracer.variables.emplace_back(key, entry);
  }
  return std::move(*profiler);
}

class NsysTracer final : public Tracer {
 public:
  NsysTracer(TraceFolder folder, TemporaryFolder scratch)
      : folder_{std::move(folder)}, scratch_{std::move(scratch)} {}

  ~NsysTracer() override {
    if (!launcher_) return;
    launcher_->end_input();
    launcher_->wait_until(steady_now() + std::chrono::seconds{3});
  }

  Result<> launch() {
    auto launcher = borrow_variables({"nsys", "launch", "--session-new=" + session_, "--trace=cuda,nvtx",
                                      "--cuda-graph-trace=node", "--wait=primary"},
                                     scratch_, *this);
    if (!launcher) return error_of(launcher);
    launcher_.emplace(std::move(*launcher));
    return {};
  }

  State advance(const JobSigns& signs) override {
    if (stage_ == Stage::Waiting) {
      if (!signs.is_steady) return State::Waiting;
      if (!signs.counters_are_free) return State::Ready;
      start();
    }
    await_command(steady_now());
    if (stage_ == Stage::Collecting && steady_now() >= due_at_) stop();
    return stage_ == Stage::Done ? State::Done : State::Recording;
  }

  profiling::RecordedTrace finish() override {
    if (stage_ == Stage::Waiting) problem_ = "the job ended before its GPU had worked steadily for 2 s";
    await_command(due_at_);
    if (stage_ == Stage::Collecting) stop();
    await_command(due_at_);
    const std::string file = folder_.path() + "/trace.sqlite";
    if (problem_.empty() && !exists(file)) problem_ = "nsys wrote no file. The disk may be full";
    if (problem_.empty()) return {.profiler = "nsys", .folder = folder_.path(), .files = {file}};
    folder_.keep_only({});
    return {.profiler = "nsys", .problem = problem_};
  }

 private:
  enum class Stage : std::uint8_t { Waiting, Starting, Collecting, Stopping, Done };

  void give_up(std::string problem) {
    problem_ = std::move(problem);
    stage_ = Stage::Done;
    command_.reset();
  }

  void run(Stage stage, std::vector<std::string> command) {
    command.push_back("--session=" + session_);
    auto started = BackgroundProgram::start(std::move(command), scratch_.path() + "/messages");
    if (!started) {
      give_up("nsys cannot be run: " + describe_errno(started.error()));
      return;
    }
    command_.emplace(std::move(*started));
    stage_ = stage;
    due_at_ = steady_now() + std::chrono::seconds{stage == Stage::Starting ? 30 : 180};
  }

  void start() {
    if (const auto folder = folder_.make()) {
      run(Stage::Starting, {"nsys", "start", "--output=" + *folder + "/trace", "--export=sqlite",
                            "--sample=none", "--cpuctxsw=none"});
    } else {
      give_up(folder.error());
    }
  }

  void stop() { run(Stage::Stopping, {"nsys", "stop"}); }

  void await_command(Deadline deadline) {
    if (!command_) return;
    const auto code = command_->wait_until(deadline);
    if (code == 0) {
      command_.reset();
      stage_ = stage_ == Stage::Starting ? Stage::Collecting : Stage::Done;
      due_at_ = steady_now() + vendor_span;
    } else if (code || steady_now() >= due_at_) {
      give_up(code ? fmt::format("nsys failed ({})", command_->complaint()) : "nsys hung");
    }
  }

  TraceFolder folder_;
  TemporaryFolder scratch_;
  std::string session_ = scratch_.path().substr(scratch_.path().rfind('/') + 1);
  std::optional<BackgroundProgram> launcher_, command_;
  Stage stage_ = Stage::Waiting;
  Deadline due_at_;
  std::string problem_;
};

// rocprofv3 takes its times beforehand, and writes its file when the program ends.
class RocprofTracer final : public Tracer {
 public:
  explicit RocprofTracer(TraceFolder folder) : folder_{std::move(folder)} {}

  Result<> launch(const TemporaryFolder& scratch) {
    const auto folder = folder_.make();
    if (!folder) return error_of(folder);
    auto launcher = borrow_variables(
        {"rocprofv3", "--kernel-trace", "--memory-copy-trace", "--hip-runtime-trace", "--collection-period",
         fmt::format("{}:{}:1", delay.count(), vendor_span.count()), "--log-level", "fatal",
         "--output-format", "json", "--output-file", "%pid%", "--output-directory", *folder, "--"},
        scratch, *this);
    if (launcher) {
      launcher->end_input();
      launcher->wait_until(steady_now() + std::chrono::seconds{5});
    } else {
      folder_.keep_only({});
      return failure("{}. It must be that of ROCm 6.4 or newer", launcher.error());
    }
    for (const std::string& file : results()) ::unlink(file.c_str());
    begins_at_ = steady_now() + delay;
    return {};
  }

  State advance(const JobSigns& /*signs*/) override {
    if (steady_now() < begins_at_) return State::Waiting;
    // Its clock starts a little after the job does.
    return steady_now() < begins_at_ + (2 * vendor_span) ? State::Recording : State::Done;
  }

  profiling::RecordedTrace finish() override {
    // Every process of the job writes a file, even a shell.
    auto files = results();
    std::erase_if(files, [](const std::string& file) { return !has_kernels(file); });
    folder_.keep_only(files);
    if (!files.empty()) return {.profiler = "rocprofv3", .folder = folder_.path(), .files = std::move(files)};
    return {.profiler = "rocprofv3",
            .problem = fmt::format("rocprofv3 saved no kernel. It records from second {} to second {} of the "
                                   "job, and saves that only if the job ends by itself",
                                   delay.count(), (delay + vendor_span).count())};
  }

 private:
  static constexpr std::chrono::seconds delay{10};

  static bool has_kernels(const std::string& file) {
    const auto trace = profiling::read_trace(file);
    return trace && !trace->work.empty();
  }

  [[nodiscard]] std::vector<std::string> results() const {
    return paths_matching(literal_pattern(folder_.path()) + "/*.json");
  }

  TraceFolder folder_;
  Deadline begins_at_;
};

}  // namespace

Result<std::unique_ptr<Tracer>> open_nsys_tracer(TraceFolder folder, TemporaryFolder scratch) {
  auto tracer = std::make_unique<NsysTracer>(std::move(folder), std::move(scratch));
  if (const auto launched = tracer->launch(); !launched) return error_of(launched);
  return tracer;
}

Result<std::unique_ptr<Tracer>> open_rocprof_tracer(TraceFolder folder, const TemporaryFolder& scratch) {
  auto tracer = std::make_unique<RocprofTracer>(std::move(folder));
  if (const auto launched = tracer->launch(scratch); !launched) return error_of(launched);
  return tracer;
}

}  // namespace gpusol
