#include <array>
#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <netinet/in.h>
#include <poll.h>
#include <sstream>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include <assent/local/process.h>

namespace assent::local {
namespace {

namespace fs = std::filesystem;

template <class T>
T checked(T result, const char* what) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), what};
  return result;
}

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// Between fork and exec, only what is safe in a signal handler is safe.
[[noreturn]] void become(char* const* arguments, int input, int output, const char* log) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // Ctrl-C is for the parent, which ends its children in its own time.
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  if (*log != '\0')
    dup2(::open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
  execvp(arguments[0], arguments);
  _exit(127);
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const fs::path& log) {
  std::vector<std::string> words = command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  // A socket, so that writing to a child that has died is an error and not a signal.
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input.data()), "socketpair");
  checked(pipe2(output.data(), O_CLOEXEC), "pipe");
  pid_ = checked(fork(), "fork");
  if (pid_ == 0) become(arguments.data(), input[0], output[1], log.c_str());
  close(input[0]);
  close(output[1]);
  input_ = input[1];
  output_ = output[0];
}

Process::~Process() {
  signal(SIGKILL);
  wait();
  close_input();
  close(output_);
}

void Process::signal(int number) const {
  if (status_) return;
  kill(pid_, number);
  // Its other threads run on until the one that has the signal is next given a processor.
  siginfo_t ignored{};
  if (number == SIGSTOP)
    waitid(P_PID, static_cast<id_t>(pid_), &ignored, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t sent =
        checked(send(input_, text.data(), text.size(), MSG_NOSIGNAL), "write to a child");
    text.remove_prefix(static_cast<std::size_t>(sent));
  }
}

void Process::close_input() {
  if (input_ >= 0) close(std::exchange(input_, -1));
}

std::optional<std::string> Process::read_line(Duration patience) {
  std::size_t end = 0;
  while ((end = unread_.find('\n')) == std::string::npos) {
    pollfd readable{.fd = output_, .events = POLLIN};
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(patience).count();
    if (checked(poll(&readable, 1, static_cast<int>(wait)), "poll") == 0) {
      throw std::runtime_error{"a child process did not answer in time"};
    }
    std::array<char, 16384> bytes{};
    const ssize_t size = checked(read(output_, bytes.data(), bytes.size()), "read from a child");
    if (size == 0) return std::nullopt;
    unread_.append(bytes.data(), static_cast<std::size_t>(size));
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

double Process::resident_mb() const {
  double size_pages = 0;
  double resident_pages = 0;
  std::ifstream{"/proc/" + std::to_string(pid_) + "/statm"} >> size_pages >> resident_pages;
  return resident_pages * getpagesize() / 1e6;
}

Duration Process::processor_time() const {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(pid_, &clock);
  checked(clock_gettime(clock, &time), "read a child's processor time");
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

bool Process::has_exited() {
  reap(WNOHANG);
  return status_.has_value();
}

int Process::wait() {
  while (!status_) reap(0);
  return *status_;
}

void Process::reap(int options) {
  int status = 0;
  if (status_ || waitpid(pid_, &status, options) != pid_) return;
  status_ = exit_code_of(status);
}

int exit_code_of(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "assent-XXXXXX";
  checked(mkdtemp(pattern.data()) == nullptr ? -1 : 0, "make a scratch directory");
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Port::Port() : socket_{checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")} {
  // Bound but never listening, which leaves the server free to bind it too.
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  const int yes = 1;
  checked(bind(socket_, reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked(setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes), "setsockopt");
  checked(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  number_ = ntohs(address.sin_port);
}

Port::~Port() {
  close(socket_);
}

bool Port::is_listening() const {
  const int probe = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  const sockaddr_in address = loopback(number_);
  const bool connected =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(probe);
  return connected;
}

std::string Port::exchange(std::string_view request) const {
  const int peer = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  const absl::Cleanup closer = [peer] { close(peer); };
  const sockaddr_in address = loopback(number_);
  checked(connect(peer, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  checked(send(peer, request.data(), request.size(), MSG_NOSIGNAL), "send");
  std::string answer;
  std::array<char, 16384> bytes{};
  while (const ssize_t size = checked(read(peer, bytes.data(), bytes.size()), "read"))
    answer.append(bytes.data(), static_cast<std::size_t>(size));
  return answer;
}

fs::path sibling_program(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

std::string read_file(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream{path, std::ios::binary}.rdbuf();
  return content.str();
}

}  // namespace assent::local
