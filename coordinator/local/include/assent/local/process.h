#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <sys/types.h>
#include <vector>

#include <assent/types.h>

/// Real processes on this machine, for the demo, the benchmarks and the tests. Failures throw.
namespace assent::local {

/// A child process, with pipes to its standard input and output. It is killed when this is
/// destroyed, and also if the thread that started it dies.
class Process {
 public:
  /// Its standard error is appended to `log`, if one is given.
  explicit Process(const std::vector<std::string>& command, const std::filesystem::path& log = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }

  /// With SIGSTOP, it returns once every thread has stopped.
  void signal(int number) const;

  void write(std::string_view text) const;
  void close_input();

  /// Nothing, at the end of its output. Throws if it is silent for `patience`.
  std::optional<std::string> read_line(Duration patience = std::chrono::minutes{2});

  double resident_mb() const;
  Duration processor_time() const;

  bool has_exited();

  /// As `exit_code_of` gives it.
  int wait();

 private:
  void reap(int options);

  pid_t pid_ = 0;
  int input_ = -1;
  int output_ = -1;
  std::string unread_;
  std::optional<int> status_;
};

/// From a status that `waitpid` gave: the exit code, or 128 plus the signal that ended it.
int exit_code_of(int status);

/// A new directory under $TMPDIR, removed with all that it holds when this is destroyed.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// A loopback port that the system will give to no one else, so a server can restart on it.
class Port {
 public:
  Port();
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  std::uint16_t number() const { return number_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }
  bool is_listening() const;

  /// Connects, sends, and returns all that comes back before the connection closes.
  std::string exchange(std::string_view request) const;

 private:
  int socket_;
  std::uint16_t number_ = 0;
};

/// A program in the same directory as the running one.
std::filesystem::path sibling_program(std::string_view name);

std::string read_file(const std::filesystem::path& path);

}  // namespace assent::local
