/**
 * The Assent wire protocol, version 1: Thrift's binary protocol in frames, over TCP or TLS.
 *
 * Call `hello` first. Any number of calls may then be in flight on the connection, and replies
 * may come in any order, each with the sequence id of its call. Nothing is sent unrequested.
 * docs/protocol.md tells how the calls fit together.
 */

namespace * assent_protocol

const i32 PROTOCOL_VERSION = 1

/**
 * Names a transaction for ever. A client mints one from its `Welcome` and a sequence number that
 * it has not used on that connection, counting up from the welcome's.
 */
struct TxId {
  /** The random identity of the coordinator's log. */
  1: i64 log
  /** Raised each time that the coordinator starts. */
  2: i32 epoch
  /** The connection that owns the transaction. */
  3: i64 session
  4: i64 sequence
}

enum ErrorKind {
  /** The transaction did not commit, and running it again may work. */
  ABORTED = 0
  /** Aborted to break a cycle of lock waits. Run it again at once. */
  DEADLOCK = 1
  /** The transaction outlived its timeout. */
  TIMEOUT = 2
  /** A party cannot be reached, or is shutting down. */
  UNAVAILABLE = 3
  /** A limit on open work is reached, or the server cannot keep up. Try again later. */
  OVERLOADED = 4
  /** The request is wrong, and would be wrong again. */
  INVALID = 5
  /** The credential is wrong or may not do this, or the protocol version was refused. */
  DENIED = 6
  /** The transaction may have committed. Never run it again; ask for its outcome. */
  UNKNOWN_OUTCOME = 7
  /** Someone finished a part of the transaction by hand, the other way from the rest. */
  HEURISTIC = 8
  /** The owner does not hold the lease, or no longer does. */
  LEASE_LOST = 9
}

exception Failure {
  1: ErrorKind kind
  2: string message
}

/**
 * Where the transaction ids of this connection start. From a store it is all zero, and from a node that
 * does not lead its group, all but `log`.
 */
struct Welcome {
  1: i64 log
  2: i32 epoch
  3: i64 session
  /** It says which credential the ids belong to. */
  4: i64 sequence
}

/** What a connection is for, where there is a choice. */
struct Purpose {
  /** To a store that serves several coordinators: the `log` of the one whose credential this is. */
  1: i64 log
  /** Be let in by a node that does not lead its group, which answers only `status` and `backup`. */
  2: bool any_node
}

service Peer {
  /**
   * Must be the first call, and be answered before the next. `credential` is the line in the token
   * file, or for a store, its pass. With `patience_ms`, the server closes the connection after that
   * much silence, so the client must `ping`. `client` is zero, or a random number that it keeps when
   * it reconnects. The server then closes its earlier connection first, so that no request that was
   * delayed there can come after later ones. A node that does not lead its group answers UNAVAILABLE.
   */
  Welcome hello(1: i32 version, 2: string credential, 3: i64 patience_ms, 4: i64 client,
                5: Purpose purpose)
      throws (1: Failure failure)

  void ping() throws (1: Failure failure)
}

// ------------------------------------------------------------------------------------------------
// Looking after a server
// ------------------------------------------------------------------------------------------------

enum Outcome {
  /** This coordinator cannot say: the id is not its own, or is too old. */
  UNKNOWN = 0
  COMMITTED = 1
  ABORTED = 2
  /** Not settled yet. Ask again. */
  PENDING = 3
  /** It was decided, and then someone finished a part of it the other way. */
  HEURISTIC = 4
}

/**
 *   OPEN --> VOTING --> DECIDING --> COMMITTING --> (committed)
 *     |        |  \
 *     |        |   '--> DELEGATED --> (committed or aborted, as the one writer says)
 *     '--------'--> (aborted)
 */
enum Phase {
  /** Its owner has not asked to commit. */
  OPEN = 0
  VOTING = 1
  DELEGATED = 2
  /** The decision to commit is on its way to disk. */
  DECIDING = 3
  COMMITTING = 4
  /** Prepared at a participant for another log, or for this one since its backup was taken. */
  FOREIGN = 5
  /** Finished, but the participants listed were made to go the other way. */
  HEURISTIC = 6
  /** Only a store says these. It has voted yes, and has not heard the outcome. */
  IN_DOUBT = 7
  /** An operator finished it here, and the coordinator has yet to say how it really ended. */
  FORCED_COMMIT = 8
  FORCED_ABORT = 9
}

