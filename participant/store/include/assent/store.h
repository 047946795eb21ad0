#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/client.h>

namespace assent {

/// A handle to an ordered, durable key-value store, wherever it runs. Keys and values are any
/// bytes. Making a handle contacts no one, and any thread may use it.
///
/// Each operation enlists the store, takes the locks that it needs, and waits for them. A
/// transaction sees its own writes.
class Store {
 public:
  using Value = std::optional<std::string>;
  using Rows = std::vector<Row>;
  using Entries = std::map<std::string, std::string>;

  Store(Client& client, std::string name);

  const std::string& name() const { return name_; }

  Value get(Transaction& tx, std::string_view key) const;
  Awaitable<Value> get(AsyncTransaction& tx, std::string_view key) const;

  /// For a key that will be written. Two transactions that `get` and then `put` a key deadlock;
  /// with this they take turns.
  Value get_for_update(Transaction& tx, std::string_view key) const;
  Awaitable<Value> get_for_update(AsyncTransaction& tx, std::string_view key) const;

  void put(Transaction& tx, std::string_view key, std::string_view value) const;
  Awaitable<> put(AsyncTransaction& tx, std::string_view key, std::string_view value) const;

  /// The same for many keys, with no wait for each in turn.
  void put_all(Transaction& tx, Entries entries) const;
  Awaitable<> put_all(AsyncTransaction& tx, Entries entries) const;

  /// Deletes the key, if it exists.
  void remove(Transaction& tx, std::string_view key) const;
  Awaitable<> remove(AsyncTransaction& tx, std::string_view key) const;

  /// Adds to a 64-bit integer kept as decimal text, and returns the sum. A missing key counts as 0.
  std::int64_t add(Transaction& tx, std::string_view key, std::int64_t amount) const;
  Awaitable<std::int64_t> add(AsyncTransaction& tx, std::string_view key,
                              std::int64_t amount) const;

  /// The rows of [start, stop) in key order, up to `limit`. An empty `stop` is no bound.
  Rows scan(Transaction& tx, std::string_view start, std::string_view stop,
            std::optional<std::size_t> limit = std::nullopt) const;
  Awaitable<Rows> scan(AsyncTransaction& tx, std::string_view start, std::string_view stop,
                       std::optional<std::size_t> limit = std::nullopt) const;

  /// A scan that never waits: it skips rows that another transaction has written or locked for
  /// update, and locks for update those that it returns. It suits workers that share a queue.
  Rows scan_skip_locked(Transaction& tx, std::string_view start, std::string_view stop,
                        std::size_t limit) const;
  Awaitable<Rows> scan_skip_locked(AsyncTransaction& tx, std::string_view start,
                                   std::string_view stop, std::size_t limit) const;

 private:
  class Operations;
  Operations in(TransactionBase& tx) const;

  client::Agent* agent_;
  std::string name_;
};

}  // namespace assent
