#include "child.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

#include <assent/local/process.h>
#include <assent/text.h>

namespace assent::cli {
namespace {

constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGCHLD};
constexpr int order_to_kill = SIGUSR1;

pid_t fork_or_throw() {
  const pid_t pid = fork();
  if (pid < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  return pid;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

void add_inherited(std::vector<std::string>& environment) {
  const std::vector<std::string> given = environment;
  for (char* const* next = environ; *next != nullptr; ++next) {
    const std::string_view entry{*next};
    const auto replaces = [name = entry.substr(0, entry.find('=') + 1)](const std::string& other) {
      return other.starts_with(name);
    };
    if (std::ranges::none_of(given, replaces)) environment.emplace_back(entry);
  }
}

[[noreturn]] void become(char* const* arguments, char* const* variables, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent) execvpe(arguments[0], arguments, variables);
  const int status = errno == ENOENT ? 127 : 126;
  std::perror(arguments[0]);
  _exit(status);
}

/// The children of each that dies become this process's own, and are next.
void kill_descendants() {
  const std::string own = "PPid:\t" + std::to_string(getpid());
  for (bool has_killed = true; std::exchange(has_killed, false);) {
    for (const auto& process : std::filesystem::directory_iterator{"/proc"}) {
      const auto pid = text::parse_integer<pid_t>(process.path().filename().string());
      std::ifstream status{process.path() / "status"};
      std::string line;
      while (pid && line != own && std::getline(status, line)) {
      }
      if (line != own || kill(*pid, SIGKILL) != 0) continue;
      waitpid(*pid, nullptr, 0);
      has_killed = true;
    }
  }
}

/// Returns the command's exit code. Every signal must be blocked.
int watch(pid_t command, pid_t parent) noexcept {
  sigset_t all;
  sigfillset(&all);
  while (getppid() == parent) {
    siginfo_t origin{};
    const int number = sigwaitinfo(&all, &origin);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != command) continue;
      if (WIFSIGNALED(status) || getppid() != parent) kill_descendants();
      return local::exit_code_of(status);
    }
    if (origin.si_pid != parent) continue;
    if (number == order_to_kill) break;
    kill(getpgrp() == getpid() ? 0 : command, number);
  }
  kill_descendants();
  return 128 + SIGKILL;
}

}  // namespace

Child::Child(std::vector<std::string> command, std::vector<std::string> environment)
    : shares_a_terminal_{std::ifstream{"/dev/tty"}.is_open()} {
  add_inherited(environment);
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> variables = null_terminated(environment);

  sigemptyset(&awaited_);
  for (const int number : signals) sigaddset(&awaited_, number);
  sigset_t all;
  sigfillset(&all);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::signal(SIGCHLD, SIG_DFL);     // If it were inherited as ignored, it would never come.
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // In case the warden is killed.
  const pid_t parent = getpid();
  warden_ = fork_or_throw();
  if (warden_ > 0) {
    sigorset(&before, &before, &awaited_);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return;
  }

  if (!shares_a_terminal_) setpgid(0, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, order_to_kill);
  const pid_t warden = getpid();
  const pid_t pid = fork();
  if (pid != 0) _exit(pid > 0 ? watch(pid, parent) : 126);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  become(arguments.data(), variables.data(), warden);
}

std::optional<int> Child::wait_or_kill(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [thread = pthread_self()] { pthread_kill(thread, SIGCHLD); }};
  int status = 0;
  while (waitpid(warden_, &status, WNOHANG) == 0) {
    if (stop.stop_requested()) {
      kill(warden_, order_to_kill);
      waitpid(warden_, nullptr, 0);
      return std::nullopt;
    }
    siginfo_t origin{};
    const int number = sigwaitinfo(&awaited_, &origin);
    // What comes from the terminal has reached the command already.
    if (number > 0 && number != SIGCHLD && (!shares_a_terminal_ || origin.si_code != SI_KERNEL))
      kill(warden_, number);
  }
  if (WIFSIGNALED(status)) kill_descendants();
  return local::exit_code_of(status);
}

}  // namespace assent::cli