/** A wait for a lock, with the first few transactions that are in its way. */
struct Wait {
  1: TxId tx
  2: string resource
  3: string lock
  4: list<TxId> blockers
}

struct TxSummary {
  1: TxId tx
  2: Phase phase
  /** Since this run of the server first heard of it. */
  3: i64 age_ms
  4: list<string> participants
  /** The parties that have yet to answer. */
  5: list<string> waiting_for
  6: list<Wait> waits
  /** A W3C traceparent, as everywhere. One that is malformed is ignored. */
  7: optional string trace
}

enum Standing {
  ENLISTED = 0
  /** To vote, or to commit alone. */
  ASKED = 1
  PREPARED = 2
  FINISHED = 3
}

struct PartySummary {
  1: string name
  2: Standing standing
  3: bool is_connected
}

struct TxDetail {
  1: Outcome outcome
  2: string cause
  /** The name of the one that began it. */
  3: string credential
  4: optional TxSummary unfinished
  5: list<PartySummary> parties
  /** Others' waits for its locks. */
  6: list<Wait> holding_up
}

enum ParticipantKind {
  RESOURCE = 0
  STORE = 1
  DATABASE = 2
  BUILT_IN = 3
}

struct ParticipantSummary {
  1: string name
  2: ParticipantKind kind
  3: bool is_connected
  4: string address
  /** How many transactions are waiting for its answer. */
  5: i64 awaited_by
}

struct Deadlock {
  1: TxId victim
  2: i64 age_ms
  3: string cycle
}

/** Counts times by the first bound that they do not exceed. The last count is of the rest. */
struct Histogram {
  1: list<i64> bounds_us
  2: list<i64> counts
  3: i64 sum_us
}

struct Totals {
  1: i64 committed
  2: i64 aborted
  3: i64 deadlocks
}

enum NodeRole {
  LEADER = 0
  FOLLOWER = 1
  /** It cannot lead. It is copying the leader's data, or waiting to, or has another log. */
  LACKS_DATA = 2
  ABSENT = 3
}

struct NodeSummary {
  1: string address
  2: NodeRole role
  /** How much of the group's log it had yet to apply, when it last said. */
  3: i64 lag_entries
  4: i64 lag_bytes
}

struct GroupStatus {
  /** The one that is answering, and then the others. */
  1: list<NodeSummary> nodes
  2: i64 bytes_in_etcd
  /** Why this node could not take over now, if it could not. */
  3: string trouble
}

/** Totals and times are of this run. */
struct Status {
  /** Such as "a coordinator". */
  1: string server
  2: string version
  3: i64 log
  /** Zero from a store, and from a node that does not lead its group. */
  4: i32 epoch
  5: i64 uptime_ms
  /** It is not shutting down. A store is attached, and a node of a group leads it or could. */
  6: bool is_ready
  7: i64 connections
  8: Totals totals
  9: i64 unfinished
  /** Those of them that cannot end until an absent party is back, or an operator steps in. */
  10: i64 in_doubt
  /** From a store, the branches that were forced. */
  11: i64 heuristic
  12: i64 oldest_ms
  13: Histogram commit_time
  14: Histogram sync_time
  15: list<ParticipantSummary> participants
  /** Up to 1,000. */
  16: list<Wait> waits
  17: list<Deadlock> recent_deadlocks
  18: optional GroupStatus group
}

/** docs/security.md says what each may do. */
enum CredentialRole {
  READ_ONLY = 0
  HOST = 1
  APPLICATION = 2
  OPERATOR = 3
}

struct Credential {
  1: string name
  2: CredentialRole role
  /** Those that it may attach. */
  3: list<string> resources
  /** The server chooses it. Zero is the server's own token. */
  4: i32 number
}

