#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include <assent/rpc/lease_messages.h>
#include <assent/wal/clock.h>

namespace assent::lease {

/// One grant of a key, as its holder names it.
struct Tenure {
  std::string key;
  std::string owner;
  /// Zero is whichever the owner has.
  std::int64_t token = 0;
};
BOOST_DESCRIBE_STRUCT(Tenure, (), (key, owner, token))

/// What the log keeps of a lease.
struct Holding {
  std::string owner;
  std::int64_t token = 0;
  wal::Clock::Time expires{};
  /// Of the request that it was granted to, unless the owner has asked for it again.
  std::int64_t number = 0;
  bool is_provisional = false;
};
BOOST_DESCRIBE_STRUCT(Holding, (), (owner, token, expires, number, is_provisional))

/// Who holds each key and who waits for it. A key that has neither is not kept anywhere.
///
/// Changes go to the log at once, and whoever tells of one must force the log first.
class Table {
 public:
  struct Grant {
    std::int64_t token = 0;
    Instant expires;
  };

  struct Request {
    std::string key;
    std::string owner;
    Duration duration{};
    Duration wait{};
    /// If not zero, it can be withdrawn by this.
    std::int64_t number = 0;
    /// It is a transaction's, and lasts only while one has `back`ed it, until `confirm`.
    bool is_provisional = false;
  };

  /// A place in line. Destroying it gives that up.
  class Waiter : public boost::intrusive::list_base_hook<>,
                 public boost::intrusive::set_base_hook<> {
   public:
    Waiter(Table& table, Request request);
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter();

    /// Yields nothing if the wait ran out. `done` may destroy the waiter.
    void wait(Callback<std::optional<Grant>> done);

    void refuse(const Failure& why) { end(why); }

   private:
    friend class Table;

    void on_deadline();
    void leave_the_line();
    void end(Result<std::optional<Grant>> result);

    Table& table_;
    Request request_;
    Callback<std::optional<Grant>> done_;
    Instant gives_up_;
    io::Timer deadline_;
  };

  Table(io::Loop& loop, wal::Log& log);

  /// Once prepared transactions have been restored.
  void drop_unbacked();

  /// These fail unless the tenure is going on.
  Result<Grant> check(const Tenure& tenure);
  Result<Grant> renew(const Tenure& tenure, Duration duration);
  Result<Grant> release(const Tenure& tenure);

  /// Takes a request out of line; or if it was what got its owner the lease, releases that.
  void withdraw(const std::string& key, const std::string& owner, std::int64_t number);

  /// Returns whose it was.
  std::optional<Tenure> break_open(const std::string& key);

  /// Whole keys, until there are a few thousand claims.
  std::vector<LeaseClaim> list(const std::string& after);

  // For transactions. These do nothing to a tenure that has ended.

  void back(const Tenure& tenure);
  void stop_backing(const Tenure& tenure);
  void confirm(const Tenure& tenure);

  /// While a key is pinned it passes to no one else, even if its lease ends. If it is `unlocking`,
  /// its owner cannot have it again either.
  enum class Pin : std::uint8_t { holding, unlocking };
  void pin(const Tenure& tenure, Pin pin);
  void unpin(const std::string& key, Pin pin);
  bool is_pinned(const std::string& key) const;

 private:
  using Time = wal::Clock::Time;

  struct OwnerOf {
    using type = std::string_view;  // NOLINT(readability-identifier-naming): Boost's name.
    type operator()(const Waiter& waiter) const { return waiter.request_.owner; }
  };

  struct Entry {
    Entry(Table& table, const std::string& key);

    std::optional<Holding> holding;
    int backers = 0;
    int pins = 0;
    int unlocking_pins = 0;
    /// What is listed if the lease ends while it is pinned.
    std::unique_ptr<Tenure> pinned;
    boost::intrusive::list<Waiter> line;
    boost::intrusive::multiset<Waiter, boost::intrusive::key_of_value<OwnerOf>> by_owner;
    io::Timer expiry;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;
  using Place = Entries::iterator;

  Place find(const std::string& key);
  Entry* held(const Tenure& tenure);
  void enqueue(Waiter& waiter);
  void serve(const std::string& key);
  Waiter* next_to_serve(Entry& entry);
  Grant grant(Entry& entry, const Request& request);
  Grant extend(const std::string& key, Entry& entry, Duration duration);
  void save(const std::string& key, const Entry& entry);
  void end_tenure(const std::string& key);

  io::Loop& loop_;
  wal::Log& log_;
  wal::Clock clock_;
  std::int64_t last_token_;
  std::size_t bytes_ = 0;
  Entries entries_;
};

}  // namespace assent::lease
