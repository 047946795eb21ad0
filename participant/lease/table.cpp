#include <assent/lease/table.h>
#include <assent/limits.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

namespace assent::lease {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view token_key = "k";
constexpr char row_prefix = 'l';
constexpr std::size_t claims_per_page = 2000;
constexpr std::size_t waiters_listed = 1000;

std::size_t cost_of(std::string_view key, std::string_view owner) {
  constexpr std::size_t overhead = 400;
  return 2 * key.size() + owner.size() + overhead;
}

Failure lost(const Tenure& tenure) {
  return fail(
      ErrorKind::lease_lost,
      "{} does not hold the lease {}{}: it has expired, or been unlocked, or was never theirs",
      text::quoted(tenure.owner), text::quoted(tenure.key),
      tenure.token == 0 ? "" : fmt::format(" with token {}", tenure.token));
}

}  // namespace

Table::Waiter::Waiter(Table& table, Request request)
    : table_{table},
      request_{std::move(request)},
      deadline_{table.loop_, [this] { on_deadline(); }} {}

Table::Waiter::~Waiter() {
  leave_the_line();
}

void Table::Waiter::wait(Callback<std::optional<Grant>> done) {
  done_ = std::move(done);
  gives_up_ = table_.loop_.now() + request_.wait;
  table_.enqueue(*this);
}

void Table::Waiter::on_deadline() {
  const Instant last_chance = gives_up_ + limits::longest_commit;
  const bool is_about_to_pass = table_.entries_.at(request_.key).unlocking_pins > 0;
  if (is_about_to_pass && table_.loop_.now() < last_chance) return deadline_.at(last_chance);
  end(std::optional<Grant>{});
}

/// A key that has a line also has a holder or a pin, so it is not left unused by this.
void Table::Waiter::leave_the_line() {
  if (!list_base_hook::is_linked()) return;
  Entry& entry = table_.entries_.at(request_.key);
  entry.line.erase(entry.line.iterator_to(*this));
  entry.by_owner.erase(entry.by_owner.iterator_to(*this));
  table_.bytes_ -= cost_of(request_.key, request_.owner);
  deadline_.cancel();
}

void Table::Waiter::end(Result<std::optional<Grant>> result) {
  leave_the_line();
  std::exchange(done_, nullptr)(std::move(result));
}

Table::Entry::Entry(Table& table, const std::string& key)
    : expiry{table.loop_, [&table, key] { table.end_tenure(std::string{key}); }} {}

Table::Table(io::Loop& loop, wal::Log& log)
    : loop_{loop},
      log_{log},
      clock_{loop, log, "kc", [this] { return !entries_.empty(); }},
      // No server grants as many as one a microsecond.
      last_token_{std::max(wal::read_number(log.get(token_key)), log.restored_at().count())} {
  log_.scan(std::string{row_prefix}, std::string{row_prefix + 1},
            [&](std::string_view row, std::string_view value) {
              const std::string key{row.substr(1)};
              Entry& entry = entries_.try_emplace(key, *this, key).first->second;
              const Holding& holding = entry.holding.emplace(wal::read_stored<Holding>(value));
              entry.expiry.at(clock_.instant_of(holding.expires));
              bytes_ += cost_of(key, holding.owner);
              return true;
            });
}

void Table::drop_unbacked() {
  std::vector<std::string> keys;
  for (const auto& [key, entry] : entries_) {
    if (entry.holding && entry.holding->is_provisional && entry.backers == 0) keys.push_back(key);
  }
  for (const std::string& key : keys) end_tenure(key);
}

Result<Table::Grant> Table::check(const Tenure& tenure) {
  const Entry* const entry = held(tenure);
  if (entry == nullptr) return lost(tenure);
  return Grant{entry->holding->token, clock_.instant_of(entry->holding->expires)};
}

Result<Table::Grant> Table::renew(const Tenure& tenure, Duration duration) {
  Entry* const entry = held(tenure);
  if (entry == nullptr) return lost(tenure);
  // It is not for an earlier request to take back what the owner has since relied on.
  entry->holding->number = 0;
  return extend(tenure.key, *entry, duration);
}

Result<Table::Grant> Table::release(const Tenure& tenure) {
  Result<Grant> ended = check(tenure);
  if (ended) end_tenure(tenure.key);
  return ended;
}

void Table::withdraw(const std::string& key, const std::string& owner, std::int64_t number) {
  if (number == 0) return;
  const Entry* const holder = held({key, owner});
  if (holder != nullptr && holder->holding->number == number) end_tenure(key);

  const auto place = entries_.find(key);
  if (place == entries_.end()) return;
  std::vector<Waiter*> withdrawn;
  for (auto [waiter, end] = place->second.by_owner.equal_range(owner); waiter != end; ++waiter) {
    if (waiter->request_.number == number) withdrawn.push_back(&*waiter);
  }
  for (Waiter* waiter : withdrawn)
    waiter->end(Failure{ErrorKind::invalid, "the request was withdrawn"});
}

std::optional<Tenure> Table::break_open(const std::string& key) {
  const auto place = find(key);
  if (place == entries_.end() || !place->second.holding) return std::nullopt;
  Tenure broken{key, place->second.holding->owner, place->second.holding->token};
  end_tenure(key);
  return broken;
}