/** A store answers these too, for its own branches, and needs no coordinator to. */
service Admin extends Peer {
  Status status() throws (1: Failure failure)

  /**
   * Some of the unfinished transactions after this one, in order. `with_work` adds those that the
   * coordinator knows of only by their locks.
   */
  list<TxSummary> transactions(1: TxId after, 2: bool with_work) throws (1: Failure failure)

  TxDetail transaction(1: TxId tx) throws (1: Failure failure)

  /** Ends a stuck transaction as COMMITTED or ABORTED. docs/operations.md says when it may. */
  void resolve(1: TxId tx, 2: Outcome outcome) throws (1: Failure failure)

  /** Drops the record of a heuristic outcome, or of a forced branch. */
  void forget(1: TxId tx) throws (1: Failure failure)

  /** The next piece of a backup file, which is empty at its end. Offset zero begins one. */
  binary backup(1: i64 offset) throws (1: Failure failure)

  /** What a token stands for, or its pass for `store`. */
  Credential identify(1: string shown, 2: string store) throws (1: Failure failure)
}

// ------------------------------------------------------------------------------------------------
// Stores
// ------------------------------------------------------------------------------------------------

enum Isolation {
  SERIALIZABLE = 0
  REPEATABLE_READ = 1
  READ_COMMITTED = 2
}

/** Says which transaction a piece of work belongs to. */
struct Work {
  1: string resource
  2: TxId tx
  /**
   * Zero in a transaction's first request to this resource, and then the number that the reply
   * gave. A resource that has lost the earlier work no longer knows the number, and refuses.
   */
  3: i64 branch
  /** What is left of the transaction's timeout. */
  4: i64 timeout_ms = 60000
  /** The same throughout a transaction. With none named, a store is SERIALIZABLE. */
  5: optional Isolation isolation
  /** When the scope first began, in Unix microseconds. The youngest is a deadlock's victim. */
  6: i64 born_us
  /** Set by a joined service. Otherwise the work is aborted if this connection closes. */
  7: bool joined
  /** How long this request may wait for a lock before it fails with TIMEOUT. It may be zero. */
  8: optional i64 lock_timeout_ms
  /** From a joined service: what `enlist` returned for this resource. */
  9: optional i64 permit
  10: optional string trace
  /** The transaction has work elsewhere already. Under overload, such go before new ones. */
  11: optional bool is_under_way
}

struct Value {
  1: i64 branch
  /** Absent for a missing key, and after `put` and `remove`. */
  2: optional binary value
}

struct Row {
  1: binary key
  2: binary value
}

struct Page {
  1: i64 branch
  2: list<Row> rows
  /** Where to go on from. Absent at the end of the range. */
  3: optional binary resume
}

/** UPDATE admits SHARED holders, but no second UPDATE. */
enum LockMode {
  SHARED = 0
  UPDATE = 1
  EXCLUSIVE = 2
}

struct Lock {
  1: binary key
  2: LockMode mode = LockMode.EXCLUSIVE
  /** If present, the lock is on the range [key, stop). Empty means no end. */
  3: optional binary stop
}

struct Grant {
  1: i64 branch
  2: bool granted
}

/** An ordered key-value store. Any failure aborts the transaction's work at the store. */
service Store extends Admin {
  Value get(1: Work work, 2: binary key, 3: bool for_update) throws (1: Failure failure)

  Value put(1: Work work, 2: binary key, 3: binary value) throws (1: Failure failure)

  Value remove(1: Work work, 2: binary key) throws (1: Failure failure)

  /** Adds to a value in decimal text, and returns the sum. A missing key counts as 0. */
  Value add(1: Work work, 2: binary key, 3: i64 amount) throws (1: Failure failure)

  /**
   * Reads up to `limit` rows of [start, stop). An empty `stop` or a zero `limit` is no bound. With
   * `skip_locked` it takes an update lock on each row that is free, and leaves the others out.
   */
  Page scan(1: Work work, 2: binary start, 3: binary stop, 4: i64 limit, 5: bool skip_locked)
      throws (1: Failure failure)

  /**
   * Takes a lock until the transaction ends; enlist the store as a WRITER. Named locks are those of
   * the coordinator's store "assent.locks". A lock that `guards_reads` alone may be let go as soon
   * as the commit begins, and makes the store a READER.
   */
  Grant lock(1: Work work, 2: Lock lock, 3: bool only_if_free, 4: bool guards_reads)
      throws (1: Failure failure)

  /** Drops the transaction's work, unless the store has already voted on it. */
  oneway void abandon(1: string resource, 2: TxId tx, 3: i64 permit)
}

// ------------------------------------------------------------------------------------------------
// The coordinator
// ------------------------------------------------------------------------------------------------

