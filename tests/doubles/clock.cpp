// Preloaded, it moves the wall clock by the seconds in the file that CLOCK_DOUBLE names.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

extern "C" int moved_clock(clockid_t clock, timespec* time) __asm__("clock_gettime");

// It makes the system calls itself, since a sanitizer asks for the time before it is ready for any other
// call.
int moved_clock(clockid_t clock, timespec* time) {
  const auto result = ::syscall(SYS_clock_gettime, clock, time);
  if (const char* path = clock == CLOCK_REALTIME ? std::getenv("CLOCK_DOUBLE") : nullptr) {
    std::array<char, 32> text{};
    const auto file = ::syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    ::syscall(SYS_read, file, text.data(), text.size() - 1);
    ::syscall(SYS_close, file);
    time->tv_sec += std::strtol(text.data(), nullptr, 10);
  }
  return static_cast<int>(result);
}
