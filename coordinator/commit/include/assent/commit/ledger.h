#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/rpc/messages.h>
#include <assent/wal/log.h>

namespace assent::commit {

/// Which ids this log has given out, and how their transactions ended.
///
/// Presumed abort is safe for participants but not for callers: a forgotten commit would look
/// aborted, and be run twice. So outcomes are kept for a period, two bits each in pages, and the
/// ledger always knows whether an id is one that it may have forgotten.
///
/// A log that is restored from a backup takes a new identity. Of its earlier identities'
/// transactions it believes what it has recorded, and presumes nothing: any other may have ended
/// since.
class Ledger {
 public:
  enum class Entry : std::uint8_t { blank, committed, aborted, forgotten };

  /// Begins a new epoch.
  Ledger(io::Loop& loop, wal::Log& log, Duration retention);

  Epoch epoch() const { return epoch_; }

  /// No id may be minted from the welcome until the log has been forced.
  rpc::Welcome open_session(SessionId session, std::int32_t credential);
  void close_session(SessionId session) { open_sessions_.erase(session); }

  /// Its number, for a session that is open.
  std::int32_t credential_of(SessionId session) const { return open_sessions_.at(session); }

  /// Whether this log would know if `tx` had been decided.
  bool is_ours(const TxId& tx) const { return tx.log == log_.identity() && is_known(tx); }

  /// Whether another log, or a later run of this one, may yet say how it ended. The log that this
  /// was restored from never will.
  bool belongs_elsewhere(const TxId& tx) const;

  /// Whether the connection that owns `tx` is open.
  bool has_owner(const TxId& tx) const;

  Entry find(const TxId& tx);

  /// Durable with the log's next batch.
  void record(const TxId& tx, Outcome outcome);

 private:
  /// The epochs of one identity, up to the first of the next.
  struct Era {
    LogId log{};
    Epoch first{};
    BOOST_DESCRIBE_CLASS(Era, (), (log, first), (), ())
  };

  /// Age is counted in service time, the total time that this log's coordinators have run, so no
  /// change to the time of day can expire an outcome early.
  struct Run {
    Epoch epoch{};
    rpc::milliseconds service_time{};
    std::vector<Era> eras;
    BOOST_DESCRIBE_CLASS(Run, (), (epoch, service_time, eras), (), ())
  };

  static constexpr std::int64_t page_entries = 512;
  using Page = std::array<std::uint8_t, page_entries / 4>;
  struct CachedPage {
    Page bits{};
    bool is_dirty = false;
  };

  bool is_known(const TxId& tx) const;
  bool was_minted(const TxId& tx) const;
  static TxId first_of_page(TxId tx);
  CachedPage& page_of(const TxId& tx);
  Page load(const TxId& first) const;
  void write_pages();
  void drop_cache();
  rpc::milliseconds service_time() const;
  void expire();
  bool expire_session(const Row& first, int& budget);

  io::Loop& loop_;
  wal::Log& log_;
  Duration retention_;
  Epoch epoch_{};
  /// The latest first.
  std::vector<Era> eras_;
  Instant started_;
  rpc::milliseconds earlier_service_{};
  boost::unordered_flat_map<SessionId, std::int32_t> open_sessions_;
  SessionId last_session_{};
  /// By the page's first id.
  boost::unordered_flat_map<TxId, CachedPage> pages_;
  std::vector<TxId> dirty_;
  std::string expiry_cursor_ = "o";
  io::Timer expiry_;
};

}  // namespace assent::commit