enum EnlistmentRole {
  WRITER = 0
  /** Expected to vote READ_ONLY. */
  READER = 1
  /** Hosted by the caller, which has already had its YES, and waits for its COMMIT by itself. */
  PREPARED = 2
}

struct Enlistment {
  1: string resource
  /** From the resource's replies; zero for one given no work; a PREPARED deputy's receipt. */
  2: i64 branch
  3: EnlistmentRole role = EnlistmentRole.WRITER
}

/** A named lock that is taken, and its store enlisted, as `commit` or `leave` begins. */
struct LastLock {
  1: Work work
  2: Lock lock
}

/** A transaction that a resource turned away as OVERLOADED. */
struct Refusal {
  1: TxId tx
  2: optional string trace
}

struct Verdict {
  1: Outcome outcome
  /** Why, for every outcome but COMMITTED. */
  2: optional Failure cause
}

/** What a participant tells the coordinator about itself, anew on every connection. */
struct Attachment {
  /** Stable across restarts: 1 to 64 letters, digits, '_', '-' and '.'. */
  1: string resource
  /** Random for each run, so that a reconnection is not taken for a rival. */
  2: i64 run
  /** Identifies the participant's data, if it can. Other data cannot attach under the same name. */
  3: i64 identity
  /** HOST:PORT of its Store service, if it has one. Empty for the coordinator's own address. */
  4: optional string address
  /** It holds locks until COMMIT is applied, so a caller need not wait for that. */
  5: bool hides_gap
  /** It understands COMMIT_ONE_PHASE and FORGET. */
  6: bool one_phase
  /** Transactions that it voted YES on and has not finished, or has finished only by force. */
  7: list<TxId> prepared
  /** Transactions that it committed in one phase and was not told to FORGET. */
  8: list<TxId> committed
  /** Attach although `identity` has changed. Whatever the old data left unfinished is lost. */
  9: bool replaces
  /** A transaction that names any other level cannot enlist it. */
  10: list<Isolation> levels
  /** It guards other resources, so its COMMIT waits for all that do not hide the gap. */
  11: bool commits_last
  /**
   * It is one of any number of processes that work in a database which the server keeps. It speaks
   * for the branches that are enlisted over this connection. When the connection closes it must drop
   * them all, and the server finishes those that are prepared.
   */
  12: bool is_deputy
}

/** Any command may be repeated. */
enum Action {
  /** Answer YES, NO or READ_ONLY. A YES must survive a crash. */
  PREPARE = 0
  /** Answer COMMITTED once that is durable, and also for a transaction already finished. */
  COMMIT = 1
  /** No answer. */
  ABORT = 2
  /** Answer COMMITTED, NO or READ_ONLY. Remember a commit durably until FORGET. */
  COMMIT_ONE_PHASE = 3
  /** No answer. It follows COMMIT_ONE_PHASE, and HEURISTIC. */
  FORGET = 4
}

struct Command {
  1: Action action
  2: TxId tx
  /** With PREPARE and COMMIT_ONE_PHASE: answer NO unless this is zero or the branch's number. */
  3: i64 branch
  /** With COMMIT and ABORT: it is an operator's guess, to be remembered as forced if you can. */
  4: optional bool is_forced
}

enum Answer {
  NO = 0
  YES = 1
  READ_ONLY = 2
  COMMITTED = 3
  /** From a deputy that has lost its hold on the branch, and leaves the command to the server. */
  HANDED_OVER = 4
  /** To COMMIT or ABORT: it was forced the other way. Remember that until FORGET. */
  HEURISTIC = 5
}

struct Report {
  1: TxId tx
  2: Answer answer
  /** With NO: passed on to the caller. */
  3: optional Failure cause
  /** From a deputy: the number that the database knows the prepared branch by. */
  4: optional i64 receipt
}

struct Blocker {
  1: TxId tx
  /** Numbers the lock or request that is in the way. A resource never reuses one in a run. */
  2: i64 ticket
  /** Otherwise it is only ahead in the line. */
  3: bool holds
}

struct LockWait {
  1: TxId tx
  2: i64 born_us
  3: i64 ticket
  /** For messages only, so it may be cut short. */
  4: Lock lock
  5: list<Blocker> blockers
}

/** To be ignored if the wait is over. */
struct Ruling {
  /** Its ticket. */
  1: i64 wait
  /** Fail the request with this. If absent, let it go ahead of those who are only in line. */
  2: optional Failure refusal
}

