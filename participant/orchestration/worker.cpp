// Workers. One keeps nothing between turns but the setback of the last, so any number can run.

#include <assent/client/agent.h>
#include <assent/client/together.h>
#include <assent/logging.h>
#include <assent/text.h>

#include "turn.h"

namespace assent::orchestration {
namespace {

using namespace std::chrono_literals;

/// A turn that is due ends the wait at once. This is only how long it takes to notice `stop`.
constexpr auto longest_wait = 500ms;
constexpr int messages_per_turn = 100;

class Worker {
 public:
  Worker(Client& client, const Definition& definition)
      : client_{client}, definition_{definition}, queue_{queue_of(definition.name())} {}

  Awaitable<> run(std::stop_token stop) {
    while (!stop.stop_requested() || (setback_ && complaint_.empty())) {
      std::exception_ptr trouble;
      try {
        if (!is_declared_) co_await declare();
        co_await take_turn();
        complaint_.clear();
      } catch (const PersistenceException&) {
        trouble = std::current_exception();
      } catch (const TimeoutException&) {
        trouble = std::current_exception();
      }
      if (trouble) co_await recover(trouble);
    }
  }

 private:
  Awaitable<> declare() {
    client::Agent& agent = client_.agent();
    io::Operation<> create = [&](Callback<> done) {
      agent.ask(rpc::Declare{definition_.name(), definition_.outline()}, std::move(done));
    };
    auto created = client::await_value<Nothing, void>(agent.loop(), std::move(create));
    co_await std::move(created);
    is_declared_ = true;
  }

  /// Throws if it gets nowhere: no shape has been tried, and no setback has been saved.
  Awaitable<> take_turn() {
    const auto* const asked = setback_ ? std::get_if<Setback::Options>(&setback_->cause) : nullptr;
    const ScopeOptions options = asked != nullptr ? *asked : ScopeOptions{};
    std::optional<Turn> turn;  // It has the state, which the transaction may refer to as it ends.
    AsyncTransaction tx = co_await client_.async_begin(options);

    rpc::Receive call{
        .queue = queue_, .max_messages = messages_per_turn, .wait = longest_wait, .reserves = true};
    if (setback_) call.group = setback_->group;
    auto receiving = conversations_.ask<rpc::Delivery>(tx, std::move(call));
    rpc::Delivery delivery = co_await std::move(receiving);
    const std::optional<Setback> last = std::exchange(setback_, std::nullopt);
    if (delivery.group.empty()) co_return co_await commit(tx);

    try {
      turn.emplace(definition_, instance_in(delivery, tx), options, delivery.clock,
                   last ? &*last : nullptr);
      co_await turn->take(std::move(delivery.messages));
      co_await commit(tx);
    } catch (...) {
      const std::exception_ptr thrown = std::current_exception();
      setback_ = turn ? turn->setback_for(thrown) : Setback{delivery.group, 0, "", thrown};
      const bool is_fault = std::holds_alternative<std::exception_ptr>(setback_->cause);
      is_fault ? tx.abort(message_of(thrown)) : tx.withdraw();
      if (!setback_->shape.empty() || !last) co_return;
      setback_ = last;
      throw PersistenceException{{ErrorKind::aborted, message_of(thrown)}};
    }
  }

  /// Throws only if it has certainly not committed.
  Awaitable<> commit(AsyncTransaction& tx) const {
    try {
      co_await tx.commit();
    } catch (const OutcomeUnknown&) {
      co_return;  // If it has not, the instance's turn comes again.
    } catch (const HeuristicOutcome& error) {
      logging::warn("a scope of \"{}\" needs mending: {}", definition_.name(), error.what());
    }
  }

  Locked instance_in(const rpc::Delivery& delivery, AsyncTransaction& tx) const {
    if (!delivery.group.starts_with(group_prefix) || !delivery.state)
      raise({ErrorKind::invalid, "it is in an orchestration's queue, and is not an instance"});
    return {client_, tx, definition_.name(), delivery.group.substr(group_prefix.size()),
            value_or_raise(Record::read(*delivery.state))};
  }

  Awaitable<> recover(const std::exception_ptr& trouble) {
    // It counts as a run of the scope that the transaction was begun for.
    if (setback_ && std::holds_alternative<Setback::Options>(setback_->cause))
      setback_->cause = trouble;
    if (std::exchange(complaint_, message_of(trouble)).empty())
      logging::warn("a worker of \"{}\" must wait: {}", definition_.name(),
                    text::printable(complaint_));
    client::Agent& agent = client_.agent();
    io::Operation<> pause = [&agent](Callback<> done) {
      agent.after_a_pause([done = std::move(done)]() mutable { done({}); });
    };
    return client::await_value<Nothing, void>(agent.loop(), std::move(pause));
  }

  Client& client_;
  Conversations conversations_{client_};
  const Definition& definition_;
  std::string queue_;
  bool is_declared_ = false;
  std::optional<Setback> setback_;
  /// Why the last turn could not begin, if it could not.
  std::string complaint_;
};

Awaitable<> keep_working(Client& client, const Definition& definition, std::stop_token stop) {
  Worker worker{client, definition};
  co_await worker.run(std::move(stop));
}

}  // namespace
}  // namespace assent::orchestration

namespace assent {

void Orchestrations::work(const Definition& what, const std::stop_token& stop,
                          int concurrency) const {
  client::check_concurrency(concurrency);
  client::on_threads(concurrency,
                     [&] { client::run_here(orchestration::keep_working(*client_, *what, stop)); });
}

Awaitable<> Orchestrations::async_work(Definition what, std::stop_token stop,
                                       int concurrency) const {
  client::check_concurrency(concurrency);
  if (!what->blocking_scope().empty()) {
    raise(fail(ErrorKind::invalid,
               "the scope \"{}\" would block the executor: use work, or take an AsyncTransaction",
               what->blocking_scope()));
  }
  return client::together(concurrency,
                          [&client = *client_, what = std::move(what), stop = std::move(stop)] {
                            return orchestration::keep_working(client, *what, stop);
                          });
}

}  // namespace assent
