// Where events meet the instances that wait for them. Each type and key has a mailbox, which is the
// state of a group. Its lock puts publishers and receivers in order, and neither waits for an
// instance's own.

#include <algorithm>
#include <bit>

#include <assent/orchestration/service.h>

#include "record.h"

namespace assent::orchestration {

/// The type, a slash and the key follow.
constexpr std::string_view mailbox_prefix = "event:";

struct Service::Mailbox {
  std::vector<std::string> events;
  /// Their bells.
  std::vector<DialogId> waiters;
  BOOST_DESCRIBE_CLASS(Mailbox, (), (events, waiters), (), ())
};

/// Replies with what `use(branch, call, mailbox)` returns, and saves the mailbox.
template <class Call, class Use>
void Service::with_mailbox(SessionId from, Call call, Use use,
                           Callback<typename Call::Reply> done) {
  const Result<host::Branch*> branch = queues_.host().admit(call.work, from, check(call));
  if (!branch) return done(branch.failure());

  const rpc::GetState lock{call.work, queue_of(call.orchestration),
                           fmt::format("{}{}/{}", mailbox_prefix, call.type, call.key)};
  auto on_locked = [this, from, lock, &branch = **branch, call = std::move(call), use,
                    done = std::move(done)](const Result<rpc::Value>& stored) mutable {
    if (!stored) return done(stored.failure());
    Result<Mailbox> mailbox = stored->value ? rpc::decode<Mailbox>(*stored->value) : Mailbox{};
    if (!mailbox) {
      queues_.host().abandon(call.work.tx, mailbox.failure());
      return done(mailbox.failure());
    }
    typename Call::Reply reply = use(branch, call, *mailbox);
    rpc::SetState save{lock.work, lock.queue, lock.group, std::nullopt,
                       mailbox->events.empty() ? limits::subscription_time : limits::event_time};
    if (!mailbox->events.empty() || !mailbox->waiters.empty()) save.state = rpc::encode(*mailbox);
    if (save.state && save.state->size() > limits::value_bytes) {
      const Failure full = fail(ErrorKind::invalid,
                                "the events of that type and key that no instance has received are "
                                "over their limit of {} MiB",
                                limits::value_bytes / limits::mib);
      queues_.host().abandon(call.work.tx, full);
      return done(full);
    }
    queues_.work(from, std::move(save),
                 [reply = std::move(reply),
                  done = std::move(done)](const Result<rpc::Accepted>& set) mutable {
                   done(set ? Result{std::move(reply)} : set.failure());
                 });
  };
  queues_.work(from, lock, std::move(on_locked));
}

void Service::publish(SessionId from, rpc::Publish call, Callback<rpc::Accepted> done) {
  const auto use = [](host::Branch& branch, rpc::Publish& call, Mailbox& mailbox) {
    mailbox.events.push_back(std::move(call.body));
    for (const DialogId bell : std::exchange(mailbox.waiters, {}))
      conversation::Service::nudge(branch, bell);
    return rpc::Accepted{branch.id};
  };
  with_mailbox(from, std::move(call), use, std::move(done));
}

void Service::drop(SessionId from, rpc::DropEvents call, Callback<rpc::Accepted> done) {
  const auto use = [](host::Branch& branch, const rpc::DropEvents& /*call*/, Mailbox& mailbox) {
    mailbox.events.clear();
    return rpc::Accepted{branch.id};
  };
  with_mailbox(from, std::move(call), use, std::move(done));
}

void Service::take(SessionId from, rpc::TakeEvent call, Callback<rpc::Value> done) {
  const auto use = [this](host::Branch& branch, const rpc::TakeEvent& call, Mailbox& mailbox) {
    rpc::Value reply{branch.id};
    if (const auto index = static_cast<std::size_t>(call.peek_past.value_or(0));
        index < mailbox.events.size()) {
      reply.value = mailbox.events[index];
      if (!call.peek_past) mailbox.events.erase(mailbox.events.begin());
    } else if (!std::ranges::contains(mailbox.waiters, call.waiter)) {
      // Instances that end do not say so.
      if (std::has_single_bit(mailbox.waiters.size()))
        std::erase_if(mailbox.waiters, [&](DialogId bell) { return !queues_.is_open(bell); });
      mailbox.waiters.push_back(call.waiter);
    }
    return reply;
  };
  with_mailbox(from, std::move(call), use, std::move(done));
}

Result<rpc::EventPage> Service::list_events(const rpc::ListEvents& call) {
  if (const Result<> known = check(call); !known) return known.failure();
  rpc::EventPage page;
  page.resume =
      look_through(call.orchestration, mailbox_prefix, call.resume, [&](const Glimpse& seen) {
        const Result<Mailbox> mailbox = rpc::decode<Mailbox>(seen.state.value());
        if (!mailbox || mailbox->events.empty()) return;
        const std::string name = seen.group.substr(mailbox_prefix.size());
        const std::size_t slash = name.find('/');
        page.events.push_back({name.substr(0, slash), name.substr(slash + 1),
                               static_cast<std::int32_t>(mailbox->events.size())});
      });
  return page;
}

}  // namespace assent::orchestration
