#pragma once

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
      : loop_{loop}, driver_{std::move(driver)}, worker_{loop.start_worker("assent-keeper")} {}
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;

  ~Remote() {
    const std::lock_guard lock{mutex_};
    is_closing_ = true;
    if (inspector_) inspector_->sever();
  }

  enum class Connect : std::uint8_t { never, if_lost, anew };

  /// Runs `work(inspector)` after earlier calls, and then `done` on the loop with its result.
  template <class Work, class Done>
  void call(Connect connect, Work work, Done done) {
    worker_->run(
        [this, connect, work = std::move(work), done = lifetime_.guard(std::move(done))]() mutable {
          auto result = sql::caught([&] { return work(inspector(connect)); });
          if (!result && result.failure().kind == ErrorKind::unavailable) replace(nullptr);
          loop_.post([done = std::move(done), result = std::move(result)]() mutable {
            done(std::move(result));
          });
        });
  }

 private:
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
  /// Guards these two. Only the worker changes the pointer, so it may read that freely.
  std::mutex mutex_;
  std::unique_ptr<sql::Inspector> inspector_;
  bool is_closing_ = false;
  io::Lifetime lifetime_;
  std::unique_ptr<io::Worker> worker_;
};

}  // namespace assent::keeper
