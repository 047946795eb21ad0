#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <assent/resource.h>
#include <assent/status.h>
#include <assent/transaction.h>

namespace assent {
namespace client {

struct LocalResource;

/// Runs `work` on the resource's thread as part of `tx`, and yields what it threw.
io::Operation<std::exception_ptr> use(TransactionBase& tx, LocalResource& resource, Task work);

io::Operation<bool> lock(TransactionBase& tx, LocalResource& resource, const Lock& lock,
                         IfHeld if_held);

std::vector<TxSummary> unfinished_at(LocalResource& resource);
void force(LocalResource& resource, const Forced& order);

/// Keeps what a function returned, even if that is nothing.
template <class T>
class Returned {
 public:
  template <class Function>
  void from(Function&& function) {
    if constexpr (std::is_void_v<T>) {
      std::forward<Function>(function)();
    } else {
      value_.emplace(std::forward<Function>(function)());
    }
  }

  T take() {
    if constexpr (!std::is_void_v<T>) return std::move(value_).value();
  }

 private:
  std::optional<std::conditional_t<std::is_void_v<T>, Nothing, T>> value_;
};

}  // namespace client

/// A handle to a resource that a client hosts. It is valid for as long as the client.
template <class R>
class Hosted {
 public:
  /// Enlists the resource in `tx`, runs `work(resource)` on the resource's thread, and returns its
  /// result. If `work` throws, so does this, and the transaction is doomed. It must not wait for
  /// another transaction, whose commit may need the same thread.
  template <class Work>
  auto use(Transaction& tx, Work&& work) const {
    client::Returned<std::decay_t<std::invoke_result_t<Work&, R&>>> result;
    const auto thrown = tx.run(client::use(tx, *local_, bind(work, result)));
    if (thrown) std::rethrow_exception(thrown);
    return result.take();
  }

  template <class Work>
  auto use(AsyncTransaction& tx, Work&& work) const {
    return await_use<std::decay_t<std::invoke_result_t<Work&, R&>>>(*this, tx,
                                                                    std::forward<Work>(work));
  }

  /// Takes a lock of the resource's own, on a key or on [start, stop), until the resource has
  /// committed or aborted the transaction. The wait blocks none of the resource's threads, and is
  /// seen by the deadlock detector.
  template <std::derived_from<TransactionBase> Tx>
  auto lock(Tx& tx, std::string_view key, LockMode mode = LockMode::exclusive) const {
    return tx.template run<bool, void>(
        client::lock(tx, *local_, {std::string{key}, mode}, client::IfHeld::wait));
  }

  template <std::derived_from<TransactionBase> Tx>
  auto lock_range(Tx& tx, std::string_view start, std::string_view stop, LockMode mode) const {
    const Lock range{std::string{start}, mode, std::string{stop}};
    return tx.template run<bool, void>(client::lock(tx, *local_, range, client::IfHeld::wait));
  }

  /// Says whether the lock was free. A lock that was not does not doom the transaction.
  template <std::derived_from<TransactionBase> Tx>
  auto try_lock(Tx& tx, std::string_view key, LockMode mode = LockMode::exclusive) const {
    return tx.run(client::lock(tx, *local_, {std::string{key}, mode}, client::IfHeld::give_up));
  }

  /// Its branches, of which those in doubt can be forced. Neither needs the coordinator.
  std::vector<TxSummary> transactions() const { return client::unfinished_at(*local_); }

  /// Commits or aborts a branch that is in doubt. If the coordinator turns out to have decided
  /// otherwise, it reports a heuristic outcome. The resource must override `remember_forced`.
  void force(const TxId& tx, Outcome outcome) const { client::force(*local_, {tx, outcome}); }

  /// The resource itself, outside any transaction. Its own thread may be using it too.
  R* operator->() const { return resource_.get(); }

 private:
  friend class Client;

  Hosted(client::LocalResource& local, std::shared_ptr<R> resource)
      : local_{&local}, resource_{std::move(resource)} {}

  template <class Work, class T>
  Task bind(Work& work, client::Returned<T>& result) const {
    return [&work, &result, resource = resource_.get()] {
      result.from([&] { return work(*resource); });
    };
  }

  template <class T, class Work>
  static Awaitable<T> await_use(Hosted self, AsyncTransaction& tx, Work work) {
    client::Returned<T> result;
    auto waiting = tx.run(client::use(tx, *self.local_, self.bind(work, result)));
    const std::exception_ptr thrown = co_await std::move(waiting);
    if (thrown) std::rethrow_exception(thrown);
    co_return result.take();
  }

  client::LocalResource* local_;
  std::shared_ptr<R> resource_;
};

}  // namespace assent
