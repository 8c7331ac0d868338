#include "os/process/process_view.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr int max_links = 40;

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

// Links and ".." are followed here, one step at a time, since the kernel would follow them out of that root.
// openat2 could do it too, but older kernels lack it and sandboxes block it.
SystemResult<Fd> ProcessView::open_inside(const Fd& root, std::string path) {
  std::vector<Fd> trail;
  int links = 0;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string name{take_until(rest, '/')};
    if (name == ".." && !trail.empty()) trail.pop_back();
    if (name.empty() || name == "." || name == "..") continue;
    // Only the name is opened: a device can act on being opened for reading.
    Fd next{
        ::openat((trail.empty() ? root : trail.back()).get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (!next) return std::unexpected{errno};
    std::array<char, PATH_MAX> target;
    const auto size = ::readlinkat(next.get(), "", target.data(), target.size());
    if (size <= 0) {
      trail.push_back(std::move(next));
      continue;
    }
    if (++links > max_links) return std::unexpected{ELOOP};
    if (target.front() == '/') trail.clear();
    rest = path = fmt::format("{}/{}", std::string_view{target.data(), static_cast<std::size_t>(size)}, rest);
  }
  const std::string handle = trail.empty() ? "" : fmt::format("/proc/self/fd/{}", trail.back().get());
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
