#include "sources/live/job/job_launch.hpp"

#include <fmt/format.h>

#include "base/shell_quoting.hpp"
#include "os/fs/file.hpp"
#include "sources/device_name.hpp"
#include "sources/live/host/secrets.hpp"

namespace gpusol {
namespace {

std::optional<std::string_view> value_in_environment(std::string_view environment, std::string_view name) {
  for (auto variable : split(environment, '\0')) {
    if (take_until(variable, '=') == name) return variable;
  }
  return std::nullopt;
}

}  // namespace

std::string shell_command_of(std::string_view arguments) {
  const std::string masked = masked_command(arguments, '\0');
  std::string command;
  for (const auto word : split(masked, '\0')) command += (command.empty() ? "" : " ") + shell_quoted(word);
  return command == masked_command(arguments) ? "" : command;
}

std::optional<std::vector<std::string>> visible_gpus_of(std::string_view environment,
                                                        std::span<const Gpu> gpus) {
  const auto list = value_in_environment(environment, "CUDA_VISIBLE_DEVICES");
  if (!list || gpus.empty() || list->contains("MIG-") || std::ranges::any_of(gpus, &Gpu::is_amd))
    return std::nullopt;
  // CUDA counts from the fastest GPU, and the driver by PCI address. Among GPUs of one kind the two agree.
  const bool numbers_agree =
      value_in_environment(environment, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
      std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.name == gpus.front().name; });
  std::vector<std::string> ids;
  for (const auto entry : split(*list, ',')) {
    if (is_digits(trim(entry)) && !numbers_agree) return std::nullopt;
    const auto named =
        std::ranges::find_if(gpus, [&](const Gpu& gpu) { return names_gpu(trim(entry), gpu); });
    // CUDA stops at the first entry that names no GPU, such as -1.
    if (named == gpus.end()) break;
    ids.push_back(named->id);
  }
  return ids;
}

JobLaunch::JobLaunch(const std::string& procfs, int pid)
    : environment_path_{fmt::format("{}/{}/environ", procfs, pid)},
      shell_command_{shell_command_of(read_file(fmt::format("{}/{}/cmdline", procfs, pid)).value_or(""))},
      environment_{read_file(environment_path_).value_or("")} {}

void JobLaunch::add_to(Frame& frame) {
  if (!frame.job) return;
  if (age_ < std::chrono::seconds{10}) {
    // That of a process that has ended is empty.
    if (auto now = read_file(environment_path_).value_or(""); !now.empty()) environment_ = std::move(now);
  }
  age_ += frame.interval;
  frame.job->shell_command = shell_command_;
  frame.job->visible_gpus = visible_gpus_of(environment_, frame.gpus);
}

}  // namespace gpusol
