#include "os/fs/input.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "os/fs/file.hpp"

namespace gpusol {
namespace {

using namespace std::string_view_literals;

class FileStream final : public ByteStream {
 public:
  FileStream(Fd fd, InputState& state) : fd_{std::move(fd)}, state_{&state} {}

  Result<std::size_t> read(std::span<char> buffer) override {
    const auto size = ::read(fd_.get(), buffer.data(), buffer.size());
    // Only a request to stop interrupts a read, and then the input ends here.
    if (size < 0) return errno == EINTR ? Result<std::size_t>{0} : failure("{}", describe_errno(errno));
    state_->position += size;
    return size;
  }

 private:
  Fd fd_;
  InputState* state_;
};

/// A regular file that holds no descriptor between reads.
class ReopenedFileStream final : public ByteStream {
 public:
  ReopenedFileStream(std::string path, InputState& state) : path_{std::move(path)}, state_{&state} {}

  Result<std::size_t> read(std::span<char> buffer) override {
    const auto fd = open_without_blocking(path_);
    if (!fd) return failure("{}", describe_errno(fd.error()));
    const auto size = ::pread(fd->get(), buffer.data(), buffer.size(), static_cast<off_t>(state_->position));
    if (size < 0) return failure("{}", describe_errno(errno));
    state_->position += size;
    return size;
  }

 private:
  std::string path_;
  InputState* state_;
};

class StringStream final : public ByteStream {
 public:
  explicit StringStream(std::string bytes) : bytes_{std::move(bytes)} {}

  Result<std::size_t> read(std::span<char> buffer) override {
    const auto size = bytes_.copy(buffer.data(), buffer.size(), used_);
    used_ += size;
    return size;
  }

 private:
  std::string bytes_;
  std::size_t used_ = 0;
};

/// A stream with bytes that were read from it and are not used yet.
class Lookahead final : public ByteStream {
 public:
  explicit Lookahead(std::unique_ptr<ByteStream> source) : source_{std::move(source)} {}

  [[nodiscard]] std::span<char> pending() { return std::span{bytes_}.subspan(used_); }
  [[nodiscard]] bool starts_with(std::string_view mark) {
    return std::string_view{pending()}.starts_with(mark);
  }
  void consume(std::size_t count) { used_ += count; }

  /// Reads more. False at the end.
  Result<bool> extend() {
    bytes_.erase(0, std::exchange(used_, 0));
    const auto kept = bytes_.size();
    bytes_.resize(kept + (64U << 10U));
    const auto size = source_->read(std::span{bytes_}.subspan(kept));
    bytes_.resize(kept + size.value_or(0));
    return size.transform([](std::size_t count) { return count > 0; });
  }

  Result<std::size_t> read(std::span<char> buffer) override {
    if (pending().empty()) return source_->read(buffer);
    const auto count = std::min(buffer.size(), pending().size());
    std::ranges::copy(pending().first(count), buffer.begin());
    consume(count);
    return count;
  }

 private:
  std::unique_ptr<ByteStream> source_;
  std::string bytes_;
  std::size_t used_ = 0;
};

/// Turns one stream into another, a step at a time.
class Decoder : public ByteStream {
 public:
  Decoder(std::unique_ptr<Lookahead> source, InputState& state)
      : source_{std::move(source)}, state_{&state} {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  Result<std::size_t> read(std::span<char> buffer) final {
    for (;;) {
      const auto step = decode(source_->pending(), buffer);
      if (!step) return error_of(step);
      source_->consume(step->read);
      if (step->read > 0 || step->written > 0 || step->complete) complete_ = step->complete;
      if (step->written > 0) return step->written;
      if (step->read > 0) continue;
      const auto more = source_->extend();
      if (!more) return error_of(more);
      if (*more) continue;
      state_->cut_off = state_->cut_off || !complete_;
      return 0;
    }
  }

 protected:
  struct Step {
    std::size_t read;
    std::size_t written;
    bool complete;  ///< The data could end here.
  };
  virtual Result<Step> decode(std::span<char> from, std::span<char> to) = 0;

 private:
  std::unique_ptr<Lookahead> source_;
  InputState* state_;
  bool complete_ = false;
};

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder(std::unique_ptr<Lookahead> source, InputState& state) : Decoder{std::move(source), state} {
    start_member();
  }

 protected:
  Result<Step> decode(std::span<char> from, std::span<char> to) override {
    stream_.next_in = reinterpret_cast<std::uint8_t*>(from.data());
    stream_.avail_in = static_cast<std::uint32_t>(from.size());
    stream_.next_out = reinterpret_cast<std::uint8_t*>(to.data());
    stream_.avail_out = static_cast<std::uint32_t>(to.size());
    // The header is read apart, since `isal_inflate` forgets one that comes in two pieces.
    int status = has_header_ ? ISAL_DECOMP_OK : isal_read_gzip_header(&stream_, &header_);
    has_header_ = status == ISAL_DECOMP_OK;
    if (has_header_) status = isal_inflate(&stream_);
    if (status < 0)
      return failure("its gzip data is damaged. Copy it again, or give gpusol what zcat can still read");
    const Step step{.read = from.size() - stream_.avail_in,
                    .written = to.size() - stream_.avail_out,
                    .complete = stream_.block_state == ISAL_BLOCK_FINISH};
    if (step.complete) start_member();  // Another may follow.
    return step;
  }

 private:
  void start_member() {
    isal_inflate_init(&stream_);
    isal_gzip_header_init(&header_);
    stream_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    has_header_ = false;
  }

  inflate_state stream_{};
  isal_gzip_header header_{};
  bool has_header_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  using Decoder::Decoder;
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

