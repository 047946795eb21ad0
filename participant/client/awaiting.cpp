#include <atomic>
#include <mutex>
#include <thread>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/intrusive/list.hpp>

#include <assent/client/awaiting.h>

namespace assent::client {

namespace asio = boost::asio;

/// The suspended coroutines of one Asio context. A program may stop its context and destroy it at
/// any time, and this holds the destruction up until no loop refers to the context any more.
class Suspension::Registry final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit Registry(asio::execution_context& context) : service{context} {}

  void add(Suspension& suspension) {
    const std::lock_guard lock{mutex_};
    waiting_.push_back(suspension);
    unfinished_.fetch_add(1, std::memory_order_relaxed);
  }

  template <class Resume>
  void remove_and(Suspension& suspension, Resume resume) {
    {
      const std::lock_guard lock{mutex_};
      waiting_.erase(waiting_.iterator_to(suspension));
    }
    resume();
    unfinished_.fetch_sub(1, std::memory_order_release);
  }

 private:
  /// Comes before the context's own shutdown, which then destroys the coroutines unresumed.
  void shutdown() override {
    {
      const std::lock_guard lock{mutex_};
      for (Suspension& suspension : waiting_) {
        if (suspension.cancel_) suspension.cancel_();
      }
    }
    while (unfinished_.load(std::memory_order_acquire) > 0) {
      std::this_thread::sleep_for(std::chrono::microseconds{100});
    }
  }

  std::mutex mutex_;
  boost::intrusive::list<Suspension> waiting_;
  std::atomic<std::size_t> unfinished_ = 0;
};

Awaitable<> Suspension::wait() {
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(
      [this](Handler handler) { start(std::move(handler)); }, asio::use_awaitable);
}

void Suspension::start(Handler handler) {
  auto slot = asio::get_associated_cancellation_slot(handler);
  if (cancel_ && slot.is_connected()) slot.assign([this](asio::cancellation_type) { cancel_(); });
  registry_ =
      &asio::use_service<Registry>(asio::query(handler.get_executor(), asio::execution::context));
  registry_->add(*this);
  handler_.emplace(std::move(handler));
  loop_.post([this] { run_on_loop(); });
}

void Suspension::resume() {
  registry_->remove_and(*this, [this] {
    Handler handler = std::move(handler_).value();
    const asio::any_io_executor executor = handler.get_executor();
    auto go_on = [handler = std::move(handler)]() mutable { handler(); };
    // Knowing the executor's type saves an allocation.
    const auto* const usual = executor.target<asio::io_context::executor_type>();
    usual != nullptr ? asio::post(*usual, std::move(go_on))
                     : asio::post(executor, std::move(go_on));
  });
}

}  // namespace assent::client
