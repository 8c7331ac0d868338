#pragma once

#include <optional>

#include "os/fs/output.hpp"
#include "os/log.hpp"

namespace gpusol {

/// Opens the file of --record, once an earlier recording of that name is moved aside. A wrong name is an
/// error, for the user to mend before the job starts. A full disk or an earlier recording is no reason to
/// lose the run: at worst there is a warning and no file, as there is none for an empty `path`.
Result<std::optional<Output>> open_job_recording(const std::string& path, const Log& log);

}  // namespace gpusol
