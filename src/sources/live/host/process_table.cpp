#include "sources/live/host/process_table.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"
#include "sources/live/host/secrets.hpp"

namespace gpusol {
namespace {

// A process can rename itself or be moved to another cgroup, and most that do so are young.
constexpr Seconds shortest_details_lifetime{30}, longest_details_lifetime{120};
// How long the files of a process may go unread while it uses next to no CPU.
constexpr Seconds quiet_lifetime{10};
constexpr double quiet_cpu_s = 0.01;

constexpr std::size_t longest_command = 4096;

std::optional<double> read_cpu_clock(clockid_t clock) {
  timespec used{};
  if (::clock_gettime(clock, &used) != 0) return std::nullopt;
  return static_cast<double>(used.tv_sec) + (static_cast<double>(used.tv_nsec) / 1e9);
}

Reading allowed_cpus_in(const KernelFile& status) {
  return count_cpus(rest_of_line(status.text(), "Cpus_allowed_list:").value_or(""));
}

}  // namespace

std::optional<ProcessStat> parse_process_stat(std::string_view text) {
  // The name can hold anything, even ')' and spaces.
  const auto open = text.find('(');
  const auto close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;

  std::array<std::string_view, 39> fields;  // Numbered as in proc(5).
  auto rest = text.substr(close + 1);
  // This runs for every process in every frame, and the kernel puts exactly one space between fields.
  take_prefix(rest, " ");
  for (auto& field : std::span{fields}.subspan(3)) field = take_until(rest, ' ');
  if (fields[24].empty()) return std::nullopt;

  static const auto ticks_per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  static const auto page_size = static_cast<double>(::sysconf(_SC_PAGESIZE));
  constexpr unsigned kernel_thread_flag = 0x200000;
  const auto number = [&](std::size_t field) {
    return static_cast<double>(to_integer<std::uint64_t>(fields.at(field)).value_or(0));
  };
  return ProcessStat{
      .name = std::string{text.substr(open + 1, close - open - 1)},
      .state = fields[3].front(),
      .parent = to_integer(fields[4]).value_or(0),
      .group = to_integer(fields[5]).value_or(0),
      .is_kernel_thread = (to_integer<unsigned>(fields[9]).value_or(0) & kernel_thread_flag) != 0,
      .has_reaped = fields[11] != "0",  // Those are its children's page faults.
      .is_thread = fields[38] == "-1",  // Only a process signals its parent at exit.
      .cpu_s = (number(14) + number(15)) / ticks_per_second,
      .reaped_cpu_s = (number(16) + number(17)) / ticks_per_second,
      .start_ticks = number(22),
      .rss_bytes = number(24) * page_size,
      .faulted_bytes = number(10) * page_size};
}

std::optional<clockid_t> cpu_clock_of(int pid) {
  clockid_t clock = 0;
  return ::clock_getcpuclockid(pid, &clock) == 0 ? std::optional{clock} : std::nullopt;
}

std::string ProcessTable::path(int pid, std::string_view file) const {
  return fmt::format("{}/{}/{}", procfs_, pid, file);
}

void ProcessTable::start_round(Seconds elapsed) {
  std::erase_if(entries_, [this](const auto& entry) { return entry.second.round_ != round_; });
  ++round_;
  elapsed_ = elapsed;
  age_ += elapsed;
}

void ProcessTable::read_stat(int pid, Entry& entry) {
  auto stat = parse_process_stat(entry.stat_file_.read([&] { return path(pid, "stat"); }).value_or(""));
  if (!stat || (entry.pid != 0 && stat->start_ticks != entry.stat.start_ticks)) {
    entry = {};
    entry.round_ = round_;
  }
  if (!stat) return;
  if (entry.pid == 0) entry.first_seen_ = age_;
  if (stat->name != entry.stat.name) entry.details_.reset();
  if (stat->cpu_s != entry.stat.cpu_s || stat->reaped_cpu_s != entry.stat.reaped_cpu_s || stat->state != 'S')
    entry.io_due_ = {};
  entry.pid = pid;
  entry.stat = std::move(*stat);
  entry.stat_round_ = round_;
  entry.stat_due_ = age_ + quiet_lifetime;
  entry.clock_at_stat_s_ = entry.clock_s_.value_or(0);
  // /proc counts in ticks of 10 ms, which is a tenth of a core in a short frame. The clock is exact.
  const bool agrees = entry.clock_s_ && std::abs(*entry.clock_s_ - entry.stat.cpu_s) < 0.1;
  if (!agrees) entry.clock_s_.reset();
}

ProcessTable::Entry* ProcessTable::find(int pid) {
  Entry& entry = entries_[pid];
  if (std::exchange(entry.round_, round_) == round_) return entry.pid != 0 ? &entry : nullptr;

  if (has_clocks_ && !entry.clock_) entry.clock_ = cpu_clock_of(pid);
  const bool had_clock = std::exchange(entry.clock_s_, entry.clock_.and_then(read_cpu_clock)).has_value();
  const double unread_s = had_clock ? entry.clock_s_.value_or(-1) - entry.clock_at_stat_s_ : -1;
  // One that waits for a disk, as in state D, moves bytes without using CPU.
  if (unread_s < 0 || unread_s > (entry.stat.has_reaped ? 0 : quiet_cpu_s) || age_ >= entry.stat_due_ ||
      entry.stat.state == 'D')
    read_stat(pid, entry);
  if (entry.pid == 0) return nullptr;
  entry.cpu_s = std::max(entry.cpu_s, entry.clock_s_.value_or(entry.stat.cpu_s));
  entry.cpu_cores = entry.cpu_.update(entry.cpu_s, elapsed_);
  return &entry;
}

ProcessTable::Entry* ProcessTable::find_exactly(int pid) {
  const Entry* entry = find(pid);
  if (entry != nullptr && entry->stat_round_ != round_ && entry->clock_s_ != entry->clock_at_stat_s_)
    read_again(pid);
  return find(pid);
}

void ProcessTable::read_again(int pid) {
  if (Entry* entry = find(pid); entry != nullptr) read_stat(pid, *entry);
}

const ProcessDetails& ProcessTable::details(Entry& entry) {
  if (entry.details_ && age_ < entry.details_due_) return *entry.details_;
  entry.details_due_ =
      age_ + std::clamp(age_ - entry.first_seen_, shortest_details_lifetime, longest_details_lifetime);
  ProcessDetails& details = entry.details_.emplace();

  const KernelFile status{path(entry.pid, "status")};
  details.uid = to_integer<uid_t>(word_at(rest_of_line(status.text(), "Uid:").value_or(""), 0));
  if (details.uid) {
    const auto [name, is_new] = user_names_.try_emplace(*details.uid);
    if (is_new) name->second = user_name(*details.uid);
    details.user = name->second;
  }
  details.allowed_cpus = allowed_cpus_in(status);
  details.cgroups = read_file(path(entry.pid, "cgroup")).value_or("");

  // Masked first and cut afterwards, or half a secret could go unrecognized.
  details.command = masked_command(read_file(path(entry.pid, "cmdline"), 16 * longest_command).value_or(""));
  if (details.command.size() > longest_command)
    details.command = details.command.substr(0, longest_command) + "…";
  if (details.command.empty()) details.command = fmt::format("[{}]", entry.stat.name);
  return details;
}

void ProcessTable::refresh_allowed_cpus(Entry& entry) const {
  if (entry.details_) entry.details_->allowed_cpus = allowed_cpus_in(KernelFile{path(entry.pid, "status")});
}

InOut ProcessTable::io(Entry& entry) {
  if (age_ >= entry.io_due_) {
    const KernelFile file{entry.io_file_.read([&] { return path(entry.pid, "io"); })};
    const InOut before =
        std::exchange(entry.io_, {.in = file.number("read_bytes:"), .out = file.number("write_bytes:")});
    const bool quiet = before.in == entry.io_.in && before.out == entry.io_.out;
    entry.io_due_ = age_ + (quiet ? quiet_lifetime : Seconds{});
  }
  return entry.io_;
}

std::string ProcessTable::environment(int pid, std::string_view name) const {
  const std::string text = read_file(path(pid, "environ")).value_or("");
  for (auto variable : split(text, '\0')) {
    if (take_until(variable, '=') == name) return std::string{variable};
  }
  return {};
}

}  // namespace gpusol
