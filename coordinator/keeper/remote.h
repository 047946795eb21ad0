#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <assent/sql/driver.h>

namespace assent::keeper {

/// One connection to a database, on a thread of its own, for a loop to use.
class Remote {
 public:
  Remote(io::Loop& loop, std::shared_ptr<const sql::Driver> driver)
      : loop_{loop},
        driver_{std::move(driver)},
        watchdog_{loop, [this] { sever(); }},
        worker_{loop.start_worker("assent-keeper")} {}
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;

  ~Remote() {
    is_closing_ = true;
    sever();
  }

  enum class Connect : std::uint8_t { never, if_lost, anew };

  /// Runs `work(inspector)`, and then `done` on the loop with its result. It takes one call at a
  /// time.
  template <class Work, class Done>
  void call(Connect connect, Work work, Done done) {
    watchdog_.after(longest_call);
    auto then = lifetime_.guard([this, done = std::move(done)](auto result) mutable {
      watchdog_.cancel();
      done(std::move(result));
    });
    worker_->run([this, connect, work = std::move(work), done = std::move(then)]() mutable {
      auto result = sql::caught([&] { return work(inspector(connect)); });
      if (!result && result.failure().kind == ErrorKind::unavailable) replace(nullptr);
      loop_.post([done = std::move(done), result = std::move(result)]() mutable {
        done(std::move(result));
      });
    });
  }

 private:
  /// A backend that is frozen, or a proxy that is stuck, looks healthy to TCP.
  static constexpr std::chrono::seconds longest_call{3};

  void sever() {
    const std::lock_guard lock{mutex_};
    if (inspector_) inspector_->sever();
    if (!is_closing_) watchdog_.after(longest_call);
  }

  sql::Inspector& inspector(Connect connect) {
    const bool connects = connect == Connect::anew || (connect == Connect::if_lost && !inspector_);
    if (connects && replace(nullptr)) replace(driver_->inspect());
    if (!inspector_) sql::refuse({ErrorKind::unavailable, "the connection was lost"});
    return *inspector_;
  }

  /// Returns false once this is being destroyed.
  bool replace(std::unique_ptr<sql::Inspector> inspector) {
    const std::lock_guard lock{mutex_};
    inspector_ = is_closing_ ? nullptr : std::move(inspector);
    return !is_closing_;
  }

  io::Loop& loop_;
  std::shared_ptr<const sql::Driver> driver_;
  /// Only the worker changes the pointer, so it may read that freely.
  std::mutex mutex_;
  std::unique_ptr<sql::Inspector> inspector_;
  std::atomic<bool> is_closing_ = false;
  io::Timer watchdog_;
  io::Lifetime lifetime_;
  std::unique_ptr<io::Worker> worker_;
};

}  // namespace assent::keeper
