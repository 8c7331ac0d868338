#include "os/fs/temporary_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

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
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace gpusol
