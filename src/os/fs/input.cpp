#include "os/fs/input.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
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
      if (step->read > 0 || step->written > 0) complete_ = step->complete;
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
    inflateInit2(&stream_, MAX_WBITS + 16);
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

 protected:
  Result<Step> decode(std::span<char> from, std::span<char> to) override {
    stream_.next_in = reinterpret_cast<Bytef*>(from.data());
    stream_.avail_in = static_cast<uInt>(from.size());
    stream_.next_out = reinterpret_cast<Bytef*>(to.data());
    stream_.avail_out = static_cast<uInt>(to.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      return failure("its gzip data is damaged. Copy it again, or give gpusol what zcat can still read");
    }
    if (status == Z_STREAM_END) inflateReset(&stream_);  // Another member may follow.
    return Step{.read = from.size() - stream_.avail_in,
                .written = to.size() - stream_.avail_out,
                .complete = status == Z_STREAM_END};
  }

 private:
  z_stream stream_{};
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

Result<Input> Input::open(const std::string& path) {
  Fd fd{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0) return failure("{}. Check the path", describe_errno(errno));
  if (S_ISDIR(status.st_mode)) return failure("it is a folder. Name the files in it");

  Input input;
  InputState& state = *input.state_;
  if (S_ISREG(status.st_mode)) state.size = status.st_size;

  auto bytes = peek_at(std::make_unique<FileStream>(std::move(fd), state));
  if (bytes && (*bytes)->starts_with("\x1f\x8b")) {
    bytes = peek_at(std::make_unique<GzipDecoder>(std::move(*bytes), state));
  } else if (bytes && (*bytes)->starts_with("\x28\xb5\x2f\xfd")) {
    bytes = peek_at(std::make_unique<ZstdDecoder>(std::move(*bytes), state));
  }
  if (!bytes) return error_of(bytes);

  if ((*bytes)->starts_with("\xff\xfe") || (*bytes)->starts_with("\xfe\xff")) {
    input.stream_ = std::make_unique<Utf16Decoder>(std::move(*bytes), state);
  } else {
    if (constexpr auto mark = "\xef\xbb\xbf"sv; (*bytes)->starts_with(mark)) (*bytes)->consume(mark.size());
    input.stream_ = std::move(*bytes);
  }
  return input;
}

}  // namespace gpusol
