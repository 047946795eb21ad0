#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/orchestrations.h>
#include <assent/rpc/conversation_messages.h>

/// What is stored of an instance: it is the state of a group, in its orchestration's queue.
namespace assent::orchestration {

/// By the clock of the server's queues.
using Time = std::chrono::microseconds;

inline constexpr std::string_view group_prefix = "id:";

inline std::string queue_of(std::string_view orchestration) {
  return std::string{rpc::orchestration_prefix}.append(orchestration);
}

inline std::string group_of(std::string_view id) {
  return std::string{group_prefix}.append(id);
}

Failure no_such_instance(std::string_view orchestration, std::string_view id);

/// The dialog that a send began, and what has come on it that no receive has taken.
struct Exchange {
  std::string send;
  /// None once either side has ended it.
  DialogId dialog = DialogId::none;
  std::vector<Message> unread;
  /// Places it among the scopes that have completed.
  std::int64_t serial = 0;
};
BOOST_DESCRIBE_STRUCT(Exchange, (), (send, dialog, unread, serial))

/// All that the server and operators need to understand.
struct Record {
  /// Without its id.
  Instance instance;
  /// A dialog that nothing is sent on. Its timer is what gives the instance a turn.
  DialogId bell = DialogId::none;
  std::vector<Exchange> exchanges;
  /// The keys of its leases.
  std::vector<std::string> locks;
  std::chrono::milliseconds retention = default_retention;
  /// Counts its turns.
  std::int64_t version = 0;
  /// A `Progress`, which only workers read.
  std::string progress;

  static Result<Record> read(std::string_view bytes);
  void note(const io::Loop& loop, std::string text);
};
BOOST_DESCRIBE_STRUCT(Record, (), (instance, bell, exchanges, locks, retention, version, progress))

/// An instance whose group a transaction has locked.
struct Locked {
  Client& client;
  AsyncTransaction& tx;
  std::string orchestration;
  std::string id;
  Record record;

  /// Of its leases.
  std::string owner() const { return orchestration + '/' + id; }

  Awaitable<> release(std::string key);
  Awaitable<> hang_up(Exchange& exchange);

  /// Writes the record, and sets when the next turn is. If it has ended, lets go of all that it
  /// has.
  Awaitable<> save(std::optional<Duration> next_turn, std::size_t most_bytes);
};

}  // namespace assent::orchestration
