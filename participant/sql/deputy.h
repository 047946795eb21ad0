#pragma once

#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include <assent/client/agent.h>

#include "activity_reporter.h"
#include "pool.h"

namespace assent::sql {

/// Statements to run, or else a function to lend the connection to.
struct Request {
  std::vector<Statement> statements;
  /// The vote is next, and they may wait to go with it.
  bool rides_on_the_vote = false;
  Connection::Borrower borrower;
  /// What the borrower threw.
  std::exception_ptr thrown;
  /// If the failure is the request's own fault, what its caller is thrown.
  std::exception_ptr fault;
};

/// One process's branches in one database. Each has a connection from its first statement to its
/// end, and is finished on that connection, or else handed over to the server's keeper.
class Deputy final : public host::Backend,
                     private ActivityReporter::Subject,
                     private rpc::Link::Observer {
 public:
  /// What is settled about a branch before its first statement.
  struct Plan {
    Connection::Opening opening;
    std::chrono::microseconds born{};
    Instant deadline;
    Pool::Standing standing = Pool::Standing::newcomer;
    /// It has named locks on the database.
    bool is_guarded = false;
  };

  Deputy(client::Agent& agent, Source source, std::size_t connections);
  Deputy(const Deputy&) = delete;
  Deputy& operator=(const Deputy&) = delete;
  ~Deputy() override { agent_.coordinator().remove(*this); }

  const Source& source() const { return source_; }

  /// How the names of the locks that stand for this database start. It is known once `learn_prefix`
  /// has succeeded, or a statement has run.
  const std::string& lock_prefix() const { return approval_.lock_prefix; }
  void learn_prefix(Callback<> done);

  static const Plan* plan_of(host::Branch& branch);
  void set_plan(host::Branch& branch, const Plan& plan);
  static bool has_written(host::Branch& branch);

  /// Runs after the branch's earlier requests. A failure ends the branch. The branch must have a
  /// plan.
  void run(host::Branch& branch, std::shared_ptr<Request> request, Callback<Rows> done);

  Traits traits() const override;
  void recover(host::Host& host) override { host_ = &host; }
  void prepare(host::Branch& branch) override;
  void commit(host::Branch& branch) override;
  void abort(host::Branch& branch) override;
  void commit_one_phase(host::Branch& branch) override;
  void interrupt(host::Branch& branch, const Failure& why) override;
  std::vector<std::unique_ptr<io::Worker>> shut_down() override;

 private:
  using Unlinks = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

  struct Job {
    std::shared_ptr<Request> request;
    Callback<Rows> done;
  };

  struct Session final : host::Workspace, boost::intrusive::list_base_hook<Unlinks> {
    Session(Deputy& deputy, host::Branch& branch, const Plan& plan);
    Connection* connection() const { return claim ? claim->connection() : nullptr; }

    host::Branch& branch;
    Plan plan;
    std::optional<Pool::Claim> claim;
    Instant connected;
    /// The first is the one in progress.
    std::list<Job> jobs;
    std::shared_ptr<Request> rider;
    bool has_run = false;
    bool has_written = false;
    bool is_prepared = false;
    /// Set while the connection is in a call.
    Ticket call{};
    Instant called;
    std::optional<Failure> interruption;
    int cancels = 0;
    io::Timer next_cancel;
  };

  static Session* session_of(host::Branch& branch);
  void check(const Whereabouts& whereabouts, Callback<> done);
  void claim_connection(Session& session);
  void start_job(Session& session);
  void finish_job(Session& session, Rows rows);
  void on_job_done(Session& session, Result<Rows> result);
  Failure blame(const Session& session, Request& request, const Result<Rows>& result) const;
  void start_call(Session& session);
  template <class T>
  void end_call(Session& session, const Result<T>& result);
  void end(Session& session, Connection::Ending ending, Callback<> done);
  bool needs_a_vote(host::Branch& branch);
  void finish_prepared(Session& session, Connection::Ending ending);
  void cancel(Session& session);
  Failure named(const Failure& failure) const;

  std::optional<std::vector<rpc::Activity>> activity(Instant before) override;
  void refuse(Ticket statement, const Failure& why) override;
  void on_connected() override {}
  void on_disconnected() override;

  client::Agent& agent_;
  Source source_;
  host::Host* host_ = nullptr;
  rpc::Approval approval_;
  /// These hold for one connection to the coordinator.
  bool knows_prefix_ = false;
  std::string approved_instance_;
  /// Starts at random, so that no two processes share a ticket.
  std::int64_t last_call_;
  boost::intrusive::list<Session, boost::intrusive::constant_time_size<false>> connected_;
  Pool pool_;
  ActivityReporter reporter_;
  io::Lifetime lifetime_;
};

}  // namespace assent::sql