 protected:
  Result<Step> decode(std::span<char> from, std::span<char> to) override {
    ZSTD_inBuffer in{.src = from.data(), .size = from.size(), .pos = 0};
    ZSTD_outBuffer out{.dst = to.data(), .size = to.size(), .pos = 0};
    const auto status = ZSTD_decompressStream(context_, &out, &in);
    if (ZSTD_isError(status) != 0) {
      return failure(
          "its zstd data is damaged ({}). Copy it again, or give gpusol what zstdcat can still read",
          ZSTD_getErrorName(status));
    }
    return Step{.read = in.pos, .written = out.pos, .complete = status == 0};
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class XzDecoder final : public Decoder {
 public:
  using Decoder::Decoder;
  ~XzDecoder() override { lzma_end(&stream_); }

 protected:
  Result<Step> decode(std::span<char> from, std::span<char> to) override {
    constexpr std::uint64_t memory_limit = 128U << 20U;  // Twice what `xz -9` needs.
    if (status_ == LZMA_STREAM_END) {                    // Another stream may follow.
      if (from.empty()) return Step{.read = 0, .written = 0, .complete = true};
      status_ = lzma_stream_decoder(&stream_, memory_limit, 0);
    }
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(from.data());
    stream_.avail_in = from.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(to.data());
    stream_.avail_out = to.size();
    status_ = lzma_code(&stream_, LZMA_RUN);
    if (status_ != LZMA_OK && status_ != LZMA_STREAM_END && status_ != LZMA_BUF_ERROR) {
      return failure("its xz data is damaged. Copy it again, or give gpusol what xzcat can still read");
    }
    return Step{.read = from.size() - stream_.avail_in,
                .written = to.size() - stream_.avail_out,
                .complete = status_ == LZMA_STREAM_END};
  }

 private:
  lzma_stream stream_{};
  lzma_ret status_ = LZMA_STREAM_END;
};

/// PowerShell's redirection writes UTF-16.
class Utf16Decoder final : public Decoder {
 public:
  using Decoder::Decoder;
  ~Utf16Decoder() override {
    if (usable()) ::iconv_close(converter_);
  }

 protected:
  Result<Step> decode(std::span<char> from, std::span<char> to) override {
    char* in = from.data();
    char* out = to.data();
    std::size_t in_left = from.size();
    std::size_t out_left = to.size();
    if (!usable() || (::iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ)) {
      return failure("its UTF-16 text cannot be decoded. Save it as UTF-8");
    }
    return Step{.read = from.size() - in_left, .written = to.size() - out_left, .complete = true};
  }

 private:
  [[nodiscard]] bool usable() const { return reinterpret_cast<std::intptr_t>(converter_) != -1; }
  iconv_t converter_ = ::iconv_open("UTF-8", "UTF-16");
};

Result<std::unique_ptr<Lookahead>> peek_at(std::unique_ptr<ByteStream> stream) {
  auto lookahead = std::make_unique<Lookahead>(std::move(stream));
  while (lookahead->pending().size() < 4) {
    const auto more = lookahead->extend();
    if (!more) return error_of(more);
    if (!*more) break;
  }
  return lookahead;
}

}  // namespace

Result<Input> Input::open(const std::string& path, bool keeps_open) {
  Fd fd{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0) return failure("{}. Check the path", describe_errno(errno));
  if (S_ISDIR(status.st_mode)) return failure("it is a folder. Name the files in it");

  Input input;
  InputState& state = *input.state_;
  if (S_ISREG(status.st_mode)) state.size = status.st_size;

  auto bytes = keeps_open || state.size == 0 || path == "-"
                   ? peek_at(std::make_unique<FileStream>(std::move(fd), state))
                   : peek_at(std::make_unique<ReopenedFileStream>(path, state));
  if (!bytes) return error_of(bytes);
  std::unique_ptr<ByteStream> stream;
  if ((*bytes)->starts_with("\x1f\x8b")) {
    stream = std::make_unique<GzipDecoder>(std::move(*bytes), state);
  } else if ((*bytes)->starts_with("\x28\xb5\x2f\xfd")) {
    stream = std::make_unique<ZstdDecoder>(std::move(*bytes), state);
  } else if ((*bytes)->starts_with("\xfd\x37zX")) {
    stream = std::make_unique<XzDecoder>(std::move(*bytes), state);
  } else {
    stream = std::move(*bytes);
  }
  if (const auto decoded = input.decode_text_of(std::move(stream)); !decoded) return error_of(decoded);
  return input;
}

Result<> Input::decode_text_of(std::unique_ptr<ByteStream> stream) {
  auto bytes = peek_at(std::move(stream));
  if (!bytes) return error_of(bytes);
  if ((*bytes)->starts_with("\xff\xfe") || (*bytes)->starts_with("\xfe\xff")) {
    stream_ = std::make_unique<Utf16Decoder>(std::move(*bytes), *state_);
  } else {
    if (constexpr auto mark = "\xef\xbb\xbf"sv; (*bytes)->starts_with(mark)) (*bytes)->consume(mark.size());
    stream_ = std::move(*bytes);
  }
  return {};
}

Result<std::string> Input::decode(std::string bytes) {
  Input input;
  if (const auto opened = input.decode_text_of(std::make_unique<StringStream>(std::move(bytes))); !opened)
    return error_of(opened);
  std::string text;
  for (std::array<char, 4096> buffer{};;) {
    const auto size = input.read(buffer);
    if (!size) return error_of(size);
    if (*size == 0) return text;
    text.append(buffer.data(), *size);
  }
}

}  // namespace gpusol
