#include <algorithm>

#include <assent/commit/ledger.h>
#include <assent/rpc/access.h>
#include <assent/wal/stored.h>

// Under "o", each session has a row, and its pages follow the row in order.

namespace assent::commit {
namespace {

using rpc::milliseconds;

constexpr std::size_t most_cached_pages = 8192;
/// How many rows and pages are looked at before the loop gets a turn.
constexpr int expiry_budget = 500;
constexpr int expiries_per_retention = 100;
constexpr std::string_view run_key = "epoch";

struct SessionRow {
  milliseconds opened{};
  /// A missing page before this sequence number has expired. A later one was never written.
  std::int64_t kept_from = 0;
};
BOOST_DESCRIBE_STRUCT(SessionRow, (), (opened, kept_from))

struct PageRow {
  milliseconds written{};
  std::string bits;
};
BOOST_DESCRIBE_STRUCT(PageRow, (), (written, bits))

std::string session_key(Epoch epoch, SessionId session) {
  return 'o' + wal::ordered(static_cast<std::uint64_t>(epoch)) +
         wal::ordered(static_cast<std::uint64_t>(session));
}

std::string page_key(const TxId& first) {
  return session_key(first.epoch, first.session) +
         wal::ordered(static_cast<std::uint64_t>(first.sequence));
}

/// Sorts after all of a session's pages, whose numbers are not negative.
std::string after_session(const std::string& key) {
  return key + '\xff';
}

unsigned shift_of(const TxId& tx) {
  return 2 * static_cast<unsigned>(tx.sequence % 4);
}

}  // namespace

Ledger::Ledger(io::Loop& loop, wal::Log& log, Duration retention)
    : loop_{loop}, log_{log}, retention_{retention}, started_{loop.now()}, expiry_{loop, [this] {
                                                                                     expire();
                                                                                   }} {
  const auto stored = log.get(run_key);
  const Run last = stored ? wal::read_stored<Run>(*stored) : Run{};
  epoch_ = Epoch{static_cast<std::int32_t>(last.epoch) + 1};
  earlier_service_ = last.service_time;
  eras_ = last.eras;
  if (eras_.empty() || eras_.front().log != log.identity())
    eras_.insert(eras_.begin(), {log.identity(), epoch_});
  log_.before_each_write([this] { write_pages(); });
  expire();
}

rpc::Welcome Ledger::open_session(SessionId session, std::int32_t credential) {
  open_sessions_[session] = credential;
  last_session_ = std::max(last_session_, session);
  // Someone may have asked about its ids before it said hello.
  if (session < last_session_) drop_cache();
  log_.put(session_key(epoch_, session), rpc::encode(SessionRow{service_time()}));
  return {log_.identity(), epoch_, session, credential * rpc::sequences_per_credential};
}

bool Ledger::belongs_elsewhere(const TxId& tx) const {
  if (tx.log == log_.identity()) return !is_known(tx);
  return !std::ranges::contains(eras_, tx.log, &Era::log);
}

/// Whether its epoch is one that this log has been through.
bool Ledger::is_known(const TxId& tx) const {
  const auto era =
      std::ranges::find_if(eras_, [&](const Era& each) { return each.first <= tx.epoch; });
  return era != eras_.end() && era->log == tx.log && tx.epoch <= epoch_;
}

bool Ledger::has_owner(const TxId& tx) const {
  return is_ours(tx) && tx.epoch == epoch_ && open_sessions_.contains(tx.session);
}

Ledger::Entry Ledger::find(const TxId& tx) {
  if (!was_minted(tx)) return Entry::forgotten;
  const unsigned byte =
      page_of(tx).bits.at(static_cast<std::size_t>(tx.sequence % page_entries / 4));
  const auto entry = static_cast<Entry>(byte >> shift_of(tx) & 3U);
  return entry == Entry::blank && tx.log != log_.identity() ? Entry::forgotten : entry;
}

void Ledger::record(const TxId& tx, Outcome outcome) {
  if (!was_minted(tx)) return;
  const auto entry =
      static_cast<unsigned>(outcome == Outcome::committed ? Entry::committed : Entry::aborted);
  CachedPage& page = page_of(tx);
  std::uint8_t& byte = page.bits.at(static_cast<std::size_t>(tx.sequence % page_entries / 4));
  byte = static_cast<std::uint8_t>((byte & ~(3U << shift_of(tx))) | entry << shift_of(tx));
  if (!std::exchange(page.is_dirty, true)) dirty_.push_back(first_of_page(tx));
  log_.write_eventually();
}

/// False for an id that cannot have been minted yet, and so must not be given a page.
bool Ledger::was_minted(const TxId& tx) const {
  return is_known(tx) && tx.session > SessionId{0} && tx.sequence >= 0 &&
         (tx.epoch < epoch_ || tx.session <= last_session_);
}

TxId Ledger::first_of_page(TxId tx) {
  tx.sequence -= tx.sequence % page_entries;
  return tx;
}

Ledger::CachedPage& Ledger::page_of(const TxId& tx) {
  const TxId first = first_of_page(tx);
  if (const auto cached = pages_.find(first); cached != pages_.end()) return cached->second;
  if (pages_.size() >= most_cached_pages) drop_cache();
  return pages_[first] = {load(first)};
}

Ledger::Page Ledger::load(const TxId& first) const {
  Page page{};
  if (const auto stored = log_.get(page_key(first))) {
    const std::string bits = wal::read_stored<PageRow>(*stored).bits;
    std::copy_n(bits.begin(), std::min(bits.size(), page.size()), page.begin());
    return page;
  }
  const auto session = log_.get(session_key(first.epoch, first.session));
  if (!session || first.sequence < wal::read_stored<SessionRow>(*session).kept_from) {
    page.fill(0xff);  // Every entry forgotten.
  }
  return page;
}

void Ledger::write_pages() {
  for (const TxId& first : dirty_) {
    CachedPage& page = pages_.at(first);
    page.is_dirty = false;
    log_.put(page_key(first),
             rpc::encode(PageRow{service_time(), {page.bits.begin(), page.bits.end()}}));
  }
  dirty_.clear();
}

void Ledger::drop_cache() {
  write_pages();
  pages_.clear();
}

milliseconds Ledger::service_time() const {
  return earlier_service_ + std::chrono::floor<milliseconds>(loop_.now() - started_);
}

/// Deletes a slice of what has outlived the retention period. Sessions are in order of age, so a
/// pass ends at the first young one.
void Ledger::expire() {
  drop_cache();
  log_.put(std::string{run_key}, rpc::encode(Run{epoch_, service_time(), eras_}));

  for (int budget = expiry_budget; budget > 0; --budget) {
    std::optional<Row> next;
    log_.scan(expiry_cursor_, "p", [&](std::string_view key, std::string_view value) {
      next = Row{std::string{key}, std::string{value}};
      return false;
    });
    if (!next || !expire_session(*next, budget)) {
      expiry_cursor_ = "o";
      return expiry_.after(retention_ / expiries_per_retention);
    }
  }
  expiry_.after(milliseconds{1});
}

/// Returns false if the session is too young to have anything to expire.
bool Ledger::expire_session(const Row& first, int& budget) {
  const auto is_old = [&](milliseconds time) { return service_time() - time >= retention_; };
  const std::string key = first.key.substr(0, session_key({}, {}).size());
  // A late outcome may have left a page with no row, once the rest had expired.
  const bool has_row = first.key == key;
  SessionRow row = has_row ? wal::read_stored<SessionRow>(first.value) : SessionRow{};
  if (!is_old(row.opened)) return false;

  std::vector<std::string> expired;
  bool has_more = false;
  log_.scan(key + '\0', after_session(key), [&](std::string_view page, std::string_view value) {
    has_more = --budget <= 0 || !is_old(wal::read_stored<PageRow>(value).written);
    if (!has_more) expired.emplace_back(page);
    return !has_more;
  });

  // An open session keeps its last page, where its next ids may fall.
  const SessionId session{static_cast<std::int64_t>(wal::read_ordered(key.substr(key.size() - 8)))};
  const bool is_open = key == session_key(epoch_, session) && open_sessions_.contains(session);
  if (is_open && !has_more && !expired.empty()) expired.pop_back();

  for (const std::string& page : expired) {
    const auto start = static_cast<std::int64_t>(wal::read_ordered(page.substr(key.size())));
    row.kept_from = std::max(row.kept_from, start + 1);
    log_.erase(page);
  }
  if (!is_open && !has_more) {
    log_.erase(key);
  } else if (has_row && !expired.empty()) {
    log_.put(key, rpc::encode(row));
  }
  if (budget > 0) expiry_cursor_ = after_session(key);
  return true;
}

}  // namespace assent::commit
