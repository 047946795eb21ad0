// The worker loop, in its blocking and coroutine forms. `Shift` makes the decisions for both.

#include <thread>

#include <assent/client/together.h>
#include <assent/conversations.h>
#include <assent/logging.h>
#include <assent/text.h>

namespace assent {
namespace {

using namespace std::chrono_literals;

/// A message ends the wait at once. This is only how long it takes to notice `stop`.
constexpr Duration longest_wait = 500ms;

class Shift {
 public:
  Shift(std::string_view queue, std::stop_token stop, const WorkerOptions& options)
      : queue_{queue}, stop_{std::move(stop)}, options_{options} {
    client::check_concurrency(options.concurrency);
  }

  const std::string& queue() const { return queue_; }
  int concurrency() const { return options_.concurrency; }
  bool goes_on() const { return !stop_.stop_requested() && !fatal_.stop_requested(); }

  /// Whatever fails comes back through the queue, so nothing is retried here.
  ScopeOptions scope() const {
    return {
        .isolation = options_.isolation, .timeout = options_.timeout + longest_wait, .retries = 0};
  }
  ReceiveOptions receiving() const {
    return {.max_messages = options_.max_messages, .wait = longest_wait, .eases_off = true};
  }

  /// How long to pause after a failure. `group` is empty unless the handler was reached. A request
  /// that is wrong before that would always be, so it is thrown and ends every worker.
  Duration after(const std::exception_ptr& thrown, const std::string& group) {
    try {
      std::rethrow_exception(thrown);
    } catch (const DeadlockException&) {
      return {};
    } catch (const PersistenceException& error) {
      logging::warn("a worker on \"{}\" must wait: {}", queue_, text::printable(error.what()));
      return 500ms;
    } catch (const TimeoutException& error) {
      logging::warn("a worker on \"{}\" timed out: {}", queue_, text::printable(error.what()));
      return {};
    } catch (const OutcomeUnknown&) {
      return {};
    } catch (...) {
      if (group.empty()) {
        fatal_.request_stop();
        throw;
      }
      logging::warn("the group {} of \"{}\" failed: {}", text::quoted(group), queue_,
                    text::printable(message_of(thrown)));
      return {};
    }
  }

 private:
  std::string queue_;
  std::stop_token stop_;
  std::stop_source fatal_;
  WorkerOptions options_;
};

using AsyncHandler = std::function<Awaitable<>(AsyncTransaction&, Batch&)>;

Awaitable<> take_turns(Client& client, Shift& shift, const AsyncHandler& handler) {
  const Conversations conversations{client};
  while (shift.goes_on()) {
    std::string group;
    const auto turn = [&](AsyncTransaction& tx) -> Awaitable<> {
      Batch batch = co_await conversations.receive(tx, shift.queue(), shift.receiving());
      group = batch.group;
      if (batch) co_await handler(tx, batch);
    };
    Duration pause{};
    try {
      co_await client.async_atomically(turn, shift.scope());
    } catch (...) {
      pause = shift.after(std::current_exception(), group);
    }
    if (pause > Duration{}) co_await client::sleep_for(pause);
  }
}

Awaitable<> run_shift(Client& client, Shift shift, AsyncHandler handler) {
  const std::function loop = [&] { return take_turns(client, shift, handler); };
  co_await client::together(shift.concurrency(), loop);
}

}  // namespace

void Conversations::work(std::string_view queue,
                         const std::function<void(Transaction&, Batch&)>& handler,
                         const std::stop_token& stop, const WorkerOptions& options) const {
  Shift shift{queue, stop, options};
  const auto take_turns = [&] {
    while (shift.goes_on()) {
      std::string group;
      const auto turn = [&](Transaction& tx) {
        Batch batch = receive(tx, shift.queue(), shift.receiving());
        group = batch.group;
        if (batch) handler(tx, batch);
      };
      try {
        client_->atomically(turn, shift.scope());
      } catch (...) {
        std::this_thread::sleep_for(shift.after(std::current_exception(), group));
      }
    }
  };
  client::on_threads(shift.concurrency(), take_turns);
}

Awaitable<> Conversations::async_work(std::string_view queue, const AsyncHandler& handler,
                                      const std::stop_token& stop, WorkerOptions options) const {
  return run_shift(*client_, {queue, stop, options}, handler);
}

}  // namespace assent