/** A count that one run of one coordinator had reached. */
struct Reading {
  1: i64 detector
  2: i64 moment
}

/** A report of waits, on its way from the coordinator that it was made to, to others. */
struct Bulletin {
  1: string resource
  2: Reading arrived
  3: list<Reading> made_after
  4: list<LockWait> waits
}

struct Rulings {
  1: list<Ruling> rulings
  /** There has just been a cycle, and more tend to follow: report again as soon as is cheap. */
  2: bool is_urgent
  /** Empty unless the report had `bulletins`. */
  3: list<Bulletin> bulletins
}

struct Approval {
  /** How the names of the locks that stand for the database start. */
  1: string lock_prefix
  /** Which of the database's gates is this coordinator's. docs/design.md says what they are for. */
  2: i32 gate
}

/** A deputy's branch that has been open for a while. */
struct Activity {
  1: TxId tx
  2: i64 born_us
  /** The database's number for its connection. */
  3: i64 connection
  /** The ticket of a statement that has been running for a while, or zero. */
  4: i64 statement
}

// ------------------------------------------------------------------------------------------------
// Lease locks
// ------------------------------------------------------------------------------------------------

/** How far a request for a lease has come. FINISHED is a success, and TIMEOUT a failure. */
enum LeaseState {
  WAITING = 0
  FINISHED = 1
  TIMEOUT = 2
}

struct LeaseReply {
  1: i64 branch
  /** The fencing token, which is higher for each grant. */
  2: i64 token
  /** It will not expire until this long after the request was sent. */
  3: i64 valid_for_us
  4: LeaseState state
}

/** A holder, whose request is FINISHED, or a waiter. */
struct LeaseClaim {
  1: binary key
  2: binary owner
  3: LeaseState state
  4: i64 token
  /** Until it expires, or gives up. */
  5: i64 time_left_ms
}

/**
 * With `work`, a call is part of that transaction, which must enlist "assent.leases" as a WRITER.
 * Without, it takes effect at once, and is harmless to repeat. A `token` of zero is whichever the
 * owner has.
 */
service Leases extends Store {
  /**
   * Waits in line for `attempts - 1` delays, or until this connection closes. `request` is any number
   * that the owner has not used, or zero, and stays the same in a repeat.
   */
  LeaseReply lock_lease(1: Work work, 2: binary key, 3: binary owner, 4: i64 max_duration_ms,
                        5: i32 attempts = 1, 6: i64 delay_ms, 7: i64 request)
      throws (1: Failure failure)

  /** Takes a request out of line; or if it was what got its owner the lease, releases that. */
  void withdraw_lease(1: binary key, 2: binary owner, 3: i64 request) throws (1: Failure failure)

  LeaseReply renew_lease(1: binary key, 2: binary owner, 3: i64 token, 4: i64 max_duration_ms)
      throws (1: Failure failure)

  /** A repeat fails with LEASE_LOST, and changes nothing. */
  LeaseReply unlock_lease(1: Work work, 2: binary key, 3: binary owner, 4: i64 token)
      throws (1: Failure failure)

  /** The transaction commits only if the lease is still held. */
  LeaseReply require_lease(1: Work work, 2: binary key, 3: binary owner, 4: i64 token)
      throws (1: Failure failure)

  /** Ends anyone's lease, and logs that. */
  void break_lease(1: binary key, 2: string reason) throws (1: Failure failure)

  /** The claims on some of the keys after this one, in order. */
  list<LeaseClaim> leases(1: binary after) throws (1: Failure failure)
}

// ------------------------------------------------------------------------------------------------
// Conversations
// ------------------------------------------------------------------------------------------------

enum MessageKind {
  DATA = 0
  /** The other side has ended the dialog. */
  ENDED = 1
  /** It has done so with an error; or, with the code -1, the lifetime has run out. */
  ERROR = 2
  TIMER = 3
}

struct Message {
  /** The receiver's own end, and its group. */
  1: i64 dialog
  2: binary group
  /** The queue of the other side. */
  3: string sender
  4: MessageKind kind
  /**
   * Counts the other side's DATA from 1. When it ends the dialog: the last of ours that it received,
   * or that an operator discarded.
   */
  5: i64 sequence
  6: binary type
  7: binary body
  8: i32 error_code
}

