#include <algorithm>
#include <array>

#include <assent/lock_manager.h>
#include <assent/text.h>

#include "cycle.h"
#include "table.h"

namespace assent {

using lock::Table;

std::string to_string(const Lock& lock) {
  constexpr std::array modes{"a shared", "an update", "an exclusive"};
  const char* const mode = modes.at(static_cast<std::size_t>(lock.mode));
  if (!lock.stop) return fmt::format("{} lock on {}", mode, text::quoted(lock.key));
  return fmt::format("{} lock from {} to {}", mode, text::quoted(lock.key),
                     lock.stop->empty() ? "the end" : text::quoted(*lock.stop));
}

std::vector<Lock> LockManager::Owner::held() const {
  std::vector<Lock> locks;
  locks.reserve(held_.size());
  for (const lock::Claim* claim : held_) locks.push_back(claim->describe());
  return locks;
}

LockManager::LockManager(std::string place)
    : place_{std::move(place)}, table_{std::make_unique<Table>()} {}

LockManager::~LockManager() = default;

void LockManager::lock(Owner& owner, Lock lock, Hold hold, Callback<> done) {
  owner.requests_.push_back({.lock = std::move(lock), .hold = hold, .done = std::move(done)});
  if (owner.requests_.size() == 1) ready_.push_back(owner);
  run();
}

bool LockManager::try_lock(Owner& owner, std::string_view key, LockMode mode) {
  return table_->enter(owner, key, mode, Hold::to_the_end, Table::IfBlocked::give_up).granted;
}

bool LockManager::try_lock(Owner& owner, const Lock& lock) {
  return table_->enter(owner, lock, Hold::to_the_end, Table::IfBlocked::give_up).granted;
}

void LockManager::release(Owner& owner, const Failure& why) {
  if (calling_ == &owner) calling_ = nullptr;
  std::erase(table_->woken(), &owner);
  owner.unlink();
  table_->remove_all(owner);
  for (Request& request : std::exchange(owner.requests_, {})) {
    if (!is_shut_down_) request.done(why);
  }
  run();
}

std::size_t LockManager::size() const {
  return table_->size();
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
  Request& request = owner.requests_.front();
  if (request.claim == nullptr && !request.refusal) {
    const auto entry = table_->enter(owner, request.lock, request.hold, Table::IfBlocked::wait);
    request.claim = entry.claim;
    if (!entry.granted) return break_cycles(owner);
  }
  complete(owner);
}

void LockManager::complete(Owner& owner) {
  Request request = std::move(owner.requests_.front());
  owner.requests_.pop_front();
  if (!owner.requests_.empty()) ready_.push_back(owner);

  calling_ = &owner;
  request.done(request.refusal ? Result<>{*request.refusal} : Result<>{});
  const bool owner_remains = std::exchange(calling_, nullptr) != nullptr;
  if (owner_remains && request.hold == Hold::briefly && request.claim != nullptr) {
    table_->remove(*request.claim);
  }
}

void LockManager::refuse(Owner& owner, Failure why) {
  Request& request = owner.requests_.front();
  table_->remove(*std::exchange(request.claim, nullptr));
  request.refusal = std::move(why);
  ready_.push_back(owner);
}

/// Only a new wait can close a cycle, so every cycle runs through `waiter`.
void LockManager::break_cycles(Owner& waiter) {
  if (!table_->may_be_awaited(waiter)) return;

  std::vector<Owner*> suspects{&waiter};
  while (!suspects.empty()) {
    const std::vector<lock::Edge> cycle = find_cycle(*table_, *suspects.back());
    if (cycle.empty()) {
      suspects.pop_back();
      continue;
    }
    // If someone in it is only waiting their turn, letting them go ahead costs no one an abort.
    const auto polite =
        std::ranges::find_if(cycle, [](const auto& edge) { return !edge.blocker->is_granted(); });
    if (polite != cycle.end()) {
      suspects.push_back(polite->waiting->owner);
      table_->move_ahead(*polite->waiting);
      continue;
    }

    const auto age = [](const lock::Edge& edge) {
      return std::pair{edge.waiting->owner->born(), edge.waiting->owner->tx()};
    };
    Owner& victim = *std::ranges::max(cycle, {}, age).waiting->owner;
    std::string story;
    for (const lock::Edge& edge : cycle) {
      story += fmt::format("; {} waits at {} for {}, blocked by {}", edge.waiting->owner->tx(),
                           place_, to_string(edge.waiting->describe()), edge.blocker->owner->tx());
    }
    refuse(victim, fail(ErrorKind::deadlock, "it is the youngest in a deadlock{}", story));
  }
}

}  // namespace assent
