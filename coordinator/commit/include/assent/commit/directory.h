#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include <assent/commit/mailbox.h>
#include <assent/commit/participant.h>
#include <assent/wal/log.h>

namespace assent::commit {

/// Finishes the branches that deputies leave in a database. It is in the coordinator's process.
class Keeper {
 public:
  /// For COMMIT and ABORT, `branch` is the receipt. COMMIT_ONE_PHASE asks whether a deputy did
  /// that, and must stop it from doing so later. It does not answer before it returns.
  virtual void execute(const rpc::Command& command) = 0;

  virtual bool is_connected() const = 0;

 protected:
  ~Keeper() = default;
};

Failure no_such_database(const std::string& name);

/// Every resource that has ever attached, and which connection speaks for it now.
class Directory {
 public:
  /// What the log keeps about a resource.
  struct Stored {
    std::int64_t identity = 0;
    /// The epoch in which it may have made one-phase commits that the ledger lacks. Until it
    /// attaches and lists them, no transaction of that epoch can be presumed by callers to have
    /// aborted.
    std::optional<Epoch> unsettled;
    std::vector<Isolation> levels;
    bool hides_gap = false;
    bool commits_last = false;
    /// For a database: the first and last epochs in which it had a keeper.
    std::optional<Epoch> kept_from;
    Epoch kept_to{};
    bool is_store = false;
    /// The number of the credential that it last attached with.
    std::int32_t credential = 0;
    BOOST_DESCRIBE_CLASS(Stored, (),
                         (identity, unsettled, levels, hides_gap, commits_last, kept_from, kept_to,
                          is_store, credential),
                         (), ())
  };

  struct Entry : Participant {
    Entry(Directory& directory, std::string name);
    void adopt(Stored record);

    Stored stored;
    /// For a database that this run of the server has.
    Keeper* executor = nullptr;
    std::optional<SessionId> session;
    std::int64_t run = 0;
    std::optional<std::string> address;
    Mailbox mailbox;
    io::Timer grace;
  };

  /// `on_absent` hears of a resource that has stayed away for longer than a restart takes.
  Directory(io::Loop& loop, wal::Log& log, std::function<void(Entry&)> on_absent);

  Result<Entry*> find(const std::string& name);

  /// For a database, this is the deputy on that connection.
  Result<Entry*> find(const std::string& name, SessionId from);

  /// Fails unless `session` has attached the resource.
  Result<Entry*> find_attached(const std::string& name, SessionId session);
  std::vector<Entry*> attached_by(SessionId session);
  std::vector<Entry*> all();

  /// For a database, whether its keeper can reach it.
  static bool is_connected(const Participant& who);

  /// A resource that may have committed a transaction of `epoch` alone, unknown to the ledger; or
  /// null.
  const Entry* unsettled_in(Epoch epoch,
                            const std::optional<std::vector<std::string>>& writers) const;

  /// The same for databases, which have to be asked about each transaction.
  std::vector<Participant*> kept_in(Epoch epoch,
                                    const std::optional<std::vector<std::string>>& writers);

  /// Makes `name` a database for this run. It is durable before any client has been greeted.
  Result<Entry*> keep(const std::string& name, Keeper& keeper, Epoch epoch);

  /// Durable with the log's next batch.
  void set_identity(Entry& entry, std::int64_t identity);

  Result<> add_deputy(SessionId session, const std::string& name);

  /// Destroys it, so no transaction may still have it as a party.
  void remove_deputy(Entry& deputy);

  /// Refuses a rival to a live attachment, and other data than the resource had before.
  Result<> check_may_attach(SessionId session, const rpc::Attachment& attachment) const;

  /// Commands flow at once. `done` is called when the entry is durable.
  Entry& attach(SessionId session, std::int32_t credential, const rpc::Attachment& attachment,
                Epoch epoch, Task done);

  void detach(Entry& entry, const std::string& why);

  /// Notes that the ledger has all of the resource's one-phase commits.
  void mark_settled(Entry& entry);

  /// Dropped unless the resource is attached.
  void send(Participant& to, const rpc::Command& command);

  /// Waits a moment for a store that is starting.
  void locate(const std::string& name, Callback<std::string> done);

 private:
  struct Search {
    std::string name;
    Callback<std::string> done;
    std::optional<io::Timer> give_up;
  };

  Entry* find_deputy(const std::string& name, SessionId session);
  Entry& add(const std::string& name);
  void store(const Entry& entry);
  Result<std::string> address_of(const std::string& name);
  void end_search(std::list<Search>::iterator search);

  io::Loop& loop_;
  wal::Log& log_;
  std::function<void(Entry&)> on_absent_;
  std::size_t last_number_ = 0;
  std::map<std::string, Entry> entries_;
  /// In order of session.
  std::multimap<SessionId, Entry> deputies_;
  std::list<Search> searches_;
};

}  // namespace assent::commit
