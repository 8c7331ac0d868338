#include "os/process/process_view.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// From linux/openat2.h, which headers as old as glibc 2.28's lack. The number is every architecture's.
constexpr long openat2_call = 437;
constexpr std::uint64_t resolve_no_magic_links = 0x02, resolve_in_root = 0x10;
struct OpenHow {
  std::uint64_t flags, mode, resolve;
};

std::string path_of(const Fd& folder, std::string_view rest) {
  return fmt::format("/proc/self/fd/{}/{}", folder.get(), rest);
}

}  // namespace

SystemResult<ProcessView> ProcessView::open(const std::string& folder) {
  auto opened = open_without_blocking(folder);
  if (!opened) return std::unexpected{opened.error()};
  ProcessView view;
  view.folder_ = std::move(*opened);
  // The fourth number of each is the one that file access goes by.
  const std::string status = view.describe("status");
  const auto user = to_integer<uid_t>(word_at(rest_of_line(status, "Uid:").value_or(""), 3));
  const auto group = to_integer<gid_t>(word_at(rest_of_line(status, "Gid:").value_or(""), 3));
  if (!user || !group) return std::unexpected{ESRCH};
  view.user_ = *user;
  view.group_ = *group;
  for (auto rest = rest_of_line(status, "Groups:").value_or("");
       const auto other = to_integer<gid_t>(take_word(rest));)
    view.groups_.push_back(*other);
  return view;
}

std::string ProcessView::describe(const char* file) const {
  return read_file(path_of(folder_, file)).value_or("");
}

std::string ProcessView::descriptor(int number) const {
  return read_link(path_of(folder_, fmt::format("fd/{}", number))).value_or("");
}

SystemResult<Fd> ProcessView::open_inside(const Fd& root, const std::string& path) {
  // Only the name is opened: a device can act on being opened for reading.
  const OpenHow how{
      .flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = resolve_in_root | resolve_no_magic_links};
  Fd name{static_cast<int>(::syscall(openat2_call, root.get(), path.c_str(), &how, sizeof how))};
  // Before Linux 5.6, a link could lead out of another root. Our own is no other.
  if (!name && errno == ENOSYS && is_same_file(path_of(root, ""), "/"))
    name = Fd{::open(path.c_str(), O_PATH | O_CLOEXEC)};
  if (!name) return std::unexpected{errno};
  const std::string handle = fmt::format("/proc/self/fd/{}", name.get());
  if (!is_regular_file(handle)) return std::unexpected{EINVAL};
  return open_without_blocking(handle);
}

SystemResult<std::string> ProcessView::read(const std::string& path, std::size_t limit) const {
  const auto root = open_without_blocking(path_of(folder_, "root"));
  if (!root) return std::unexpected{root.error()};
  const std::string whole =
      path.starts_with('/') ? path : read_link(path_of(folder_, "cwd")).value_or("") + '/' + path;
  const uid_t own_user = ::geteuid();
  if (user_ != own_user) {
    ::setfsgid(group_);
    const bool has_groups = ::setgroups(groups_.size(), groups_.data()) == 0;
    ::setfsuid(user_);
    // The call gives no error, only the id in force.
    if (!has_groups || std::cmp_not_equal(static_cast<uid_t>(::setfsuid(user_)), user_)) {
      ::setfsuid(own_user);
      return std::unexpected{EPERM};
    }
  }
  auto text =
      open_inside(*root, whole).and_then([&](const Fd& file) { return read_regular_file(file, limit); });
  ::setfsuid(own_user);
  ::setfsgid(::getegid());
  return text;
}

SystemResult<void> ProcessView::join_network() const {
  const std::string theirs = path_of(folder_, "ns/net");
  if (is_same_file(theirs, "/proc/self/ns/net")) return {};
  return open_without_blocking(theirs).and_then([](const Fd& network) -> SystemResult<void> {
    if (::setns(network.get(), CLONE_NEWNET) != 0) return std::unexpected{errno};
    return {};
  });
}

}  // namespace gpusol
