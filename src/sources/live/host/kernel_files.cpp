#include "sources/live/host/kernel_files.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/strings.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

KernelFile::KernelFile(SystemResult<std::string> text) {
  if (text) {
    text_ = std::move(*text);
  } else if (text.error() == EACCES || text.error() == EPERM) {
    reason_ = Missing::NoPermission;
  } else {
    reason_ =
        text.error() == ENOENT || text.error() == EOPNOTSUPP ? Missing::NotSupported : Missing::ReadFailed;
  }
}

Reading KernelFile::number(std::string_view start, int position) const {
  const auto rest = rest_of_line(text_, start);
  return rest ? number_in(word_at(*rest, position)) : reason();
}

Reading KernelFile::stalled_seconds() const {
  auto word = word_at(rest_of_line(text_, "some ").value_or(""), 3);
  return take_prefix(word, "total=") ? number_in(word).times(1e-6) : reason();
}

bool shows_own_pids(const std::string& procfs) {
  return read_link(procfs + "/self") == std::to_string(::getpid());
}

Reading number_in(std::string_view word) {
  const auto number = to_number(word);
  return number ? Reading{*number} : Missing::ReadFailed;
}

Reading count_cpus(std::string_view list) {
  Reading count = trim(list).empty() ? Reading{Missing::NoLimit} : 0.0;
  for (auto range : split(trim(list), ',')) {
    const Reading first = number_in(take_until(range, '-'));
    count = count + (range.empty() ? first : number_in(range)) - first + 1.0;
  }
  return count;
}

}  // namespace gpusol
