#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <absl/functional/function_ref.h>

#include <assent/hosted.h>
#include <assent/options.h>
#include <assent/transaction.h>

namespace assent {

namespace rpc {
struct Route;
}

namespace client {
rpc::Route route_to_coordinator(io::Loop& loop, std::string_view addresses,
                                const ClientOptions& options);
}

inline constexpr std::string_view default_coordinator = "localhost:7460";

/// A process's connection to a coordinator and its stores. Any number of threads and coroutines may
/// share one. It connects in the background, and reconnects by itself.
///
/// Each `async_` function is its blocking namesake for an Asio coroutine.
class Client {
 public:
  /// `addresses` is HOST:PORT; or for a group, those of all its nodes, with commas between.
  explicit Client(std::string_view addresses = default_coordinator,
                  const ClientOptions& options = {});

  /// Reaches one store, even while the coordinator is gone. It is of use only to an `Admin`.
  static Client of_store(const std::string& name, std::string_view address,
                         const ClientOptions& options = {});

  /// Reaches the first that answers, whether it leads its group or not. It is of use only for
  /// `Admin::status` and `Admin::backup`.
  static Client of_node(std::string_view addresses, const ClientOptions& options = {});

  /// Internal, for `Server::client`.
  Client(const std::shared_ptr<io::Loop>& loop, rpc::Route route);

  /// Internal, for the simulator, whose agent outlives the client.
  explicit Client(client::Agent& borrowed) : agent_{std::shared_ptr<void>{}, &borrowed} {}

  Client(Client&&) noexcept = default;
  Client& operator=(Client&& other) noexcept;
  /// Fails whatever is in flight, and waits for any method of a hosted resource that is running.
  ~Client() { close(); }

  /// An atomic scope: runs `body(tx)`, commits when it returns, and returns its result. If it
  /// throws, the transaction aborts.
  ///
  /// After a `PersistenceException` or `RetryTransactionException` the body runs again in a new
  /// transaction, as `options` allow, and then `RetriesExhausted` is thrown. Anything else
  /// propagates. The body never runs again after a commit that may have succeeded.
  template <std::invocable<Transaction&> Body>
  auto atomically(Body&& body, const ScopeOptions& options = {}) {
    return run_scope(body, options, std::nullopt);
  }

  /// `body` takes an `AsyncTransaction&`, and returns an `Awaitable`.
  template <std::invocable<AsyncTransaction&> Body>
  auto async_atomically(Body&& body, ScopeOptions options = {}) {
    return await_scope(std::forward<Body>(body), options, std::nullopt);
  }

  /// A transaction to commit or abort by hand, with no retries.
  Transaction begin(const ScopeOptions& options = {});
  Awaitable<AsyncTransaction> async_begin(ScopeOptions options = {});

  /// Takes part in the transaction that made `token`, which cannot commit until this part has.
  Transaction join(std::string_view token, const JoinOptions& options = {});
  Awaitable<AsyncTransaction> async_join(std::string token, JoinOptions options = {});

  /// The same as a scope. If `body` throws, the whole transaction aborts, and its owner retries.
  template <std::invocable<Transaction&> Body>
  auto join(std::string_view token, Body&& body, const JoinOptions& options = {}) {
    return run_scope(body, as_scope(options), token);
  }

  template <std::invocable<AsyncTransaction&> Body>
  auto async_join(std::string token, Body&& body, JoinOptions options = {}) {
    return await_scope(std::forward<Body>(body), as_scope(options), std::move(token));
  }

  /// Makes `resource` a participant under `name`, which must be the same after a restart, until
  /// the client is destroyed. Throws if another process is hosting that name.
  template <std::derived_from<Resource> R>
  Hosted<R> host(const std::string& name, const std::shared_ptr<R>& resource,
                 const HostOptions& options = {}) {
    return {host_resource(name, resource, options), resource};
  }

  template <std::derived_from<Resource> R>
  Hosted<R> host(const std::string& name, R resource, const HostOptions& options = {}) {
    return host(name, std::make_shared<R>(std::move(resource)), options);
  }

  /// How a transaction ended, for a day afterwards.
  Outcome outcome(const TxId& id);
  Awaitable<Outcome> async_outcome(TxId id);

  /// Internal, for resources' handles.
  client::Agent& agent() const { return *agent_; }
  const std::shared_ptr<client::Agent>& shared_agent() const { return agent_; }

 private:
  void close();

  /// Only the owner retries.
  static ScopeOptions as_scope(const JoinOptions& options) {
    return {.isolation = options.isolation, .retries = 0, .lock_timeout = options.lock_timeout};
  }

  template <class Body>
  auto run_scope(Body& body, const ScopeOptions& options, std::optional<std::string_view> token) {
    client::Returned<std::decay_t<std::invoke_result_t<Body&, Transaction&>>> result;
    retry([&](Transaction& tx) { result.from([&] { return body(tx); }); }, options, token);
    return result.take();
  }

  template <class Body,
            class T = typename std::invoke_result_t<Body&, AsyncTransaction&>::value_type>
  Awaitable<T> await_scope(Body body, ScopeOptions options, std::optional<std::string> token) {
    if constexpr (std::is_void_v<T>) {
      return async_retry(std::move(body), options, std::move(token));
    } else {
      return await_scope_result<T>(std::move(body), options, std::move(token));
    }
  }

  template <class T, class Body>
  Awaitable<T> await_scope_result(Body body, ScopeOptions options,
                                  std::optional<std::string> token) {
    std::optional<T> result;
    const auto keep_result = [&](AsyncTransaction& tx) -> Awaitable<> {
      result.emplace(co_await body(tx));
    };
    auto scope = async_retry(keep_result, options, std::move(token));
    co_await std::move(scope);
    co_return std::move(result).value();
  }

  void retry(absl::FunctionRef<void(Transaction&)> body, const ScopeOptions& options,
             std::optional<std::string_view> token);
  Awaitable<> async_retry(std::move_only_function<Awaitable<>(AsyncTransaction&)> body,
                          ScopeOptions options, std::optional<std::string> token);
  client::LocalResource& host_resource(const std::string& name, std::shared_ptr<Resource> resource,
                                       const HostOptions& options);

  /// Shared with its transactions, which after `close` can only fail.
  std::shared_ptr<client::Agent> agent_;
};

}  // namespace assent
