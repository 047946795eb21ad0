#pragma once

#include <optional>
#include <vector>

#include <assent/rpc/messages.h>

namespace assent::host {

/// The other coordinators that a host serves, as one uplink sees them.
class Neighbours {
 public:
  /// Whether `tx` is one of theirs. A transaction that is no one's is told to all.
  virtual bool have(const TxId& tx) const = 0;

  /// What they last said of waits; or nothing, if there are no others.
  virtual std::optional<std::vector<rpc::Bulletin>> news() const = 0;
  virtual void pass_on(std::vector<rpc::Bulletin> bulletins) = 0;

 protected:
  ~Neighbours() = default;
};

}  // namespace assent::host
