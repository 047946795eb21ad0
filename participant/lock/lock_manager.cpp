// Requests, from their arrival to their callbacks.

#include <assent/lock_manager.h>
#include <assent/text.h>

#include "table.h"

namespace assent {

using IfBlocked = locking::Table::IfBlocked;

std::vector<Lock> LockManager::Owner::held() const {
  std::vector<Lock> locks;
  locks.reserve(held_.size());
  for (const locking::Claim* claim : held_) locks.push_back(claim->describe());
  return locks;
}

LockManager::LockManager(std::string place, const Escalation& escalation)
    : place_{std::move(place)},
      escalation_{escalation},
      table_{std::make_unique<locking::Table>()} {}

LockManager::~LockManager() = default;

void LockManager::lock(Owner& owner, Lock lock, const LockTerms& terms, Callback<> done) {
  owner.requests_.push_back({std::move(lock), terms, std::move(done)});
  if (owner.requests_.size() == 1) ready_.push_back(owner);
  run();
}

bool LockManager::try_lock(Owner& owner, std::string_view key, LockMode mode) {
  return make_room(owner) &&
         table_->enter(owner, key, mode, Hold::to_the_end, IfBlocked::give_up).granted;
}

bool LockManager::try_lock(Owner& owner, const Lock& lock) {
  return make_room(owner) && restore(owner, lock);
}

/// Says whether the owner may take another lock without waiting to escalate.
bool LockManager::make_room(Owner& owner) {
  if (owner.held_.size() >= owner.escalates_at_) escalate_if_free(owner);
  return owner.held_.size() < escalation_.at_any_cost;
}

bool LockManager::restore(Owner& owner, const Lock& lock) {
  return table_->enter(owner, lock, Hold::to_the_end, IfBlocked::give_up).granted;
}

void LockManager::release(Owner& owner, const Failure& why) {
  if (calling_ == &owner) calling_ = nullptr;
  std::erase(table_->woken(), &owner);
  owner.unlink();
  owner.escalates_at_ = escalation_.if_free;
  table_->remove_all(owner);
  if (owner.is_waiting()) {
    end_wait(owner.requests_.front());
    for (Request& request : std::exchange(owner.requests_, {})) {
      if (!is_shut_down_) request.done(why);
    }
  }
  run();
}

std::set<TxId> LockManager::holders_against(const Lock& lock) {
  std::set<TxId> holders;
  table_->for_each_holder(lock, [&](const Owner& owner) { holders.insert(owner.tx()); });
  return holders;
}

std::size_t LockManager::size() const {
  return table_->size();
}

std::optional<Instant> LockManager::next_deadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return deadlines_.begin()->first;
}

void LockManager::expire(Instant now) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    Owner* const owner = waiter_with(deadlines_.extract(deadlines_.begin()).value().second);
    if (owner != nullptr) refuse(*owner, not_available(owner->requests_.front().lock));
  }
  run();
}

/// Makes all the progress that there is to make. A call from inside a callback leaves that to the
/// outer one, so a chain of grants of any length needs no stack.
void LockManager::run() {
  if (is_running_ || is_shut_down_) return;
  is_running_ = true;
  while (true) {
    for (Owner* owner : table_->woken()) ready_.push_back(*owner);
    table_->woken().clear();
    if (ready_.empty()) break;
    auto& owner = static_cast<Owner&>(ready_.front());
    ready_.pop_front();
    advance(owner);
  }
  is_running_ = false;
}

void LockManager::advance(Owner& owner) {
  if (owner.requests_.front().has_entered) return complete(owner);
  if (!make_room(owner)) escalate_first(owner);

  Request& request = owner.requests_.front();
  const bool may_wait = request.terms.deadline != LockTerms::no_wait;
  const auto entry = table_->enter(owner, request.lock, request.terms.hold,
                                   may_wait ? IfBlocked::wait : IfBlocked::give_up);
  request.has_entered = true;
  request.claim = entry.claim;
  if (!entry.granted && may_wait) return begin_wait(owner, request);
  if (!entry.granted) request.refusal = not_available(request.lock);
  complete(owner);
}

void LockManager::begin_wait(Owner& owner, Request& request) {
  const Ticket ticket = request.claim->ticket;
  request.wait = ticket;
  waiters_.emplace_hint(waiters_.end(), ticket, &owner);
  if (request.terms.deadline) deadlines_.emplace(*request.terms.deadline, ticket);
  on_wait_();
  break_cycles(owner);
}

void LockManager::end_wait(Request& request) {
  if (!request.wait) return;
  waiters_.erase(*request.wait);
  if (request.terms.deadline) deadlines_.erase({*request.terms.deadline, *request.wait});
}

void LockManager::complete(Owner& owner) {
  Request request = std::move(owner.requests_.front());
  owner.requests_.pop_front();
  end_wait(request);
  if (!owner.requests_.empty()) ready_.push_back(owner);

  calling_ = &owner;
  request.done(request.refusal ? Result<>{*request.refusal} : Result<>{});
  const bool owner_remains = std::exchange(calling_, nullptr) != nullptr;
  if (owner_remains && request.terms.hold == Hold::briefly && request.claim != nullptr) {
    table_->remove(*request.claim);
  }
}

void LockManager::refuse(Owner& owner, Failure why) {
  Request& request = owner.requests_.front();
  table_->remove(*std::exchange(request.claim, nullptr));
  request.refusal = std::move(why);
  ready_.push_back(owner);
}

/// Null if the wait has been granted or refused, even if its callback has yet to run.
LockManager::Owner* LockManager::waiter_with(Ticket wait) const {
  const auto found = waiters_.find(wait);
  return found != waiters_.end() && found->second->awaited_ != nullptr ? found->second : nullptr;
}

Failure LockManager::not_available(const Lock& lock) const {
  return fail(ErrorKind::timeout, "{} at {} was not free within the lock timeout", to_string(lock),
              text::quoted(place_));
}

}  // namespace assent
