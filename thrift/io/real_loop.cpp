#include <csignal>
#include <pthread.h>
#include <random>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>

#include "inbox.h"
#include "linger.h"
#include "tcp.h"

namespace assent::io {
namespace {

namespace asio = boost::asio;

/// Small enough that the next thread in line starts on one part of a burst while this one is still
/// busy with the rest.
constexpr std::size_t tasks_per_turn = 256;

/// Starts a thread that leaves the program's signals to the program's own threads.
std::thread start_thread(const std::string& name, Task task) {
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGXFSZ}) sigaddset(&blocked, signal);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  std::thread thread{std::move(task)};
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  constexpr std::size_t longest_name = 15;
  pthread_setname_np(thread.native_handle(), name.substr(0, longest_name).c_str());
  return thread;
}

class RealWorker final : public Worker {
 public:
  explicit RealWorker(const std::string& name) : thread_{start_thread(name, [this] { work(); })} {}
  RealWorker(const RealWorker&) = delete;
  RealWorker& operator=(const RealWorker&) = delete;

  ~RealWorker() override {
    run([this] { stopping_ = true; });
    thread_.join();
  }

  void run(Task task) override {
    inbox_.add(std::move(task), [this] { alarm_.open(); });
  }

 private:
  void work() {
    while (!stopping_) {
      linger_or_sleep([this] { return inbox_.has_tasks(); },
                      [this] {
                        alarm_.close();
                        if (inbox_.may_sleep()) alarm_.sleep();
                      });
      inbox_.run(tasks_per_turn);
    }
  }

  Inbox inbox_;
  Latch alarm_;
  bool stopping_ = false;
  std::thread thread_;
};

class RealWatch final : public Watch {
 public:
  RealWatch(asio::io_context& context, int socket) : socket_{context.get_executor(), socket} {}
  RealWatch(const RealWatch&) = delete;
  RealWatch& operator=(const RealWatch&) = delete;
  ~RealWatch() override { socket_.release(); }

  void when(Event event, Task task) override {
    socket_.async_wait(
        event == Event::readable ? Socket::wait_read : Socket::wait_write,
        lifetime_.guard([task = std::move(task)](auto /*error*/) mutable { task(); }));
  }

 private:
  using Socket = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;
  Socket socket_;
  Lifetime lifetime_;
};

class RealLoop final : public Loop {
 public:
  explicit RealLoop(const std::string& name) : thread_{start_thread(name, [this] { run(); })} {}
  RealLoop(const RealLoop&) = delete;
  RealLoop& operator=(const RealLoop&) = delete;

  ~RealLoop() override {
    post([this] { stopping_ = true; });
    thread_.join();
  }

  void post(Task task) override {
    inbox_.add(std::move(task), [this] { asio::post(context_, [] {}); });
  }

  Instant now() const override { return std::chrono::steady_clock::now(); }
  std::chrono::microseconds time_of_day() const override {
    return std::chrono::floor<std::chrono::microseconds>(
        std::chrono::system_clock::now().time_since_epoch());
  }
  Duration time_behind() const override { return time_behind_; }
  std::uint64_t random() override {
    return std::uniform_int_distribution<std::uint64_t>{}(entropy_);
  }

  void dial(const Address& address, Callback<std::unique_ptr<Stream>> done) override {
    tcp::dial(*this, context_, address, std::move(done));
  }

  std::unique_ptr<Listener> listen(const Address& address, Acceptor accept) override {
    return tcp::listen(*this, context_, address, std::move(accept));
  }

  std::unique_ptr<Worker> start_worker(const std::string& name) override {
    return std::make_unique<RealWorker>(name);
  }

  std::unique_ptr<Watch> watch(int socket) override {
    return std::make_unique<RealWatch>(context_, socket);
  }

 private:
  /// Each turn takes in all that is ready, and only then runs the timers that send the results.
  void run() {
    const auto keep_running = asio::make_work_guard(context_);
    while (!stopping_ || inbox_.has_tasks()) {
      linger_or_sleep([this] { return poll(); }, [this] { sleep(); });
      inbox_.run(tasks_per_turn);
      const Instant time = now();
      if (!busy_since_) busy_since_ = time;
      time_behind_ = time - *busy_since_;
      agenda().run(time);
    }
  }

  /// Returns whether it found anything to do.
  bool poll() {
    if (context_.poll() > 0 || inbox_.has_tasks()) return true;
    busy_since_.reset();
    time_behind_ = {};
    return false;
  }

  void sleep() {
    if (!inbox_.may_sleep()) return;
    context_.run_one_until(agenda().next().value_or(now() + std::chrono::hours{1}));
    context_.poll();
  }

  asio::io_context context_{1};
  Inbox inbox_;
  std::random_device entropy_;
  std::optional<Instant> busy_since_;
  Duration time_behind_{};
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::shared_ptr<Loop> start_loop(const std::string& thread_name) {
  return std::make_shared<RealLoop>(thread_name);
}

}  // namespace assent::io
