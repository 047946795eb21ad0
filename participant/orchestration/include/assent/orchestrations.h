#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <assent/client.h>
#include <assent/rpc/orchestration_messages.h>

namespace assent {

/// <assent/shapes.h> has these, and all that defines an orchestration.
template <class State>
class Orchestration;
namespace orchestration {
class Definition;
}  // namespace orchestration

inline constexpr std::chrono::days default_retention{7};

/// What a receive or a send throws if the other side has ended its dialog.
class DialogEnded : public Error {
 public:
  explicit DialogEnded(const Failure& failure, std::int32_t code = 0)
      : Error{failure}, code_{code} {}

  /// Zero unless it ended with an error.
  std::int32_t code() const { return code_; }

 private:
  std::int32_t code_;
};

/// What a receive throws at its timeout, unless it has shapes to run then.
class ReceiveTimeout : public TimeoutException {
 public:
  using TimeoutException::TimeoutException;
};

/// A handle to the coordinator's instances of orchestrations. Any thread may use it, for as long as
/// its client lasts. What takes an `AsyncTransaction` is awaited.
class Orchestrations {
 public:
  explicit Orchestrations(Client& client) : client_{&client} {}

  /// The instance starts as the transaction commits. Returns false, and does nothing, if there is
  /// one with that id already.
  template <std::derived_from<TransactionBase> Tx, class State>
  auto start(Tx& tx, const Orchestration<State>& what, std::string_view id,
             const std::type_identity_t<State>& state) const {
    return tx.template run<rpc::Started, bool>(
        starting(tx, {{}, what.name(), std::string{id}, what.save(state), true}));
  }

  /// The same with the state as JSON, for an orchestration that has been worked on or started
  /// before.
  template <std::derived_from<TransactionBase> Tx>
  auto start(Tx& tx, std::string_view name, std::string_view id, std::string_view state) const {
    return tx.template run<rpc::Started, bool>(
        starting(tx, {{}, std::string{name}, std::string{id}, std::string{state}}));
  }

  /// An event for the first instance that waits for its type and key, now or later.
  template <std::derived_from<TransactionBase> Tx>
  auto publish(Tx& tx, std::string_view name, std::string_view type, std::string_view key,
               std::string_view body) const {
    return tx.template run<rpc::Accepted, void>(publishing(
        tx, {{}, std::string{name}, std::string{type}, std::string{key}, std::string{body}}));
  }

  /// Returns the instance as soon as it has ended or is suspended, and otherwise after `wait`. It
  /// goes on waiting through a restart of the server.
  Instance await(std::string_view name, std::string_view id, Duration wait) const;
  Awaitable<Instance> async_await(std::string_view name, std::string_view id, Duration wait) const;

  /// Runs instances until it is told to stop, `concurrency` at a time, each on a thread.
  template <class State>
  void work(const Orchestration<State>& what, const std::stop_token& stop,
            int concurrency = 8) const {
    work(what.definition(), stop, concurrency);
  }

  /// The same on the caller's executor. No atomic scope may take a blocking `Transaction`.
  template <class State>
  Awaitable<> async_work(const Orchestration<State>& what, const std::stop_token& stop,
                         int concurrency = 8) const {
    return async_work(what.definition(), stop, concurrency);
  }

  // For operators

  std::vector<std::string> names() const;

  /// The shapes that the latest worker to start has. Empty until one has.
  std::vector<OutlineEntry> outline(std::string_view name) const;

  Instance show(std::string_view name, std::string_view id) const { return await(name, id, {}); }

  /// Shows `visit` each instance, without its state or history.
  void list(std::string_view name, std::optional<InstanceStatus> status,
            const std::function<void(const Instance&)>& visit) const;

  /// These are for the events that no instance has taken.
  std::vector<UnclaimedEvents> events(std::string_view name) const;
  void drop_events(std::string_view name, std::string_view type, std::string_view key) const;

  /// Returns false if it is not suspended.
  bool resume(std::string_view name, std::string_view id) const;
  Awaitable<bool> async_resume(std::string_view name, std::string_view id) const;

  /// Releases its locks, ends its dialogs, and compensates nothing. Returns false if it had ended.
  bool terminate(std::string_view name, std::string_view id, std::string_view reason) const;

 private:
  using Definition = std::shared_ptr<const orchestration::Definition>;

  io::Operation<rpc::Started> starting(TransactionBase& tx, rpc::StartInstance call) const;
  io::Operation<rpc::Accepted> publishing(TransactionBase& tx, rpc::Publish call) const;
  void work(const Definition& what, const std::stop_token& stop, int concurrency) const;
  Awaitable<> async_work(Definition what, std::stop_token stop, int concurrency) const;

  Client* client_;
};

}  // namespace assent