std::vector<LeaseClaim> Table::list(const std::string& after) {
  const auto until = [now = loop_.now()](Instant end) {
    return std::chrono::ceil<rpc::milliseconds>(std::max(end - now, Duration{}));
  };
  std::vector<LeaseClaim> claims;
  for (auto place = entries_.upper_bound(after);
       place != entries_.end() && claims.size() < claims_per_page; ++place) {
    const auto& [key, entry] = *place;
    if (const auto& holding = entry.holding) {
      claims.push_back({key, holding->owner, LeaseState::finished, holding->token,
                        until(clock_.instant_of(holding->expires))});
    } else if (entry.pinned) {
      claims.push_back({key, entry.pinned->owner, LeaseState::finished, entry.pinned->token});
    }
    const std::size_t most = claims.size() + waiters_listed;
    for (auto waiter = entry.line.begin(); waiter != entry.line.end() && claims.size() < most;
         ++waiter)
      claims.push_back(
          {key, waiter->request_.owner, LeaseState::waiting, 0, until(waiter->gives_up_)});
  }
  return claims;
}

void Table::back(const Tenure& tenure) {
  if (Entry* const entry = held(tenure)) ++entry->backers;
}

void Table::stop_backing(const Tenure& tenure) {
  Entry* const entry = held(tenure);
  if (entry != nullptr && --entry->backers == 0 && entry->holding->is_provisional)
    end_tenure(tenure.key);
}

void Table::confirm(const Tenure& tenure) {
  Entry* const entry = held(tenure);
  if (entry != nullptr && std::exchange(entry->holding->is_provisional, false))
    save(tenure.key, *entry);
}

void Table::pin(const Tenure& tenure, Pin pin) {
  Entry& entry = entries_.try_emplace(tenure.key, *this, tenure.key).first->second;
  entry.pinned = std::make_unique<Tenure>(tenure);
  ++entry.pins;
  if (pin == Pin::unlocking) ++entry.unlocking_pins;
}

void Table::unpin(const std::string& key, Pin pin) {
  Entry& entry = entries_.at(key);
  if (--entry.pins == 0) entry.pinned.reset();
  if (pin == Pin::unlocking) --entry.unlocking_pins;
  serve(key);
}

bool Table::is_pinned(const std::string& key) const {
  const auto place = entries_.find(key);
  return place != entries_.end() && place->second.pins > 0;
}

/// After a pause, requests are read before timers run.
Table::Place Table::find(const std::string& key) {
  const auto place = entries_.find(key);
  if (place == entries_.end() || !place->second.holding ||
      clock_.now() < place->second.holding->expires)
    return place;
  end_tenure(key);
  return entries_.find(key);
}

Table::Entry* Table::held(const Tenure& tenure) {
  const auto place = find(tenure.key);
  if (place == entries_.end()) return nullptr;
  const std::optional<Holding>& holding = place->second.holding;
  const bool is_theirs = holding && holding->owner == tenure.owner &&
                         (tenure.token == 0 || tenure.token == holding->token);
  return is_theirs ? &place->second : nullptr;
}

void Table::enqueue(Waiter& waiter) {
  const Request& request = waiter.request_;
  if (held({request.key, request.owner}) == nullptr && bytes_ > limits::lease_bytes) {
    return waiter.end(fail(ErrorKind::overloaded,
                           "the server is at its limit of {} MiB of leases and waiters",
                           limits::lease_bytes / limits::mib));
  }
  const auto place = entries_.try_emplace(request.key, *this, request.key).first;
  place->second.line.push_back(waiter);
  place->second.by_owner.insert(waiter);
  bytes_ += cost_of(request.key, request.owner);
  waiter.deadline_.at(waiter.gives_up_);
  serve(std::string{request.key});
}

/// Follows every change to a key. Whoever is served may change it again.
void Table::serve(const std::string& key) {
  for (auto place = entries_.find(key); place != entries_.end(); place = entries_.find(key)) {
    Entry& entry = place->second;
    Waiter* const next = next_to_serve(entry);
    if (next == nullptr) {
      if (!entry.holding && entry.pins == 0) entries_.erase(place);
      return;
    }
    next->end(std::optional{grant(entry, next->request_)});
  }
}

Table::Waiter* Table::next_to_serve(Entry& entry) {
  if (entry.line.empty()) return nullptr;
  if (!entry.holding) return entry.pins == 0 ? &entry.line.front() : nullptr;
  const auto owners = entry.by_owner.find(entry.holding->owner);
  return owners == entry.by_owner.end() || entry.unlocking_pins > 0 ? nullptr : &*owners;
}

Table::Grant Table::grant(Entry& entry, const Request& request) {
  if (!entry.holding) {
    entry.holding = {request.owner, ++last_token_, {}, request.number, request.is_provisional};
    entry.backers = 0;
    bytes_ += cost_of(request.key, request.owner);
  }
  if (entry.holding->number != request.number) entry.holding->number = 0;
  if (!request.is_provisional) entry.holding->is_provisional = false;
  return extend(request.key, entry, request.duration);
}

/// Never shortens it, since its owner may be counting on an earlier answer.
Table::Grant Table::extend(const std::string& key, Entry& entry, Duration duration) {
  Holding& holding = entry.holding.value();
  holding.expires =
      std::max(holding.expires, clock_.now() + std::chrono::ceil<Time>(duration) + Time{1});
  entry.expiry.at(clock_.instant_of(holding.expires));
  save(key, entry);
  return {holding.token, clock_.instant_of(holding.expires)};
}

void Table::save(const std::string& key, const Entry& entry) {
  log_.put(row_prefix + key, rpc::encode(entry.holding.value()));
  log_.put(std::string{token_key}, wal::stored_number(last_token_));
  clock_.save();
}

void Table::end_tenure(const std::string& key) {
  Entry& entry = entries_.at(key);
  bytes_ -= cost_of(key, entry.holding.value().owner);
  entry.holding.reset();
  entry.expiry.cancel();
  log_.erase(row_prefix + key);
  serve(key);
}

}  // namespace assent::lease
