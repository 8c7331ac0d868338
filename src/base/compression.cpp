#include "base/compression.hpp"

#include <zstd.h>

#include <memory>

namespace gpusol {

std::string compress_block(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx};
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string block(ZSTD_compressBound(bytes.size()), '\0');
  block.resize(ZSTD_compress2(context.get(), block.data(), block.size(), bytes.data(), bytes.size()));
  return block;
}

std::optional<std::string> expand_block(std::string_view block, std::size_t limit) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx};
  const auto size = ZSTD_getFrameContentSize(block.data(), block.size());
  if (size > limit) return std::nullopt;
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), block.data(), block.size()) != size)
    return std::nullopt;
  return bytes;
}

}  // namespace gpusol
