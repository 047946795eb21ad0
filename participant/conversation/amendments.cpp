#include <algorithm>

#include <assent/client/attempt.h>
#include <assent/conversation/amendments.h>

namespace assent::conversation {
namespace {

constexpr std::size_t most_remembered = 32;

}  // namespace

bool Amendments::keep(rpc::Send& call) {
  const End* const end = find(call.dialog);
  if (end == nullptr || !end->is_clear || !add(kept_.sent, call, call.body.size())) return false;
  kept_.sent.back().was_clear = true;
  return true;
}

bool Amendments::keep(rpc::SetTimer& call) {
  return find(call.dialog) != nullptr && add(kept_.timed, call, 0);
}

bool Amendments::keep(rpc::SetState& call) {
  const auto is_its = [&](const Group& held) {
    return held.id == call.group && held.queue == call.queue;
  };
  return std::ranges::any_of(groups_, is_its) &&
         add(kept_.stated, call, call.state ? call.state->size() : 0);
}

bool Amendments::keep(rpc::EndDialog& call) {
  End* const end = find(call.dialog);
  if (end == nullptr) return false;
  ends_.erase(end);
  return add(kept_.ended, call, call.text.size());
}

template <class Call>
bool Amendments::add(std::vector<Call>& list, Call& call, std::size_t bytes) {
  const std::size_t total = bytes_ + bytes + limits::step_overhead;
  if (total > limits::amendment_bytes || !rpc::check_bounds(call)) {
    // So that nothing is kept that could overtake this call.
    groups_.clear();
    ends_.clear();
    return false;
  }
  bytes_ = total;
  list.push_back(std::move(call));
  return true;
}

void Amendments::learn(Subject subject, const rpc::Begun& reply) {
  note(Group{std::move(subject.queue), reply.group});
  note(End{reply.dialog, reply.is_clear});
}

void Amendments::learn(Subject subject, const rpc::Delivery& reply) {
  if (!reply.group.empty()) note(Group{std::move(subject.queue), reply.group});
  for (const Message& message : reply.messages) note(End{message.dialog, reply.is_clear});
}

void Amendments::learn(const Subject& subject, const rpc::Accepted& reply) {
  if (subject.dialog != DialogId::none) note(End{subject.dialog, reply.is_clear});
}

void Amendments::note(Group group) {
  if (groups_.size() == most_remembered) groups_.erase(groups_.begin());
  groups_.push_back(std::move(group));
}

void Amendments::note(End end) {
  if (End* const known = find(end.dialog)) return void(*known = end);
  if (ends_.size() == most_remembered) ends_.erase(ends_.begin());
  ends_.push_back(end);
}

Amendments::End* Amendments::find(DialogId dialog) {
  auto* const found = std::ranges::find(ends_, dialog, &End::dialog);
  return found == ends_.end() ? nullptr : found;
}

Task Amendments::take() {
  if (std::exchange(bytes_, 0) == 0) return nullptr;
  kept_.work.resource = rpc::conversations;
  return [attempt = attempt_.shared_from_this(), call = std::exchange(kept_, {})]() mutable {
    attempt->tell(std::move(call));
  };
}

}  // namespace assent::conversation