struct Begun {
  1: i64 branch
  2: i64 dialog
  3: binary group
  /** The dialog is open, and the other side's queue is far from full. See `amend`. */
  4: bool is_clear
}

struct Accepted {
  1: i64 branch
  /** False from `send` if the other side has ended or the lifetime has run out. Nothing is sent. */
  2: bool is_sent
  3: bool is_clear
}

struct Delivery {
  1: i64 branch
  /** Empty if no group was ready. */
  2: binary group
  3: optional binary state
  4: list<Message> messages
  /** Of the dialogs of all the messages. */
  5: bool is_clear
  /** The time by which timers are counted. It runs only while the server does. */
  6: i64 clock_us
}

enum Farewell {
  NORMAL = 0
  ERROR = 1
  /** The other side is told nothing. */
  CLEAN_UP = 2
  /**
   * The same, unless the end has DATA to receive by the commit. If it is the last in a group that the
   * server named, the group's state goes too.
   */
  EXPIRE = 3
}

/** The arguments of the calls of these names, for `amend`. Their `work` is left out. */
struct Send {
  1: Work work
  2: i64 dialog
  3: binary type
  4: binary body
  5: bool was_clear
}

struct SetTimer {
  1: Work work
  2: i64 dialog
  3: optional i64 delay_ms
}

struct SetState {
  1: Work work
  2: string queue
  3: binary group
  4: optional binary state
  5: optional i64 lifetime_ms
}

struct EndDialog {
  1: Work work
  2: i64 dialog
  3: Farewell farewell
  4: i32 error_code
  5: binary text
}

struct QueueSummary {
  1: string name
  2: i64 messages
  3: i64 bytes
  4: i64 oldest_ms
  5: i64 dialogs
  6: i64 half_ended
  7: i64 parked
}

struct ParkedGroup {
  1: binary group
  2: i64 messages
  3: string reason
}

enum Discard {
  NOTHING = 0
  FIRST_MESSAGE = 1
  ALL_MESSAGES = 2
}

struct HalfEnded {
  1: list<i64> dialogs
  /** Where to go on from. Absent at the end. */
  2: optional binary resume
}

/**
 * A call with `work` locks its group until the transaction ends, and takes effect as that commits. The
 * transaction must enlist "assent.queues" as a WRITER. A `dialog` of zero is none.
 */
service Conversations extends Leases {
  /** Or changes its limits. A limit that is left out stays as it is. */
  void create_queue(1: string queue, 2: i64 max_messages, 3: i64 max_bytes)
      throws (1: Failure failure)

  /** With neither `group` nor `related`, it is in a new group. */
  Begun begin_dialog(1: Work work, 2: string queue, 3: string target, 4: binary group,
                     5: i64 related, 6: i32 priority = 5, 7: i64 lifetime_ms)
      throws (1: Failure failure)

  /** With `was_clear`, it counts as sent when the transaction was last told `is_clear`. */
  Accepted send(1: Work work, 2: i64 dialog, 3: binary type, 4: binary body, 5: bool was_clear)
      throws (1: Failure failure)

  /**
   * Messages of one group that no other transaction has locked. With `eases_off`, only one from a group
   * that has just failed. With `reserves`, an abort leaves the group to this connection for up to a
   * minute: until it is locked again, `receive` gives it only to those who name it. If the minute runs
   * out after a failure that counts, the group is parked.
   */
  Delivery receive(1: Work work, 2: string queue, 3: i32 max_messages = 1, 4: i64 wait_ms, 5: binary group,
                   6: i64 dialog, 7: bool eases_off, 8: bool reserves)
      throws (1: Failure failure)

  /** Locks the next group that is ready, and consumes nothing. */
  Delivery next_group(1: Work work, 2: string queue, 3: i64 wait_ms) throws (1: Failure failure)

  Accepted end_dialog(1: Work work, 2: i64 dialog, 3: Farewell farewell, 4: i32 error_code,
                      5: binary text) throws (1: Failure failure)

  Accepted move_dialog(1: Work work, 2: i64 dialog, 3: binary group) throws (1: Failure failure)

  /** With no delay, cancels it. */
  Accepted set_timer(1: Work work, 2: i64 dialog, 3: i64 delay_ms) throws (1: Failure failure)

  Value get_state(1: Work work, 2: string queue, 3: binary group) throws (1: Failure failure)

  /** With no state, deletes it. With a lifetime, it is deleted that long after the commit. */
  Accepted set_state(1: Work work, 2: string queue, 3: binary group, 4: binary state,
                     5: i64 lifetime_ms) throws (1: Failure failure)

  /**
   * Makes those calls in that order, for groups that the transaction has locked already. A failure
   * aborts it, so `commit` may follow on the same connection with no wait.
   */
  oneway void amend(1: Work work, 2: list<Send> sent, 3: list<SetTimer> timed,
                    4: list<SetState> stated, 5: list<EndDialog> ended)

  /**
   * Counts a failure that was the receiver's own. Send it before the abort. A connection that closes
   * with a group in hand is counted without this.
   */
  oneway void note_failure(1: string queue, 2: binary group, 3: string reason)

  /** These two give some of those after the one named, in order. */
  list<QueueSummary> queues(1: string after) throws (1: Failure failure)

  list<ParkedGroup> parked(1: string queue, 2: binary after) throws (1: Failure failure)

  void unpark(1: string queue, 2: binary group, 3: Discard discard) throws (1: Failure failure)

  /** Ends that have been half-ended for that long, and have no DATA left to receive. */
  HalfEnded half_ended(1: string queue, 2: i64 older_than_ms, 3: binary resume)
      throws (1: Failure failure)
}

