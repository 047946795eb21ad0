#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/locks.h>
#include <assent/result.h>
#include <assent/status.h>

/// The IDL as plain structs; assent.thrift has the commentary, and a test keeps the two in step.
/// A call is the struct of its arguments, with the name of its `method` and the type of its
/// `Reply`.
namespace assent::rpc {

using std::chrono::microseconds;
using std::chrono::milliseconds;

inline constexpr std::int32_t protocol_version = 1;
inline constexpr std::chrono::seconds default_timeout{60};

/// The `Reply` of a call that gets none.
struct OneWay {};

struct Welcome {
  LogId log{};
  Epoch epoch{};
  SessionId session{};
  std::int64_t sequence = 0;
};
BOOST_DESCRIBE_STRUCT(Welcome, (), (log, epoch, session, sequence))

struct Purpose {
  LogId log{};
  bool any_node = false;
};
BOOST_DESCRIBE_STRUCT(Purpose, (), (log, any_node))

struct Hello {
  static constexpr std::string_view method = "hello";
  using Reply = Welcome;
  std::int32_t version = 0;
  std::string credential;
  milliseconds patience{};
  std::int64_t client = 0;
  std::optional<Purpose> purpose;
};
BOOST_DESCRIBE_STRUCT(Hello, (), (version, credential, patience, client, purpose))

struct Ping {
  static constexpr std::string_view method = "ping";
  using Reply = Nothing;
};
BOOST_DESCRIBE_STRUCT(Ping, (), ())

// Stores

struct Work {
  std::string resource;
  TxId tx;
  BranchId branch = BranchId::none;
  milliseconds timeout = default_timeout;
  std::optional<Isolation> isolation;
  microseconds born{};
  bool joined = false;
  std::optional<milliseconds> lock_timeout;
  std::optional<std::int64_t> permit;
  std::optional<std::string> trace;
  std::optional<bool> is_under_way;
};
BOOST_DESCRIBE_STRUCT(Work, (),
                      (resource, tx, branch, timeout, isolation, born, joined, lock_timeout, permit,
                       trace, is_under_way))

struct Value {
  BranchId branch = BranchId::none;
  std::optional<std::string> value;
};
BOOST_DESCRIBE_STRUCT(Value, (), (branch, value))

struct Page {
  BranchId branch = BranchId::none;
  std::vector<Row> rows;
  std::optional<std::string> resume;
};
BOOST_DESCRIBE_STRUCT(Page, (), (branch, rows, resume))

struct Grant {
  BranchId branch = BranchId::none;
  bool granted = false;
};
BOOST_DESCRIBE_STRUCT(Grant, (), (branch, granted))

struct Get {
  static constexpr std::string_view method = "get";
  using Reply = Value;
  Work work;
  std::string key;
  bool for_update = false;
};
BOOST_DESCRIBE_STRUCT(Get, (), (work, key, for_update))

struct Put {
  static constexpr std::string_view method = "put";
  using Reply = Value;
  Work work;
  std::string key;
  std::string value;
};
BOOST_DESCRIBE_STRUCT(Put, (), (work, key, value))

struct Remove {
  static constexpr std::string_view method = "remove";
  using Reply = Value;
  Work work;
  std::string key;
};
BOOST_DESCRIBE_STRUCT(Remove, (), (work, key))

struct Add {
  static constexpr std::string_view method = "add";
  using Reply = Value;
  Work work;
  std::string key;
  std::int64_t amount = 0;
};
BOOST_DESCRIBE_STRUCT(Add, (), (work, key, amount))

struct Scan {
  static constexpr std::string_view method = "scan";
  using Reply = Page;
  Work work;
  std::string start;
  std::string stop;
  std::int64_t limit = 0;
  bool skip_locked = false;
};
BOOST_DESCRIBE_STRUCT(Scan, (), (work, start, stop, limit, skip_locked))

/// How the names of built-in resources start.
inline constexpr std::string_view reserved_prefix = "assent.";

/// The store, in every coordinator, whose locks are the named locks.
inline constexpr std::string_view named_locks = "assent.locks";

struct TakeLock {
  static constexpr std::string_view method = "lock";
  using Reply = Grant;
  Work work;
  Lock lock;
  bool only_if_free = false;
  bool guards_reads = false;
};
BOOST_DESCRIBE_STRUCT(TakeLock, (), (work, lock, only_if_free, guards_reads))

struct Abandon {
  static constexpr std::string_view method = "abandon";
  using Reply = OneWay;
  std::string resource;
  TxId tx;
  std::optional<std::int64_t> permit;
};
BOOST_DESCRIBE_STRUCT(Abandon, (), (resource, tx, permit))

// Clients of the coordinator

enum class EnlistmentRole : std::uint8_t { writer, reader, prepared };
BOOST_DESCRIBE_ENUM(EnlistmentRole, writer, reader, prepared)

struct Enlistment {
  std::string resource;
  BranchId branch = BranchId::none;
  EnlistmentRole role = EnlistmentRole::writer;
};
BOOST_DESCRIBE_STRUCT(Enlistment, (), (resource, branch, role))

struct LastLock {
  Work work;
  Lock lock;
};
BOOST_DESCRIBE_STRUCT(LastLock, (), (work, lock))

struct Verdict {
  Outcome outcome = Outcome::unknown;
  std::optional<Failure> cause;
};
BOOST_DESCRIBE_STRUCT(Verdict, (), (outcome, cause))

struct Locate {
  static constexpr std::string_view method = "locate";
  using Reply = std::string;
  std::string resource;
};
BOOST_DESCRIBE_STRUCT(Locate, (), (resource))

struct Commit {
  static constexpr std::string_view method = "commit";
  using Reply = Verdict;
  TxId tx;
  std::vector<Enlistment> enlistments;
  milliseconds timeout = default_timeout;
  std::optional<Isolation> isolation;
  std::vector<LastLock> locks;
  std::optional<std::string> trace;
};
BOOST_DESCRIBE_STRUCT(Commit, (), (tx, enlistments, timeout, isolation, locks, trace))

struct Abort {
  static constexpr std::string_view method = "abort";
  using Reply = Verdict;
  TxId tx;
  std::vector<std::string> resources;
  std::optional<Failure> cause;
  std::optional<std::vector<std::string>> writers;
  std::optional<std::int64_t> seal;
  std::optional<std::string> trace;
};
BOOST_DESCRIBE_STRUCT(Abort, (), (tx, resources, cause, writers, seal, trace))

struct Refusal {
  TxId tx;
  std::optional<std::string> trace;
};
BOOST_DESCRIBE_STRUCT(Refusal, (), (tx, trace))

struct AbortRefused {
  static constexpr std::string_view method = "abort_refused";
  using Reply = OneWay;
  std::vector<Refusal> refusals;
  Failure cause;
};
BOOST_DESCRIBE_STRUCT(AbortRefused, (), (refusals, cause))

struct AskOutcome {
  static constexpr std::string_view method = "outcome";
  using Reply = Verdict;
  TxId tx;
  bool wait = false;
};
BOOST_DESCRIBE_STRUCT(AskOutcome, (), (tx, wait))

struct Join {
  static constexpr std::string_view method = "join";
  using Reply = Nothing;
  TxId tx;
  milliseconds timeout = default_timeout;
  std::optional<Isolation> isolation;
  std::optional<std::int64_t> seal;
  std::optional<std::string> trace;
};
BOOST_DESCRIBE_STRUCT(Join, (), (tx, timeout, isolation, seal, trace))

struct Enlist {
  static constexpr std::string_view method = "enlist";
  using Reply = std::int64_t;
  TxId tx;
  std::string resource;
};
BOOST_DESCRIBE_STRUCT(Enlist, (), (tx, resource))

struct Leave {
  static constexpr std::string_view method = "leave";
  using Reply = Nothing;
  TxId tx;
  std::vector<Enlistment> enlistments;
  bool watching = false;
  std::vector<LastLock> locks;
};
BOOST_DESCRIBE_STRUCT(Leave, (), (tx, enlistments, watching, locks))

// Participants

struct Attachment {
  std::string resource;
  std::int64_t run = 0;
  std::int64_t identity = 0;
  std::optional<std::string> address;
  bool hides_gap = false;
  bool one_phase = false;
  std::vector<TxId> prepared;
  std::vector<TxId> committed;
  bool replaces = false;
  std::vector<Isolation> levels;
  bool commits_last = false;
  bool is_deputy = false;
};
BOOST_DESCRIBE_STRUCT(Attachment, (),
                      (resource, run, identity, address, hides_gap, one_phase, prepared, committed,
                       replaces, levels, commits_last, is_deputy))

enum class Action : std::uint8_t { prepare, commit, abort, commit_one_phase, forget };
BOOST_DESCRIBE_ENUM(Action, prepare, commit, abort, commit_one_phase, forget)

struct Command {
  Action action = Action::prepare;
  TxId tx;
  BranchId branch = BranchId::none;
  std::optional<bool> is_forced;
};
BOOST_DESCRIBE_STRUCT(Command, (), (action, tx, branch, is_forced))

enum class Answer : std::uint8_t { no, yes, read_only, committed, handed_over, heuristic };
BOOST_DESCRIBE_ENUM(Answer, no, yes, read_only, committed, handed_over, heuristic)

struct Report {
  TxId tx;
  Answer answer = Answer::no;
  std::optional<Failure> cause;
  std::optional<BranchId> receipt;
};
BOOST_DESCRIBE_STRUCT(Report, (), (tx, answer, cause, receipt))

struct Attach {
  static constexpr std::string_view method = "attach";
  using Reply = Nothing;
  Attachment attachment;
};
BOOST_DESCRIBE_STRUCT(Attach, (), (attachment))

struct Poll {
  static constexpr std::string_view method = "poll";
  using Reply = std::vector<Command>;
  std::string resource;
  std::optional<milliseconds> wait;
};
BOOST_DESCRIBE_STRUCT(Poll, (), (resource, wait))

struct SendReports {
  static constexpr std::string_view method = "report";
  using Reply = OneWay;
  std::string resource;
  std::vector<Report> reports;
};
BOOST_DESCRIBE_STRUCT(SendReports, (), (resource, reports))

struct Ruling {
  Ticket wait{};
  std::optional<Failure> refusal;
};
BOOST_DESCRIBE_STRUCT(Ruling, (), (wait, refusal))

struct Reading {
  std::int64_t detector = 0;
  std::int64_t moment = 0;
};
BOOST_DESCRIBE_STRUCT(Reading, (), (detector, moment))

struct Bulletin {
  std::string resource;
  Reading arrived;
  std::vector<Reading> made_after;
  std::vector<LockWait> waits;
};
BOOST_DESCRIBE_STRUCT(Bulletin, (), (resource, arrived, made_after, waits))

struct Rulings {
  std::vector<Ruling> rulings;
  bool is_urgent = false;
  std::vector<Bulletin> bulletins;
};
BOOST_DESCRIBE_STRUCT(Rulings, (), (rulings, is_urgent, bulletins))

struct ReportWaits {
  static constexpr std::string_view method = "report_waits";
  using Reply = Rulings;
  std::string resource;
  std::vector<LockWait> waits;
  std::optional<std::vector<Bulletin>> bulletins;
};
BOOST_DESCRIBE_STRUCT(ReportWaits, (), (resource, waits, bulletins))

// Deputies

struct Approval {
  std::string lock_prefix;
  std::int32_t gate = 0;
};
BOOST_DESCRIBE_STRUCT(Approval, (), (lock_prefix, gate))

struct CheckDatabase {
  static constexpr std::string_view method = "check_database";
  using Reply = Approval;
  std::string resource;
  std::string database;
  std::string role;
};
BOOST_DESCRIBE_STRUCT(CheckDatabase, (), (resource, database, role))

struct Activity {
  TxId tx;
  microseconds born{};
  std::int64_t connection = 0;
  Ticket statement{};

  bool is_running() const { return statement != Ticket{}; }
  friend bool operator==(const Activity&, const Activity&) = default;
};
BOOST_DESCRIBE_STRUCT(Activity, (), (tx, born, connection, statement))

struct ReportActivity {
  static constexpr std::string_view method = "report_activity";
  using Reply = Rulings;
  std::string resource;
  std::vector<Activity> branches;
};
BOOST_DESCRIBE_STRUCT(ReportActivity, (), (resource, branches))

/// As SQL spells it.
std::string_view name_of(std::optional<Isolation> level);

/// Refuses a transaction's level if it is not one of the resource's.
Result<> check_level(std::optional<Isolation> level, std::string_view resource,
                     const std::vector<Isolation>& levels);

/// Refuses a part of a transaction whose level is not the whole's.
Result<> check_same_level(std::optional<Isolation> part, std::optional<Isolation> whole);

/// Refuses a resource name that breaks the IDL's rule.
Result<> check_name(std::string_view name);

/// Refuses one that only a built-in resource may have.
Result<> check_unreserved(std::string_view name);

/// Refuses a timeout that is not positive, or is over the limit.
Result<> check_timeout(milliseconds timeout);

}  // namespace assent::rpc
