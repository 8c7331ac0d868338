#include "os/fs/output.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace gpusol {
namespace {

constexpr std::size_t max_unwritten_bytes = 16U << 20U;

SystemResult<void> write_in_place(const std::string& path, std::string_view text) {
  const Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!file) return std::unexpected{errno};
  auto written = write_all(file.get(), text);
  // Half a file would pass for something else, and so be in the way of the next try.
  if (!written) std::ignore = ::ftruncate(file.get(), 0);
  return written;
}

SystemResult<void> write_and_rename(const std::string& path, const struct stat& old, std::string_view text) {
  std::string draft = path + ".XXXXXX";
  const Fd file{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!file) return std::unexpected{errno};
  std::ignore = ::fchown(file.get(), old.st_uid, old.st_gid);  // Only root may give a file away.
  ::fchmod(file.get(), old.st_mode & ACCESSPERMS);
  auto written = write_all(file.get(), text);
  // A network file system tells of a full disk only when the data is sent.
  if (written && (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0))
    written = std::unexpected{errno};
  if (!written) ::unlink(draft.c_str());
  return written;
}

}  // namespace

void Output::FreeCompressor::operator()(ZSTD_CCtx* compressor) const { ZSTD_freeCCtx(compressor); }

Output Output::standard() {
  Output output;
  output.name_ = "standard output";
  output.fd_ = Fd{::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
  return output;
}

Result<Output> Output::append_to(const std::string& path) {
  Output output;
  output.name_ = path;
  output.fd_ = Fd{::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
  if (!output.fd_)
    return failure("cannot write to {}: {}. Choose another place", path, describe_errno(errno));
  // A file system without locks fails in another way, and is let through.
  if (::flock(output.fd_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return failure("cannot write to {}: another gpusol is writing to it. Choose another name", path);
  }
  if (path.ends_with(".zst")) {
    output.compressor_.reset(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(output.compressor_.get(), ZSTD_c_checksumFlag, 1);
  }
  return output;
}

Result<> Output::write(std::string_view text) {
  if (unwritten_.size() > max_unwritten_bytes) {
    ++left_out_;
    return store({});
  }
  return compressor_ ? compress(text, false) : store(text);
}

Result<> Output::finish() {
  warn_ = {};
  auto finished = compressor_ ? compress({}, true) : store({});
  if (!finished || left_out_ == 0) return finished;
  return failure("{} lacks {} frames from the time in which its disk was full", name_, left_out_);
}

Result<> Output::compress(std::string_view text, bool last) {
  ZSTD_inBuffer in{.src = text.data(), .size = text.size(), .pos = 0};
  std::array<char, 32U << 10U> chunk;
  for (std::size_t left = 1; left > 0;) {
    ZSTD_outBuffer out{.dst = chunk.data(), .size = chunk.size(), .pos = 0};
    left = ZSTD_compressStream2(compressor_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_flush);
    if (ZSTD_isError(left) != 0) return failure("cannot compress {}: {}", name_, ZSTD_getErrorName(left));
    if (auto stored = store({chunk.data(), out.pos}); !stored) return stored;
  }
  return {};
}

Result<> Output::store(std::string_view bytes) {
  unwritten_ += bytes;
  while (!unwritten_.empty()) {
    const auto size = ::write(fd_.get(), unwritten_.data(), unwritten_.size());
    const int error = errno;
    if (size >= 0) unwritten_.erase(0, size);
    if (size >= 0 || error == EINTR) continue;
    const std::string problem = fmt::format("cannot write to {}: {}", name_, describe_errno(error));
    if (!warn_ || (error != ENOSPC && error != EDQUOT))
      return failure("{}. What was written before is kept", problem);
    if (!std::exchange(is_waiting_for_room_, true))
      warn_(problem + ". The frames wait in memory until there is room");
    return {};
  }
  is_waiting_for_room_ = false;
  return {};
}

Result<> check_replaceable(const std::string& path, std::string_view start) {
  struct stat status{};
  const bool is_there = ::stat(path.c_str(), &status) == 0;
  const std::string folder = path.contains('/') ? path.substr(0, path.rfind('/') + 1) : ".";
  if (S_ISDIR(status.st_mode) || ::access((is_there ? path : folder).c_str(), W_OK) != 0)
    return failure("cannot write to {}: {}. Choose another name", path,
                   describe_errno(S_ISDIR(status.st_mode) ? EISDIR : errno));
  if (S_ISREG(status.st_mode) && status.st_size > 0 && read_file(path, start.size()) != start)
    return failure("cannot write to {}: it holds something else, and is left as it is. Choose another name",
                   path);
  // The new file is written beside the earlier one, and then takes its place.
  if (const std::string target = written_path(path);
      S_ISREG(status.st_mode) && status.st_size > 0 &&
      ::access(target.substr(0, target.rfind('/') + 1).c_str(), W_OK) != 0)
    return failure("cannot replace {}: its folder cannot be written to. Choose another name", path);
  return {};
}

Result<> replace_file(const std::string& path, std::string_view text) {
  struct stat old{};
  const bool has_content = ::stat(path.c_str(), &old) == 0 && S_ISREG(old.st_mode) && old.st_size > 0;
  const auto written =
      has_content ? write_and_rename(written_path(path), old, text) : write_in_place(path, text);
  if (written) return {};
  return failure("cannot write to {}: {}{}", path, describe_errno(written.error()),
                 has_content ? ". The earlier file is kept" : "");
}

}  // namespace gpusol