// ------------------------------------------------------------------------------------------------
// Orchestrations
// ------------------------------------------------------------------------------------------------

enum InstanceStatus {
  RUNNING = 0
  SUSPENDED = 1
  FINISHED = 2
  TERMINATED = 3
}

struct HistoryEntry {
  /** Since 1970, by the clock of the process that made it. */
  1: i64 time_ms
  2: string text
}

struct Instance {
  1: binary id
  2: InstanceStatus status
  /** Why it is suspended or terminated. */
  3: string reason
  /** JSON. That of a finished instance is its result. */
  4: binary state
  /** The shapes that it is in, from the outside inwards. */
  5: list<string> position
  /** Runs in a row of the present shape that have failed. */
  6: i32 attempts
  /** The latest few entries. */
  7: list<HistoryEntry> history
}

struct Started {
  1: i64 branch
  /** False if an instance with that id exists, which is left as it is. */
  2: bool is_new
}

struct InstancePage {
  /** With no state or history. */
  1: list<Instance> instances
  /** Where to go on from. Absent at the end. */
  2: optional binary resume
}

/** Events of one type and key that no instance has taken. */
struct UnclaimedEvents {
  1: string type
  2: binary key
  3: i32 count
}

struct EventPage {
  1: list<UnclaimedEvents> events
  /** Where to go on from. Absent at the end. */
  2: optional binary resume
}

/** One shape, in a list that has each before those inside it. */
struct OutlineEntry {
  1: string name
  2: string kind
  3: i32 depth
  /** The part of the shape around it that it is in, such as "otherwise". Empty for the body. */
  4: string part
}

/** A call with `work` is work at "assent.queues". */
service Orchestrations extends Conversations {
  /** For workers, as they start. The outline is only for drawing. */
  void declare_orchestration(1: string orchestration, 2: list<OutlineEntry> outline)
      throws (1: Failure failure)

  list<OutlineEntry> outline(1: string orchestration) throws (1: Failure failure)

  /** Unless it `declares` it, the orchestration must be one that a worker or caller has declared. */
  Started start_instance(1: Work work, 2: string orchestration, 3: binary id, 4: binary state,
                         5: bool declares) throws (1: Failure failure)

  /** Gives the instance as soon as it is not RUNNING, or else after the wait. */
  Instance await_instance(1: string orchestration, 2: binary id, 3: i64 wait_ms)
      throws (1: Failure failure)

  /** A page may be empty and still have a `resume`. */
  InstancePage instances(1: string orchestration, 2: InstanceStatus status, 3: binary resume)
      throws (1: Failure failure)

  /** In pages, as for `instances`. */
  EventPage events(1: string orchestration, 2: binary resume) throws (1: Failure failure)

  /** For the first instance that waits for this type and key, now or later. */
  Accepted publish(1: Work work, 2: string orchestration, 3: string type, 4: binary key,
                   5: binary body) throws (1: Failure failure)

  /** For operators. Discards those that no instance has taken. */
  Accepted drop_events(1: Work work, 2: string orchestration, 3: string type, 4: binary key)
      throws (1: Failure failure)

  /**
   * For workers. Consumes the oldest event, or with `peek_past` only shows the one after that many.
   * If there is none, the next wakes the dialog `waiter`.
   */
  Value take_event(1: Work work, 2: string orchestration, 3: string type, 4: binary key,
                   5: i64 waiter, 6: i32 peek_past) throws (1: Failure failure)
}

