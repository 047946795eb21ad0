#pragma once

#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/commit/directory.h>
#include <assent/commit/heuristics.h>
#include <assent/commit/ledger.h>
#include <assent/commit/protocol.h>
#include <assent/commit/resolutions.h>
#include <assent/commit/tally.h>
#include <assent/deadlock/detector.h>
#include <assent/limits.h>
#include <assent/rpc/operator_messages.h>
#include <assent/rpc/recent_aborts.h>

namespace assent::commit {

/// The coordinator: runs a `Protocol` for each transaction in progress, and carries out its
/// effects. The IDL says what each call means.
///
/// It hears of a transaction only when the commit is requested or a service joins. Its methods are
/// in five files: for the life of a transaction, for decisions, and for the calls of clients, of
/// participants and of operators. Keepers reach it through a `Desk`, and a `Survey` looks at it.
class Coordinator {
 public:
  struct Settings {
    Duration vote_timeout = std::chrono::seconds{10};
    Duration outcome_retention = std::chrono::hours{24};
    std::size_t max_open = limits::open_transactions;
  };

  /// Takes up the decisions that are in the log.
  Coordinator(io::Loop& loop, wal::Log& log, const Settings& settings);

  void open_session(SessionId session, std::int32_t credential, Callback<rpc::Welcome> done);
  void close_session(SessionId session);

  // Clients
  void handle(SessionId from, const rpc::Locate& call, Callback<std::string> done);
  void handle(SessionId from, const rpc::Commit& call, Callback<rpc::Verdict> done);
  void handle(SessionId from, const rpc::Abort& call, Callback<rpc::Verdict> done);
  void handle(SessionId from, const rpc::AbortRefused& call);
  void handle(SessionId from, const rpc::AskOutcome& call, Callback<rpc::Verdict> done);
  void handle(SessionId from, const rpc::Join& call, Callback<> done);
  void handle(SessionId from, const rpc::Enlist& call, Callback<> done);
  void handle(SessionId from, const rpc::Leave& call, Callback<> done);
  Result<> check_has_joined(const TxId& id, SessionId visitor);
  /// The number of the credential that hosts a resource.
  std::int32_t host_of(const std::string& resource);

  // Participants
  void handle(SessionId from, const rpc::Attach& call, Callback<> done);
  void handle(SessionId from, const rpc::Poll& call, Mailbox::Reply done);
  void handle(SessionId from, const rpc::SendReports& call);
  void handle(SessionId from, rpc::ReportWaits call, Callback<rpc::Rulings> done);

  // Operators
  void handle(SessionId from, const rpc::Resolve& call, Callback<> done);
  void handle(SessionId from, const rpc::Forget& call, Callback<> done);

  /// Aborts what is open, and refuses to begin more.
  void stop_admitting();

  /// Whatever is left needs a participant that is not connected.
  bool is_drained() const;

  void detach_all();

 private:
  friend class Desk;
  friend class Survey;

  struct Transaction {
    Transaction(Coordinator& coordinator, const TxId& id, Instant now);

    TxId id;
    Protocol protocol;
    std::optional<Isolation> isolation;
    std::optional<Trace> trace;
    Instant arrived;
    Instant requested;
    Instant deadline;
    io::Timer timer;
    std::optional<wal::RecordId> decision;
    /// For the request to commit, and for all who have asked since.
    Callback<rpc::Verdict> owner;
    std::vector<Callback<rpc::Verdict>> callers;
    /// The connections of services that have joined and not left.
    std::vector<SessionId> visitors;
  };

  /// A prepared branch whose log this is not.
  struct Foreign {
    Instant reported;
    std::set<std::string> participants;
  };

  // The life of a transaction
  Transaction* find(const TxId& id);
  Transaction& add(const TxId& id, Instant now);
  std::vector<TxId> ids_in_progress() const;
  void carry_out(Transaction& tx, const Effects& effects);
  void note_outcome(const TxId& id, const rpc::Verdict& verdict,
                    const std::optional<Trace>& trace = {});
  void note_heuristic(const TxId& id, Outcome decided, const std::string& resource);
  void abort(Transaction& tx, Failure cause);
  void on_timer(Transaction& tx);
  rpc::Verdict verdict_of(const Transaction& tx) const;

  // Decisions
  void force_decision(Transaction& tx);
  void recover();
  Transaction& take_up(const TxId& id);
  Outcome ruling_on(const TxId& id);
  rpc::Verdict verdict_of(const TxId& id,
                          const std::optional<std::vector<std::string>>& writers = {});
  std::vector<Participant*> keepers_to_ask(const TxId& id,
                                           const std::optional<std::vector<std::string>>& writers);
  Transaction* find_or_inquire(const TxId& id,
                               const std::optional<std::vector<std::string>>& writers = {});

  // Clients
  Result<> check_room() const;
  void abort_if_open(const TxId& id, const rpc::Verdict& verdict,
                     const std::optional<Trace>& trace);
  Result<Transaction*> find_visited(const TxId& id, SessionId visitor);
  void enlist(Transaction& tx, SessionId from, const std::vector<rpc::Enlistment>& list,
              Effects& out);
  void answer_visitor(Transaction& tx, const Effects& effects, Callback<> done);
  void tell_aborted(const TxId& id, const std::string& resource);

  // Participants
  void detach(Directory::Entry& entry, const std::string& why);
  void dismiss(Directory::Entry& deputy);
  void on_absent(Directory::Entry& entry);
  void tell_all(void (Protocol::*event)(const Participant&, Effects&), const Participant& who);
  void on_report(Directory::Entry& from, const rpc::Report& report);
  void on_one_phase_commit(Directory::Entry& from, const TxId& id);
  void let_forget(Directory::Entry& resource, const TxId& id);
  void resolve_in_doubt(Directory::Entry& from, const TxId& id);
  void tell_outcome(Directory::Entry& resource, const TxId& id, Outcome outcome);
  void on_disagreement(Directory::Entry& from, const TxId& id);
  void clear_foreign(const std::string& resource);
  void note_foreign(const std::string& resource, const TxId& id, Instant since);
  rpc::Rulings rule_on(const std::string& resource, std::vector<LockWait> waits);
  std::vector<rpc::Bulletin> bulletins();
  bool is_past_waiting(const TxId& id);
  bool has_delegated_to(const Participant& who) const;

  // Operators
  void resolve_foreign(const Forced& order, Callback<> done);
  Result<> abort_for_operator(const TxId& id);
  void give_up_on_absentees(const TxId& id, Callback<> done);

  io::Loop& loop_;
  wal::Log& log_;
  Settings settings_;
  Ledger ledger_;
  Heuristics heuristics_;
  Resolutions resolutions_{log_};
  Tally tally_{loop_};
  Directory directory_;
  deadlock::Detector deadlocks_{static_cast<std::int64_t>(loop_.random())};
  rpc::RecentAborts aborts_;
  boost::unordered_flat_map<TxId, std::unique_ptr<Transaction>> transactions_;
  /// Those that services have joined, while they are open.
  std::set<TxId> shared_;
  std::map<TxId, Foreign> foreign_;
  bool is_admitting_ = true;
};

}  // namespace assent::commit
