#pragma once

#include <malloc.h>

namespace gpusol {

/// From now on, a large block goes back to the system when it is freed. Otherwise the first such block raises
/// glibc's threshold for that, and each thread's arena then keeps the memory of later ones.
inline void return_large_blocks_when_freed() { ::mallopt(M_MMAP_THRESHOLD, 1 << 20); }

}  // namespace gpusol
