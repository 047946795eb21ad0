#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <assent/types.h>

/// Judges a run. In the `append` workload every value is a list, and a write adds the
/// writer's number to the end. The final lists then give the order of all writes, and each read
/// shows exactly which of them it followed.
namespace assent::check {

/// An attempt's place in the history.
using Number = std::size_t;
/// Puts the starts and ends of attempts in the order that they really happened.
using Tick = std::int64_t;
using List = std::vector<Number>;

List parse_list(std::string_view value);
std::string appended(const std::optional<std::string>& value, Number number);

/// One run of one scope, as its caller saw it.
struct Attempt {
  TxId tx;
  int scope = 0;
  /// The lists that it added itself to. These and `reads` are named "STORE/KEY".
  std::set<std::string> appends;
  /// Without its own addition. A key that was missing, also from a scan, is an empty list.
  std::multimap<std::string, List> reads;
  /// Pending if the caller died first.
  Outcome told = Outcome::pending;
  /// What the coordinator says at the end.
  Outcome looked_up = Outcome::pending;
  Tick began = 0;
  /// When it was told, if that was "committed".
  Tick ended = 0;
  bool missed_own_write = false;

  void note_read(const std::string& key, std::string_view value, Number own_number);
};

/// One answer that granted a lease, as its owner saw it.
struct Holding {
  std::string key;
  std::string owner;
  std::int64_t token = 0;
  Instant asked;
  Instant granted;
  /// When the owner stopped counting on it.
  Instant until;
};

/// A transaction that required a lease, and committed.
struct FencedCommit {
  TxId tx;
  std::string key;
  std::int64_t token = 0;
  Instant asked;
};

/// What one attempt did at one end of a dialog.
struct Turn {
  Number attempt = 0;
  /// The dialog, by its initiator's end.
  std::int64_t stream = 0;
  bool receives = false;
  /// The last number before its own, by its group's state.
  std::int64_t state = 0;
  std::vector<std::int64_t> numbers;
};

/// An instance of an orchestration, and what it was to do.
struct Saga {
  std::string id;
  std::string store;
  std::string side_store;
  std::string lock;
  int rounds = 0;
  bool fails = false;
  /// A caller has heard so.
  bool has_started = false;
  /// What its scopes wrote in the two stores, once it has ended.
  std::optional<std::string> trail;
  /// Until then.
  std::string last_seen;
};

struct History {
  Isolation level = Isolation::serializable;
  std::deque<Attempt> attempts;
  std::map<std::string, List> final_lists;
  /// Whatever was still open, locked or logged once the faults had stopped.
  std::vector<std::string> leftovers;
  std::deque<Holding> holdings;
  std::vector<FencedCommit> fenced_commits;
  std::vector<Turn> turns;
  std::deque<Saga> sagas;
};

enum class Promise : std::uint8_t {
  agreement,
  stability,
  once,
  isolation,
  liveness,
  exclusion,
  token_order,
  delivery,
  order
};
BOOST_DESCRIBE_ENUM(Promise, agreement, stability, once, isolation, liveness, exclusion,
                    token_order, delivery, order)

struct Violation {
  Promise promise = Promise::agreement;
  std::string evidence;
};

std::vector<Violation> judge(const History& history);

/// A line for each of the first few violations of each promise.
std::vector<std::string> describe(const std::vector<Violation>& violations);

}  // namespace assent::check
