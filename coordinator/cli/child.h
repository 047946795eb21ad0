#pragma once

#include <csignal>
#include <optional>
#include <stop_token>
#include <string>
#include <sys/types.h>
#include <vector>

namespace assent::cli {

/// A user's command, with this process's input and output. It is killed if this process dies.
///
/// Away from a terminal it has a process group of its own, so that whatever it starts ends with it.
class Child {
 public:
  /// `environment` are each NAME=VALUE, to add.
  Child(std::vector<std::string> command, std::vector<std::string> environment);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Passes on the signals that ask this process to end. Returns the exit code, or 128 plus the
  /// signal that ended it; or nothing if it had to be killed.
  std::optional<int> wait_or_kill(const std::stop_token& stop);

 private:
  bool has_own_group() const { return watchdog_ != 0; }
  void signal(int number) const { kill(has_own_group() ? -watchdog_ : pid_, number); }

  sigset_t awaited_{};
  pid_t pid_ = 0;
  /// Leads the group, and kills it if this process dies.
  pid_t watchdog_ = 0;
};

}  // namespace assent::cli
