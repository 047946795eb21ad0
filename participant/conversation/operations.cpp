#include "operations.h"

#include <assent/text.h>

namespace assent::conversation {

using host::Branch;
using rpc::Accepted;

namespace {

/// These three are for a group that the asking branch holds.
bool has_dialogs(const Group& group) {
  return group.dialogs + group.pending.dialogs > 0;
}

Result<> make_room_for_a_dialog(Group& group) {
  if (group.dialogs + ++group.pending.dialogs <= limits::dialogs_in_group) return {};
  return fail(ErrorKind::invalid,
              "the group {} is at its limit of {} dialogs; are they being ended?",
              text::quoted(group.id), limits::dialogs_in_group);
}

Result<> may_name(const Group& group) {
  if (!Groups::is_made_up(group.id) || has_dialogs(group)) return {};
  return fail(ErrorKind::invalid,
              "there is no group {}, and ids like that are the server's to give",
              text::quoted(group.id));
}

}  // namespace

template <class Reply, class Step>
Callback<Group*> Operations::then(Callback<Reply> done, Step step) {
  return [done = std::move(done), step = std::move(step)](Result<Group*> group) mutable {
    done(group ? step(**group) : Result<Reply>{group.failure()});
  };
}

void Operations::run(Branch& branch, rpc::BeginDialog call, Callback<rpc::Begun> done) {
  const Result<Queue*> queue = shelf_.find_queue(call.queue);
  if (const Result<Queue*> both = queue ? shelf_.find_queue(call.target) : queue; !both)
    return done(both.failure());

  const LockTerms terms = host_.lock_terms(call.work);
  auto begin = then(std::move(done), [this, &branch, call](Group& group) -> Result<rpc::Begun> {
    if (group.queue.name != call.queue)
      return fail(ErrorKind::invalid,
                  "the related dialog is in the queue \"{}\", and groups are not shared",
                  group.queue.name);
    Draft& draft = Draft::of(branch);
    if (const Result<> named = call.group ? may_name(group) : Result<>{}; !named)
      return named.failure();
    if (const Result<> room = make_room_for_a_dialog(group); !room) return room.failure();
    const DialogId id{2 * shelf_.new_serial()};
    drafts_.add(draft, {id, call.queue, group.id, call.target, call.priority, call.lifetime});
    return rpc::Begun{branch.id, id, group.id, shelf_.queue(call.target).is_roomy()};
  });
  if (call.related != DialogId::none)
    return lock_dialog(branch, terms, call.related, std::move(begin));
  lock(branch, terms, {call.queue, call.group ? *call.group : groups_.make(**queue).id},
       std::move(begin));
}

void Operations::run(Branch& branch, rpc::Send call, Callback<Accepted> done) {
  const DialogId id = call.dialog;
  auto send = [this, &branch, id, was_clear = call.was_clear, time = call.work.timeout,
               type = std::move(call.type),
               body = std::move(call.body)](Group& /*group*/) mutable -> Result<Accepted> {
    Draft& draft = Draft::of(branch);
    DialogRow* const row = shelf_.find_dialog(id);
    if (row != nullptr && row->at(id).half_ended_at && !was_clear)
      return Accepted{branch.id, false};
    std::string target = row != nullptr ? row->at(other_end(id)).queue
                                        : draft.plan.begun[draft.ends[id].begun.value()].target;
    const Queue& queue = shelf_.queue(target);
    const Result<> added =
        drafts_.add(draft, Plan::Sent{id, std::move(target), std::move(type), std::move(body)});
    if (!added) return added.failure();
    return Accepted{branch.id, true,
                    row != nullptr ? shelf_.is_clear(id, *row, time) : queue.is_roomy()};
  };
  lock_dialog(branch, host_.lock_terms(call.work), id, then(std::move(done), std::move(send)));
}

void Operations::run(Branch& branch, rpc::Receive call, Callback<rpc::Delivery> done) {
  const Result<Queue*> queue = shelf_.find_queue(call.queue);
  if (!queue) return done(queue.failure());
  receivers_.receive(branch, **queue, std::move(call), std::move(done));
}

void Operations::run(Branch& branch, rpc::NextGroup call, Callback<rpc::Delivery> done) {
  run(branch, rpc::Receive{.queue = std::move(call.queue), .max_messages = 0, .wait = call.wait},
      std::move(done));
}

void Operations::run(Branch& branch, rpc::EndDialog call, Callback<Accepted> done) {
  const Plan::Ended ended{call.dialog, call.farewell, call.error_code, std::move(call.text)};
  lock_dialog(branch, host_.lock_terms(call.work), call.dialog,
              then(std::move(done), [&branch, ended](Group& /*group*/) {
                Draft& draft = Draft::of(branch);
                draft.ends[ended.dialog].is_ended = true;
                draft.plan.ended.push_back(ended);
                return Result{Accepted{branch.id}};
              }));
}

void Operations::run(Branch& branch, rpc::MoveDialog call, Callback<Accepted> done) {
  const LockTerms terms = host_.lock_terms(call.work);
  const Plan::Moved moved{call.dialog, std::move(call.group)};
  auto move = then(std::move(done), [this, &branch, moved](Group& to) -> Result<Accepted> {
    Draft& draft = Draft::of(branch);
    if (!has_dialogs(to))
      return fail(ErrorKind::invalid, "the queue \"{}\" has no group {} to move a dialog to",
                  to.queue.name, text::quoted(to.id));
    if (const auto still = place_of(draft, moved.dialog); !still) return still.failure();
    if (const Result<> room = make_room_for_a_dialog(to); !room) return room.failure();
    draft.plan.moved.push_back(moved);
    draft.ends[moved.dialog].moved_to = Plan::Locked{to.queue.name, to.id};
    return Accepted{branch.id};
  });
  lock_dialog(branch, terms, call.dialog,
              [this, &branch, terms, moved, move = std::move(move)](Result<Group*> from) mutable {
                if (!from) return move(std::move(from));
                lock(branch, terms, {(*from)->queue.name, moved.group}, std::move(move));
              });
}

void Operations::run(Branch& branch, const rpc::SetTimer& call, Callback<Accepted> done) {
  const Plan::Timed timed{call.dialog, call.delay};
  lock_dialog(branch, host_.lock_terms(call.work), call.dialog,
              then(std::move(done), [&branch, timed](Group& /*group*/) {
                Draft& draft = Draft::of(branch);
                std::optional<std::size_t>& place = draft.ends[timed.dialog].timed;
                if (!place) {
                  place = draft.plan.timed.size();
                  draft.plan.timed.emplace_back();
                }
                draft.plan.timed[*place] = timed;
                return Result{Accepted{branch.id}};
              }));
}

void Operations::run(Branch& branch, const rpc::GetState& call, Callback<rpc::Value> done) {
  lock(branch, host_.lock_terms(call.work), {call.queue, call.group},
       then(std::move(done), [this, &branch](Group& group) {
         return Result{rpc::Value{branch.id, receivers_.state_of(Draft::of(branch), group)}};
       }));
}

void Operations::run(Branch& branch, rpc::SetState call, Callback<Accepted> done) {
  auto set = [&branch, state = std::move(call.state),
              lifetime = call.lifetime](Group& group) mutable -> Result<Accepted> {
    Draft& draft = Draft::of(branch);
    if (const Result<> named = state ? may_name(group) : Result<>{}; !named) return named.failure();
    if (!group.pending.stated) {
      group.pending.stated = draft.plan.stated.size();
      draft.plan.stated.push_back({group.queue.name, group.id});
    }
    draft.plan.stated[*group.pending.stated].state = std::move(state);
    draft.plan.stated[*group.pending.stated].lifetime = lifetime;
    return Accepted{branch.id};
  };
  lock(branch, host_.lock_terms(call.work), {std::move(call.queue), std::move(call.group)},
       then(std::move(done), std::move(set)));
}

void Operations::lock(Branch& branch, const LockTerms& terms, const Plan::Locked& place,
                      Callback<Group*> done) {
  const Result<Queue*> queue = shelf_.find_queue(place.queue);
  if (!queue) return done(queue.failure());
  if (Group& group = groups_.get(**queue, place.group); group.holder == &branch)
    return done(&group);
  host_.locks().lock(branch.locks, {Group::name_of(**queue, place.group)}, terms,
                     [this, &branch, &queue = **queue, id = place.group,
                      done = std::move(done)](const Result<>& granted) mutable {
                       if (!granted) return done(granted.failure());
                       Group& group = groups_.get(queue, id);
                       drafts_.hold(branch, group);
                       done(&group);
                     });
}

/// The dialog may move or end while its group's lock is awaited.
void Operations::lock_dialog(Branch& branch, const LockTerms& terms, DialogId id,
                             Callback<Group*> done) {
  const Result<Plan::Locked> place = place_of(Draft::of(branch), id);
  if (!place) return done(place.failure());
  lock(branch, terms, *place,
       [this, &branch, terms, id, done = std::move(done)](Result<Group*> group) mutable {
         if (!group) return done(std::move(group));
         const Result<Plan::Locked> now = place_of(Draft::of(branch), id);
         if (now && now->group == (*group)->id) return done(std::move(group));
         lock_dialog(branch, terms, id, std::move(done));
       });
}

Result<Plan::Locked> Operations::place_of(Draft& draft, DialogId id) {
  if (const auto own = draft.ends.find(id); own != draft.ends.end()) {
    const Draft::Touched& touched = own->second;
    if (touched.is_ended) return no_such_dialog(id);
    if (touched.moved_to) return *touched.moved_to;
  }
  if (const Plan::Locked* const new_one = drafts_.uncommitted(id)) return *new_one;
  if (!shelf_.is_open(id)) return no_such_dialog(id);
  const End& end = shelf_.find_dialog(id)->at(id);
  return Plan::Locked{end.queue, end.group};
}

}  // namespace assent::conversation
