#pragma once

#include <csignal>
#include <optional>
#include <stop_token>
#include <string>
#include <sys/types.h>
#include <vector>

namespace assent::cli {

/// A user's command, with this process's input and output. It runs under a warden: a process that
/// kills all that the command has started, on request, if this process dies, or if the command is
/// killed.
///
/// Away from a terminal it has a process group of its own, all of which is passed signals.
class Child {
 public:
  /// `environment` are each NAME=VALUE, to add.
  Child(std::vector<std::string> command, std::vector<std::string> environment);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() = default;

  /// Passes on the signals that ask this process to end. Returns the exit code, or 128 plus the
  /// signal that ended it; or nothing if it had to be killed.
  std::optional<int> wait_or_kill(const std::stop_token& stop);

 private:
  bool shares_a_terminal_;
  sigset_t awaited_{};
  pid_t warden_ = 0;
};

}  // namespace assent::cli