/** Also a Store, for the stores that the coordinator hosts. */
service Coordinator extends Orchestrations {
  /** HOST:PORT of a store, or an empty string for one that is served on this connection. */
  string locate(1: string resource) throws (1: Failure failure)

  /**
   * Commits a transaction minted on this connection. If the reply is lost or says PENDING, call
   * `abort` on any connection to learn the outcome.
   */
  Verdict commit(1: TxId tx, 2: list<Enlistment> enlistments, 3: i64 timeout_ms = 60000,
                 4: Isolation isolation, 5: list<LastLock> locks, 6: string trace)
      throws (1: Failure failure)

  /**
   * Aborts the transaction unless its commit has begun, and gives its outcome either way. If it
   * is aborted, `resources` are told. If you know all of its `writers`, give them: after a restart,
   * the answer then waits for no other store to attach. A joined service gives the token's `seal`.
   */
  Verdict abort(1: TxId tx, 2: list<string> resources, 3: Failure cause, 4: list<string> writers,
                5: i64 seal, 6: string trace) throws (1: Failure failure)

  /**
   * `abort` for up to 1,024 at once, at a cost that an overloaded server can bear. It passes over
   * any id that was not minted on this connection. Only the resources of joined services are told,
   * so send `abandon` to each other store that has taken the transaction's work.
   */
  oneway void abort_refused(1: list<Refusal> refusals, 2: Failure cause)

  /** Changes nothing. With `wait`, a transaction in progress here is waited for. */
  Verdict outcome(1: TxId tx, 2: bool wait) throws (1: Failure failure)

  /** Joins another connection's transaction, which cannot commit until the matching `leave`. */
  void join(1: TxId tx, 2: i64 timeout_ms = 60000, 3: Isolation isolation, 4: i64 seal,
            5: string trace) throws (1: Failure failure)

  /**
   * Announces a resource before a joined service uses it, so that an abort will reach it. Returns the
   * permit for its work there.
   */
  i64 enlist(1: TxId tx, 2: string resource) throws (1: Failure failure)

  /** Ends a joined service's part. Set `watching` if it will act on the outcome. */
  void leave(1: TxId tx, 2: list<Enlistment> enlistments, 3: bool watching, 4: list<LastLock> locks)
      throws (1: Failure failure)

  /** Makes this connection the host of a resource. */
  void attach(1: Attachment attachment) throws (1: Failure failure)

  /** Waits for commands. If `wait_ms` is sent, returns an empty list after that long. */
  list<Command> poll(1: string resource, 2: i64 wait_ms) throws (1: Failure failure)

  oneway void report(1: string resource, 2: list<Report> reports)

  /**
   * All of an attached resource's longer lock waits, for finding deadlocks. Repeat it every 10 ms or
   * so, and once more when there are none. Look at the waits only after the last call has returned.
   * A resource that serves several coordinators tells each of its own transactions' waits, and passes
   * on the `bulletins` that it last had from the others.
   */
  Rulings report_waits(1: string resource, 2: list<LockWait> waits, 3: list<Bulletin> bulletins)
      throws (1: Failure failure)

  /**
   * Fails unless the server keeps this very database under that name, and may finish what `role`
   * prepares in it.
   */
  Approval check_database(1: string resource, 2: string database, 3: string role)
      throws (1: Failure failure)

  /** All of a deputy's older branches, for finding deadlocks. Repeat it at least every second. */
  Rulings report_activity(1: string resource, 2: list<Activity> branches)
      throws (1: Failure failure)

  /** `digest` is the SHA-256 of a token that the caller has made up, in lower-case hexadecimal. */
  void create_credential(1: Credential credential, 2: string digest) throws (1: Failure failure)

  /** Also closes its connections. */
  void revoke_credential(1: string name) throws (1: Failure failure)

  list<Credential> credentials() throws (1: Failure failure)
}
