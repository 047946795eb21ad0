// Preloaded into a process, makes each of its syncs take 5 ms longer.

#include <sys/syscall.h>
#include <unistd.h>

namespace {

int slowly(long call, int file) {
  usleep(5000);
  return static_cast<int>(syscall(call, file));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int file) {
  return slowly(SYS_fsync, file);
}
extern "C" int fdatasync(int file) {
  return slowly(SYS_fdatasync, file);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
