#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <assent/logging.h>
#include <assent/replica/member.h>

#include "copy.h"
#include "roster.h"

namespace assent::replica {

/// How long a leader may be silent before it is replaced.
inline constexpr std::chrono::milliseconds usual_patience{2500};

/// An election that this node has won.
struct Term {
  /// The stored `Claim`.
  std::string claim;
  /// No one can have replaced it before this.
  Instant safe_until;
  /// It may be after some that the last leader left unfinished.
  std::int64_t next_entry = 0;
};

/// When a pulse that was sent then stops protecting its leader. It allows for clocks that run at
/// different speeds.
inline Instant end_of(const Pulse& pulse, Instant sent) {
  return sent + pulse.patience * 9 / 10;
}

/// What a node has and knows, whichever role it is in.
struct Station {
  io::Loop& loop;
  Settings settings;
  std::unique_ptr<Etcd> etcd;
  Copy copy;
  Keys keys{settings.group};
  std::int64_t run = static_cast<std::int64_t>(loop.random());
  Instant started = loop.now();
  /// What the others call it.
  std::string address;

  // As etcd last had them. With no leader, the claim is empty.
  Charter charter;
  Claim claim;
  Roster roster;

  /// The server is not built in no time, and meanwhile there is no pulse.
  std::chrono::milliseconds time_to_build{};
  Instant abstains_until;

  /// Why it could not take over now.
  std::string trouble = "it has yet to hear from etcd";

  Row report(NodeRole role) const;
  void hear(const std::vector<Etcd::Item>& reports);
  GroupStatus status(NodeRole role) const;

  rpc::Route route_to(const io::Address& node) const;
  /// To whichever node has the claim at the time.
  rpc::Route route_to_leader() const;

  /// Leaves the lead to others for a while.
  void abstain(std::string why);

  /// Logs it, unless it is the same again.
  void note_trouble(std::string why);
};

}  // namespace assent::replica
