// Preloaded into a process, shifts its time of day by the seconds written in $CLOCK_OFFSET_FILE.

#include <array>
#include <cstdlib>
#include <ctime>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const char* const path = std::getenv("CLOCK_OFFSET_FILE");
  if (clock != CLOCK_REALTIME || path == nullptr) return result;

  std::array<char, 32> offset{};
  const int file = open(path, O_RDONLY);
  if (read(file, offset.data(), offset.size() - 1) > 0) time->tv_sec += std::atol(offset.data());
  close(file);
  return result;
}
