#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/container/inlined_vector.h>

#include <assent/commit/participant.h>
#include <assent/rpc/messages.h>

namespace assent::commit {

/// One party's reason for an abort, as the others should hear it: through no fault of theirs,
/// unless a lease is lost, and in text that is safe to show.
Failure as_others_hear_it(const Failure& cause);

/// What a step of the protocol asks of the world.
struct Effects {
  struct Message {
    Participant* to = nullptr;
    rpc::Action action = rpc::Action::prepare;
    BranchId branch = BranchId::none;
  };

  /// May be lost; `Protocol::on_attached` makes up for that.
  absl::InlinedVector<Message, 4> messages;
  /// Force the decision to the log, and then call `on_decision_durable`.
  bool force_decision = false;
  /// The outcome has just become certain.
  bool settled = false;
};

/// Two-phase commit with presumed abort, for one transaction. It does no I/O. The IDL has the
/// diagram of its phases.
///
/// Only a decision to commit is ever logged. A transaction that the log does not know has aborted,
/// which is why an abort needs no sync and no acknowledgement.
class Protocol {
 public:
  struct Party {
    Participant* who = nullptr;
    BranchId branch = BranchId::none;
    rpc::EnlistmentRole role = rpc::EnlistmentRole::reader;
    Standing standing = Standing::enlisted;
    /// Callers hear "committed" only once this party has applied it.
    bool delays_callers = false;
    bool is_exposed = false;
    /// The owner hosts it, and can see that for itself.
    bool is_owners = false;
  };

  Phase phase() const { return phase_; }
  const absl::InlinedVector<Party, 2>& parties() const { return parties_; }
  bool has_party(const Participant& who) const;
  bool is_awaited(const Party& party) const;

  /// Pending until it is certain.
  const rpc::Verdict& verdict() const { return verdict_; }

  /// Whether a caller should be given the verdict now, even if it is pending.
  enum class Caller : std::uint8_t { owner, other };
  bool may_answer(Caller caller) const;

  /// Nothing more can happen, and it may be forgotten.
  bool is_over() const { return verdict_.outcome != Outcome::pending && awaited_ == 0; }

  // While open

  void enlist(Participant& who, BranchId branch, rpc::EnlistmentRole role, Effects& out);

  /// Someone other than the caller will act on the outcome, so it must be logged even if no one
  /// wrote anything.
  void require_logging() { must_log_ = true; }

  void commit(Effects& out);

  /// Does nothing once the outcome is out of the coordinator's hands.
  void abort(Failure cause, Effects& out);

  // Events

  void on_report(const Participant& from, const rpc::Report& report, Effects& out);
  void on_decision_durable(Effects& out);
  void on_attached(const Participant& who, Effects& out);
  void on_absent(const Participant& who, Effects& out);

  /// Leaves a deputy's part to its keeper, which can finish a branch but not prepare one.
  void hand_over(const Participant& deputy, Effects& out);

  /// Callers have waited long enough for participants to apply the outcome.
  void on_patience_spent() { is_impatient_ = true; }

  /// Takes up a decision that was found in the log, once its parties are enlisted as prepared.
  void resume(Effects& out) { on_decision_durable(out); }

  /// For a transaction that an earlier run may have delegated to one of these keepers. Each makes
  /// sure that its answer stays true.
  void inquire(const std::vector<Participant*>& keepers, Effects& out);

 private:
  Party* place_of(const Participant& who, BranchId branch);
  Party* find(const Participant& who, BranchId branch = BranchId::none);
  Party* find_sender(const Participant& from, const rpc::Report& report);
  void ask(Party& party, Effects& out);
  void send_request(const Party& party, Effects& out) const;
  void on_vote(Party& party, const rpc::Report& report, Effects& out);
  void after_votes(Effects& out);
  void on_lone_answer(Party& party, const rpc::Report& report, Effects& out);
  bool take_answer(Party& party, const rpc::Report& report, rpc::Answer consent);
  void on_acknowledged(Party& party, Effects& out);
  void stop_waiting_for(Party& party);
  void settle(Outcome outcome, Effects& out);
  void settle_as_refused(const Party& party, const rpc::Report& report, Effects& out);
  void settle_as_aborted(Failure cause, Effects& out);

  Phase phase_ = Phase::open;
  rpc::Verdict verdict_{Outcome::pending};
  /// In order of number, and a keeper's in order of branch.
  absl::InlinedVector<Party, 2> parties_;
  /// How many answers this phase still needs, and how many of those callers wait for.
  int awaited_ = 0;
  int awaited_by_callers_ = 0;
  int awaited_by_owner_ = 0;
  /// How many have yet to apply the commit, with no locks of their own to hide that.
  int exposed_ = 0;
  /// Why a deputy cut its own commit in one phase short, if it did.
  std::optional<Failure> interruption_;
  bool must_log_ = false;
  bool is_impatient_ = false;
};

}  // namespace assent::commit
