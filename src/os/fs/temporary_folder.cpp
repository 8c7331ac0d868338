#include "os/fs/temporary_folder.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol {

Result<TemporaryFolder> TemporaryFolder::make() {
  const std::string parent = variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR");
  std::string path = parent + "/gpusol-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr)
    return failure("no folder can be made in {}: {}. Set TMPDIR to another", parent, describe_errno(errno));
  return TemporaryFolder{std::move(path)};
}

TemporaryFolder::~TemporaryFolder() {
  if (path_.empty()) return;
  for (const std::string& name : list_directory(path_)) ::unlink((path_ + '/' + name).c_str());
  ::rmdir(path_.c_str());
}

}  // namespace gpusol
