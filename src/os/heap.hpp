#pragma once

#include <malloc.h>

#include <mutex>

namespace gpusol {

/// From now on, a large block goes back to the system when it is freed. Otherwise the first such block raises
/// glibc's threshold for that, and each thread's arena then keeps the memory of later ones.
inline void return_large_blocks_when_freed() { ::mallopt(M_MMAP_THRESHOLD, 1 << 20); }

/// Gives the heap's free pages back to the system. Any thread may call it.
inline void return_free_memory() {
  // Where tcmalloc or a sanitizer has replaced malloc, the first call sets up glibc's unused heap, and a call
  // from another thread in the meantime crashes.
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  ::malloc_trim(0);
}

}  // namespace gpusol
