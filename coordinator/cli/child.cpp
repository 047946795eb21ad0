#include "child.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace assent::cli {
namespace {

constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGCHLD};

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

/// Leads a new process group, and kills it when this process dies.
pid_t start_watchdog() {
  const pid_t parent = getpid();
  const pid_t pid = fork_or_throw();
  setpgid(pid, pid);  // On both sides, so that neither runs ahead of it.
  if (pid > 0) return pid;

  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  while (getppid() == parent) sigwaitinfo(&all, nullptr);
  kill(0, SIGKILL);
  _exit(1);
}

}  // namespace

Child::Child(std::vector<std::string> command, std::vector<std::string> environment) {
  add_inherited(environment);
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> variables = null_terminated(environment);

  sigemptyset(&awaited_);
  for (const int number : signals) sigaddset(&awaited_, number);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &awaited_, &before);
  std::signal(SIGCHLD, SIG_DFL);  // If it were inherited as ignored, it would never come.
  const pid_t parent = getpid();
  if (isatty(STDIN_FILENO) == 0) watchdog_ = start_watchdog();
  pid_ = fork_or_throw();
  if (has_own_group()) setpgid(pid_, watchdog_);
  if (pid_ > 0) return;

  sigprocmask(SIG_SETMASK, &before, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent) execvpe(arguments[0], arguments.data(), variables.data());
  const int status = errno == ENOENT ? 127 : 126;
  std::perror(arguments[0]);
  _exit(status);
}

Child::~Child() {
  if (!has_own_group()) return;
  kill(watchdog_, SIGKILL);
  waitpid(watchdog_, nullptr, 0);
}

std::optional<int> Child::wait_or_kill(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [thread = pthread_self()] { pthread_kill(thread, SIGCHLD); }};
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (stop.stop_requested()) {
      signal(SIGKILL);
      waitpid(pid_, nullptr, 0);
      return std::nullopt;
    }
    siginfo_t origin{};
    const int number = sigwaitinfo(&awaited_, &origin);
    // What comes from the terminal has reached the command already.
    if (number > 0 && number != SIGCHLD && (has_own_group() || origin.si_code != SI_KERNEL))
      signal(number);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace assent::cli
