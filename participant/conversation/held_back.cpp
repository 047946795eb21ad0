// Groups that are ready and yet out of line: suspects, and those that are reserved.

#include <algorithm>
#include <vector>

#include "groups.h"

namespace assent::conversation {
namespace {

constexpr std::chrono::minutes longest_reservation{1};

bool is_suspect(const Group& group) {
  return group.failures.deaths >= 2 && group.priority() > 0;
}

}  // namespace

Group* Groups::first_in(Line& waiting) {
  while (!waiting.front.empty()) {
    Group& first = waiting.front.front();
    if (!is_suspect(first) || suspects_[&first.queue].on_trial == nullptr) return &first;
    move(first, &suspects_[&first.queue].waiting);
  }
  return nullptr;
}

void Groups::note_trial(Group& group) {
  if (group.holder != nullptr && is_suspect(group)) suspects_[&group.queue].on_trial = &group;
  const auto found = suspects_.find(&group.queue);
  if (group.holder != nullptr || found == suspects_.end() || found->second.on_trial != &group)
    return;
  found->second.on_trial = nullptr;
  while (!found->second.waiting.empty()) update(found->second.waiting.front());
}

void Groups::reserve(Group& group, SessionId session) {
  if (!sessions_.contains(session)) return;
  group.reserved_for = session;
  group.reserved_until = loop_.now() + longest_reservation;
  if (!reservation_check_.is_set()) reservation_check_.at(group.reserved_until);
}

void Groups::forget(SessionId session) {
  if (sessions_.erase(session) > 0) end_reservations();
}

void Groups::end_reservations() {
  Instant next = Instant::max();
  std::vector<Group*> over;
  for (Group& group : reserved_) {
    if (group.reserved_until > loop_.now() && sessions_.contains(group.reserved_for.value())) {
      next = std::min(next, group.reserved_until);
    } else {
      over.push_back(&group);
    }
  }
  if (next != Instant::max()) reservation_check_.at(next);
  for (Group* group : over) {
    if (sessions_.contains(std::exchange(group->reserved_for, std::nullopt).value()))
      on_lapse_(*group);
    update(*group);
  }
}

}  // namespace assent::conversation
