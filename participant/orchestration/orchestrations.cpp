// What callers and operators ask of instances.

#include <assent/client/asking.h>
#include <assent/client/together.h>
#include <assent/conversation/calls.h>
#include <assent/conversations.h>
#include <assent/rpc/orchestration_messages.h>
#include <assent/text.h>

#include "record.h"

namespace assent {
namespace {

using orchestration::group_of;
using orchestration::Locked;
using orchestration::queue_of;
using orchestration::Record;

io::Operation<Instance> awaiting(client::Agent& agent, std::string_view name, std::string_view id,
                                 Duration wait) {
  const rpc::AwaitInstance call{std::string{name}, std::string{id},
                                std::chrono::ceil<rpc::milliseconds>(wait)};
  value_or_raise(rpc::check_bounds(call));
  return [&agent, call, wait](Callback<Instance> done) {
    const Instant deadline = agent.loop().now() + wait;
    const auto ask = [&agent, call = call, deadline](rpc::Link& link,
                                                     Callback<Instance> reply) mutable {
      call.wait =
          std::chrono::ceil<rpc::milliseconds>(std::max(deadline - agent.loop().now(), Duration{}));
      link.call(call, std::move(reply));
    };
    agent.persist<Instance>(ask, deadline, std::move(done));
  };
}

/// Saves the instance, in a transaction of its own, if `change` returns true.
Awaitable<bool> amend(Client& client, std::string name, std::string id,
                      std::function<bool(Record&)> change) {
  const auto body = [&](AsyncTransaction& tx) -> Awaitable<bool> {
    const Conversations conversations{client};
    const std::string queue = queue_of(name);
    const std::string group = group_of(id);
    const std::optional<std::string> stored = co_await conversations.state(tx, queue, group);
    if (!stored) raise(orchestration::no_such_instance(name, id));
    Locked instance{client, tx, name, id, value_or_raise(Record::read(*stored))};
    if (!change(instance.record)) co_return false;
    co_await instance.save(Duration{}, limits::value_bytes);
    co_return true;
  };
  co_return co_await client.async_atomically(body, {.retries = 2});
}

/// Only an operator may unpark.
enum class Unparking : std::uint8_t { needed, if_allowed };

/// Says whether it was parked.
io::Operation<bool> unparking(client::Agent& agent, rpc::Unpark call, Unparking urgency) {
  return [&agent, urgency, call = std::move(call)](Callback<bool> done) {
    agent.ask(call, [urgency, done = std::move(done)](const Result<>& unparked) mutable {
      const bool is_known =
          unparked || unparked.failure().kind == ErrorKind::invalid ||
          (urgency == Unparking::if_allowed && unparked.failure().kind == ErrorKind::denied);
      done(is_known ? Result{static_cast<bool>(unparked)} : unparked.failure());
    });
  };
}

/// An instance that keeps killing its workers is parked as any group would be, and shows as
/// suspended.
Awaitable<bool> resume_instance(Client& client, std::string name, std::string id) {
  client::Agent& agent = client.agent();
  const Instance seen = co_await client::await_value(agent.loop(), awaiting(agent, name, id, {}));
  if (seen.status != InstanceStatus::suspended) co_return false;

  const std::function change = [&](Record& record) {
    if (record.instance.status != InstanceStatus::suspended) return false;
    record.instance.status = InstanceStatus::running;
    record.instance.reason.clear();
    record.instance.attempts = 0;
    record.note(agent.loop(), "resumed");
    return true;
  };
  const bool was_suspended = co_await amend(client, name, id, change);
  auto unparked = client::await_value(
      agent.loop(), unparking(agent, {queue_of(name), group_of(id)},
                              was_suspended ? Unparking::if_allowed : Unparking::needed));
  const bool was_parked = co_await std::move(unparked);
  co_return was_suspended || was_parked;
}

}  // namespace

io::Operation<rpc::Started> Orchestrations::starting(TransactionBase& tx,
                                                     rpc::StartInstance call) const {
  return conversation::calling(tx, *client_, std::move(call));
}

io::Operation<rpc::Accepted> Orchestrations::publishing(TransactionBase& tx,
                                                        rpc::Publish call) const {
  return conversation::calling(tx, *client_, std::move(call));
}

Instance Orchestrations::await(std::string_view name, std::string_view id, Duration wait) const {
  client::Agent& agent = client_->agent();
  return value_or_raise(io::wait_for(agent.loop(), awaiting(agent, name, id, wait)));
}

Awaitable<Instance> Orchestrations::async_await(std::string_view name, std::string_view id,
                                                Duration wait) const {
  client::Agent& agent = client_->agent();
  return client::await_value(agent.loop(), awaiting(agent, name, id, wait));
}

std::vector<std::string> Orchestrations::names() const {
  std::vector<std::string> found;
  for (const QueueSummary& queue : Conversations{*client_}.queues()) {
    if (queue.name.starts_with(rpc::orchestration_prefix) &&
        queue.name != rpc::orchestration_prefix)
      found.push_back(queue.name.substr(rpc::orchestration_prefix.size()));
  }
  return found;
}

std::vector<OutlineEntry> Orchestrations::outline(std::string_view name) const {
  return client::ask_and_wait(client_->agent(), rpc::AskOutline{std::string{name}});
}

void Orchestrations::list(std::string_view name, std::optional<InstanceStatus> status,
                          const std::function<void(const Instance&)>& visit) const {
  for (std::optional<std::string> resume = ""; resume;) {
    const rpc::InstancePage page = client::ask_and_wait(
        client_->agent(), rpc::ListInstances{std::string{name}, status, *resume});
    for (const Instance& instance : page.instances) visit(instance);
    resume = page.resume;
  }
}

std::vector<UnclaimedEvents> Orchestrations::events(std::string_view name) const {
  std::vector<UnclaimedEvents> found;
  for (std::optional<std::string> resume = ""; resume;) {
    const rpc::EventPage page =
        client::ask_and_wait(client_->agent(), rpc::ListEvents{std::string{name}, *resume});
    found.append_range(page.events);
    resume = page.resume;
  }
  return found;
}

void Orchestrations::drop_events(std::string_view name, std::string_view type,
                                 std::string_view key) const {
  const rpc::DropEvents call{{}, std::string{name}, std::string{type}, std::string{key}};
  client_->atomically([&](Transaction& tx) { tx.run(conversation::calling(tx, *client_, call)); },
                      {.retries = 2});
}

bool Orchestrations::resume(std::string_view name, std::string_view id) const {
  return client::run_here(async_resume(name, id));
}

Awaitable<bool> Orchestrations::async_resume(std::string_view name, std::string_view id) const {
  return resume_instance(*client_, std::string{name}, std::string{id});
}

bool Orchestrations::terminate(std::string_view name, std::string_view id,
                               std::string_view reason) const {
  if (show(name, id).has_ended()) return false;
  const std::function change = [&](Record& record) {
    if (record.instance.has_ended()) return false;
    record.instance.status = InstanceStatus::terminated;
    record.instance.reason = text::printable(reason);
    record.note(client_->agent().loop(), "terminated: " + record.instance.reason);
    return true;
  };
  return client::run_here(amend(*client_, std::string{name}, std::string{id}, change));
}

}  // namespace assent
