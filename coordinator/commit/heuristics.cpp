#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/commit/heuristics.h>
#include <assent/logging.h>
#include <assent/wal/stored.h>

namespace assent::commit {
namespace {

Failure describe(const TxId& tx, const Heuristics::Damage& damage) {
  const bool committed = damage.decided == Outcome::committed;
  return fail(ErrorKind::heuristic,
              "transaction {0} {1}, but someone {2} its branch in \"{3}\"; mend the data, and then "
              "run: assent tx forget {0}",
              tx, committed ? "committed" : "aborted", committed ? "rolled back" : "committed",
              fmt::join(damage.resources, "\", \""));
}

}  // namespace

Heuristics::Heuristics(io::Loop& loop, wal::Log& log) : loop_{loop}, log_{log} {
  log_.scan("x", "y", [&](std::string_view key, std::string_view value) {
    const std::optional<TxId> tx = TxId::parse(key.substr(1));
    wal::check_stored(tx.has_value(), "a heuristic outcome has no transaction");
    Damage& damage = all_[tx.value_or(TxId{})] = wal::read_stored<Damage>(value);
    damage.noticed = loop_.now();
    return true;
  });
}

void Heuristics::note(const TxId& tx, Outcome decided, const std::string& resource,
                      const std::optional<Trace>& trace) {
  if (lists(tx, resource)) return;
  Damage& damage =
      all_.try_emplace(tx, Damage{decided, {}, traceparent_of(trace), loop_.now()}).first->second;
  damage.resources.push_back(resource);
  log_.put('x' + to_string(tx), rpc::encode(damage));
  log_.write_eventually();
  logging::write(logging::Level::error, "heuristic outcome: " + describe(tx, damage).message,
                 {tx, trace});
}

bool Heuristics::forget(const TxId& tx) {
  if (all_.erase(tx) == 0) return false;
  log_.erase('x' + to_string(tx));
  logging::info("forgot the heuristic outcome of transaction {}, as asked", tx);
  return true;
}

bool Heuristics::lists(const TxId& tx, const std::string& resource) const {
  return all_.contains(tx) && std::ranges::contains(all_.at(tx).resources, resource);
}

std::optional<rpc::Verdict> Heuristics::verdict_of(const TxId& tx) const {
  const auto found = all_.find(tx);
  if (found == all_.end()) return std::nullopt;
  return rpc::Verdict{Outcome::heuristic, describe(tx, found->second)};
}

}  // namespace assent::commit
