#include "sources/live/capture/stack_sampler.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <map>
#include <ranges>

#include "base/strings.hpp"
#include "os/machine.hpp"
#include "sources/profiles/py_spy_stacks.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_stack_bytes = 512U << 20U;

// A job's environment is often not the one on PATH.
std::string find_py_spy(const std::string& process_folder) {
  if (std::string path = find_program("py-spy"); !path.empty()) return path;
  // Another user's program must not be run with this user's rights.
  if (struct stat status{}; ::stat(process_folder.c_str(), &status) != 0 || status.st_uid != ::geteuid())
    return {};
  const std::string arguments = read_file(process_folder + "/cmdline").value_or("");
  const std::string program = arguments.substr(0, arguments.find('\0'));
  return program.starts_with('/') ? find_program(program.substr(0, program.rfind('/')) + "/py-spy") : "";
}

// A thread at such a line waits for the GPU, and not the other way round.
void mark_waits_for_gpu(profiling::SampledStacks& sampled, const std::string& process_folder) {
  constexpr auto calls = std::to_array<std::string_view>({".item()", ".cpu()", "synchronize("});
  std::map<std::string, std::string> sources;
  for (const profiling::SampledStack& stack : sampled.stacks) {
    profiling::StackFrame& frame = sampled.frames[stack.frames.back()];
    const auto [source, is_new] = sources.try_emplace(frame.file);
    if (is_new) {
      const std::string path =
          process_folder + (frame.file.starts_with('/') ? "/root" : "/cwd/") + frame.file;
      const std::string& readable = is_regular_file(path) ? path : frame.file;
      if (is_regular_file(readable)) source->second = read_file(readable).value_or("");
    }
    std::string_view rest = source->second;
    std::string_view line;
    for (int number = 0; number < frame.line && !(rest.empty() && line.empty()); ++number)
      line = take_until(rest, '\n');
    line = line.substr(0, line.find('#'));
    frame.waits_for_gpu =
        std::ranges::any_of(calls, [&](std::string_view call) { return line.contains(call); });
  }
}

}  // namespace

Result<StackSampler> StackSampler::start(int pid, Seconds longest, const std::string& procfs) {
  std::string process_folder = fmt::format("{}/{}", procfs, pid);
  const std::string py_spy = find_py_spy(process_folder);
  if (py_spy.empty()) {
    return failure(
        "py-spy is not installed. For a job in Python, `pip install py-spy` lets gpusol name the line that "
        "the GPU waits for, also in a DataLoader's workers, which a trace cannot see into");
  }
  // py-spy would only say that it found no Python.
  if (const auto memory = open_without_blocking(process_folder + "/mem");
      !memory && (memory.error() == EACCES || memory.error() == EPERM)) {
    return failure(
        "this user may not read the job's memory. Run gpusol with sudo, or in a container that has the "
        "capability SYS_PTRACE");
  }
  auto folder = TemporaryFolder::make();
  if (!folder) return error_of(folder);
  const Time started_at = wall_clock_now();
  // Each sample takes some of the job's memory out of its core's cache, so there are no more than needed.
  auto program = BackgroundProgram::start(
      {py_spy, "record", "--nonblocking", "--idle", "--subprocesses", "--threads", "--full-filenames",
       "--rate", "25", "--duration", fmt::format("{:.0f}", std::ceil(longest.count())), "--format",
       "chrometrace", "--output", folder->path() + "/stacks.json", "--pid", std::to_string(pid)},
      folder->path() + "/messages");
  if (!program) return failure("{} cannot be run: {}", py_spy, describe_errno(program.error()));
  program->lower_priority();
  return StackSampler{std::move(*folder), std::move(*program), started_at, std::move(process_folder)};
}

Result<profiling::SampledStacks> StackSampler::finish() {
  py_spy_.interrupt();
  // After Ctrl-C, gpusol has three seconds in all.
  const auto code = py_spy_.wait_until(steady_now() + std::chrono::seconds{stop_requested() ? 2 : 5});
  if (!code) return failure("py-spy hung, and was ended");
  const std::string json = read_file(folder_.path() + "/stacks.json", max_stack_bytes).value_or("");
  if (json.empty()) {
    const std::string complaint = py_spy_.complaint();
    if (complaint.contains("No python processes")) {
      return failure(
          "py-spy found no Python that it can read in the job. If there is one, update py-spy, or run "
          "gpusol with sudo");
    }
    if (*code > 128) return failure("the job ended before py-spy had begun");
    return failure("py-spy failed ({}). It must be 0.4 or newer, and be allowed to read the job", complaint);
  }
  auto sampled = profiling::read_py_spy_stacks(json, started_at_);
  if (sampled) mark_waits_for_gpu(*sampled, process_folder_);
  return sampled;
}

}  // namespace gpusol
