#pragma once

#include <map>
#include <optional>
#include <set>

#include <assent/wal/log.h>
#include <assent/wal/stored.h>

namespace assent::commit {

/// The outcomes that operators have given to transactions, for participants that may ask at any
/// later time. They are few, and are kept for good.
class Resolutions {
 public:
  explicit Resolutions(wal::Log& log) : log_{log} {
    log_.scan("y", "z", [&](std::string_view /*key*/, std::string_view value) {
      const auto stored = wal::read_stored<Forced>(value);
      all_[stored.tx] = stored.outcome;
      return true;
    });
  }

  /// No one learns of it, even through `find`, until it is durable.
  void add(const Forced& resolution, Task done) {
    log_.put('y' + to_string(resolution.tx), rpc::encode(resolution));
    pending_.insert(resolution.tx);
    log_.force([this, resolution, done = std::move(done)]() mutable {
      pending_.erase(resolution.tx);
      all_[resolution.tx] = resolution.outcome;
      done();
    });
  }

  bool is_being_added(const TxId& tx) const { return pending_.contains(tx); }

  std::optional<Outcome> find(const TxId& tx) const {
    const auto found = all_.find(tx);
    return found == all_.end() ? std::nullopt : std::optional{found->second};
  }

 private:
  wal::Log& log_;
  std::map<TxId, Outcome> all_;
  std::set<TxId> pending_;
};

}  // namespace assent::commit
