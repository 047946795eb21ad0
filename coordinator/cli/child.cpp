#include "child.h"

#include <algorithm>
#include <array>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace assent::cli {
namespace {

constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGCHLD};

}  // namespace

Child::Child(const std::vector<std::string>& command, const std::vector<std::string>& environment)
    : has_own_group_{isatty(STDIN_FILENO) == 0} {
  std::vector<std::string> words{"env", "--"};
  words.insert(words.end(), environment.begin(), environment.end());
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  sigemptyset(&awaited_);
  for (const int number : signals) sigaddset(&awaited_, number);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &awaited_, &before);
  std::signal(SIGCHLD, SIG_DFL);  // If it were inherited as ignored, it would never come.
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (has_own_group_) setpgid(pid_, pid_);  // On both sides, so that neither runs ahead of it.
  if (pid_ > 0) return;

  sigprocmask(SIG_SETMASK, &before, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent) execvp(arguments[0], arguments.data());
  _exit(127);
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
    if (number > 0 && number != SIGCHLD && (has_own_group_ || origin.si_code != SI_KERNEL))
      signal(number);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace assent::cli
