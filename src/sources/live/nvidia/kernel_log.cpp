#include "sources/live/nvidia/kernel_log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/strings.hpp"
#include "os/stop.hpp"
#include "sources/device_name.hpp"

namespace gpusol::nvidia {
namespace {

constexpr std::size_t max_xids_at_once = 256;
constexpr int fell_off_the_bus = 79;

// Takes "4,1021,5123456,-;" or "[    5.123456] " off a line. Nothing for a line that a program wrote to the
// log.
std::optional<Seconds> take_stamp(std::string_view& line) {
  if (take_prefix(line, "["))
    return to_number(take_until(line, ']')).transform([](double s) { return Seconds{s}; });
  const auto fields = split(take_until(line, ';'), ',');
  constexpr int first_of_programs = 8;
  if (fields.size() < 3 || to_integer(fields[0]).value_or(first_of_programs) >= first_of_programs)
    return std::nullopt;
  return to_number(fields[2]).transform([](double us) { return Seconds{us / 1e6}; });
}

}  // namespace

// "NVRM: Xid (PCI:0000:05:00): 79, pid=…". The address has no function, and old drivers write no "PCI:".
// For a MIG slice, " GPU-I:05" and " GPU-CI:00" follow the address.
void KernelLog::read_line(std::string_view line, std::vector<Xid>& found) {
  if (!line.contains("NVRM: ")) return;
  const bool is_unreadable_xid = line.contains("NVRM: Xid") && !line.contains(",-;");
  const auto stamp = take_stamp(line);
  has_undated_xid_ = has_undated_xid_ || (!stamp && is_unreadable_xid);
  line = trim(line);
  if (line.starts_with('[')) take_until(line, ']');  // Some kernels name the caller, as in "[ T1234]".
  line = trim(line);
  if (stamp && line.starts_with("NVRM: loading")) found.clear();  // A new driver has reset every GPU.
  if (!stamp || !take_prefix(line, "NVRM: Xid (")) return;
  take_prefix(line, "PCI:");
  const auto address = word_at(take_until(line, ')'), 0);
  take_prefix(line, ": ");
  const auto number = to_integer(take_while(line, is_digit));
  if (!number) return;
  // A storm of one error must not push out the one that began it.
  Xid xid{*stamp, fmt::format("{}{}", address, address.contains('.') ? "" : ".0"), *number};
  if (found.size() >= max_xids_at_once) {
    const auto same = std::ranges::find_if(found, [&](const Xid& other) {
      return other.number == xid.number && other.pci_address == xid.pci_address;
    });
    found.erase(same != found.end() ? same : found.begin());
  }
  found.push_back(std::move(xid));
}

std::vector<KernelLog::Xid> KernelLog::read_new() {
  std::vector<Xid> found;
  std::array<char, 8192> record;
  // /dev/kmsg gives a record a call, and EPIPE after records that it has dropped.
  for (const Deadline end = steady_now() + std::chrono::seconds{1}; file_ && steady_now() < end;) {
    const auto size = ::read(file_->get(), record.data(), record.size());
    if (size == 0 || (size < 0 && errno == EAGAIN)) break;
    if (size > 0) {
      lines_.add({record.data(), static_cast<std::size_t>(size)},
                 [&](std::string_view line) { read_line(line, found); });
    } else if (errno != EPIPE && errno != EINTR) {
      file_ = std::unexpected{errno};
    }
  }
  return found;
}

bool KernelLog::was_reported(const Event& event, bool is_from_log) {
  const auto other = std::ranges::find_if(unmatched_, [&](const Report& report) {
    return report.is_from_log != is_from_log && report.number == event.name && report.gpu == event.gpu;
  });
  if (other == unmatched_.end()) {
    unmatched_.emplace_back(event.name, event.gpu, is_from_log, 2);
    return false;
  }
  unmatched_.erase(other);
  return true;
}

void KernelLog::add_to(Frame& frame) {
  if (std::ranges::all_of(frame.gpus, &Gpu::is_amd)) return;
  // The two are read one after the other, so an error can fall into two frames.
  for (Report& report : unmatched_) --report.frames_left;
  std::erase_if(unmatched_, [](const Report& report) { return report.frames_left == 0; });
  std::erase_if(frame.events, [this](const Event& event) { return was_reported(event, false); });
  for (const Xid& xid : read_new()) {
    // The kernel's stamps and the steady clock both count from the boot.
    const Seconds age = std::max<Seconds>(Seconds{}, steady_now().time_since_epoch() - xid.since_boot);
    const auto gpu =
        std::ranges::find_if(frame.gpus, [&](const Gpu& other) { return names_gpu(xid.pci_address, other); });
    // Another GPU may be another job's. But one that is gone has no address any more.
    if (age >= std::chrono::days{1} || (gpu == frame.gpus.end() && xid.number != fell_off_the_bus)) continue;
    Event event{frame.time - to_duration(age), "xid", std::to_string(xid.number),
                gpu != frame.gpus.end() ? gpu->id : ""};
    if (age > (2 * frame.interval) + Seconds{1} || !was_reported(event, true))
      frame.events.push_back(std::move(event));
  }
  std::string problem;
  if (has_undated_xid_)
    problem = fmt::format("{} has Xid errors without seconds since the boot. Use plain `dmesg`", path_);
  if (!file_) {
    problem = fmt::format(
        "{} cannot be read ({}), so earlier Xid errors do not show. Run as root, or through the agent", path_,
        describe_errno(file_.error()));
  }
  frame.sources.emplace_back("kernel-log", problem.empty(), problem, !problem.empty());
}

}  // namespace gpusol::nvidia
