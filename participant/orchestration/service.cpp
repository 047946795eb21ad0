#include <assent/orchestration/service.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

#include "record.h"

namespace assent::orchestration {
namespace {

using Glimpse = conversation::Service::Glimpse;

constexpr std::chrono::microseconds commit_check_interval{200};
/// These keep a page within a frame, and its reading within a few milliseconds.
constexpr int most_looked_at = 2000;
constexpr std::size_t most_bytes_looked_at = 4 * limits::mib;

Result<Instance> instance_in(const Glimpse& seen) {
  Result<Record> record = Record::read(seen.state.value());
  if (!record) return record.failure();
  Instance& instance = record->instance;
  instance.id = seen.group.substr(group_prefix.size());
  if (seen.parked_for && instance.status == InstanceStatus::running) {
    instance.status = InstanceStatus::suspended;
    instance.reason = "no worker could finish its turn: " + *seen.parked_for;
  }
  return std::move(instance);
}

}  // namespace

Service::Watcher::Watcher(Service& service, SessionId session, rpc::AwaitInstance call,
                          Callback<Instance> done)
    : session{session},
      call{std::move(call)},
      done{std::move(done)},
      asked{service.loop_.now()},
      next_look{service.loop_, [this, &service] { service.look(*this); }} {}

Service::Service(io::Loop& loop, wal::Log& log, rpc::Server& server, conversation::Service& queues)
    : loop_{loop}, log_{log}, queues_{queues} {
  server.on<rpc::Declare>(std::bind_front(&Service::declare, this));
  server.on<rpc::AskOutline>([this](SessionId, const rpc::AskOutline& call, auto done) {
    done(outline(call.orchestration));
  });
  server.on<rpc::StartInstance>(std::bind_front(&Service::start, this));
  server.on<rpc::AwaitInstance>(std::bind_front(&Service::await, this));
  server.on<rpc::Publish>(std::bind_front(&Service::publish, this));
  server.on<rpc::DropEvents>(std::bind_front(&Service::drop, this));
  server.on<rpc::TakeEvent>(std::bind_front(&Service::take, this));
  server.on<rpc::ListInstances>([this](SessionId, const rpc::ListInstances& call,
                                       Callback<rpc::InstancePage> done) { done(list(call)); });
  server.on<rpc::ListEvents>([this](SessionId, const rpc::ListEvents& call,
                                    Callback<rpc::EventPage> done) { done(list_events(call)); });
  server.on_close([this](SessionId closed) {
    std::erase_if(watchers_, [&](const auto& entry) { return entry.second.session == closed; });
  });
  queues_.on_news([this](const std::string& queue, const std::string& group) {
    if (watchers_.empty()) return;
    for (auto [each, end] = watchers_.equal_range({queue, group}); each != end; ++each)
      each->second.next_look.soon();
  });
}

Result<> Service::check_exists(const std::string& orchestration) const {
  if (queues_.has_queue(queue_of(orchestration))) return {};
  return fail(ErrorKind::invalid,
              "there is no orchestration named {}; has a worker of it ever run?",
              text::quoted(orchestration));
}

void Service::declare(SessionId /*from*/, const rpc::Declare& call, Callback<> done) {
  if (const Result<> valid = rpc::check_orchestration_name(call.orchestration); !valid)
    return done(valid);
  std::string stored = rpc::encode(call);
  if (stored.size() > limits::value_bytes)
    return done(Failure{ErrorKind::invalid, "the orchestration has too many shapes"});
  const std::string queue = queue_of(call.orchestration);
  if (!queues_.has_queue(queue)) queues_.create_queue(queue);
  log_.put('w' + call.orchestration, std::move(stored));
  log_.force_and_answer({}, std::move(done));
}

Result<std::vector<OutlineEntry>> Service::outline(const std::string& orchestration) const {
  if (const Result<> known = check_exists(orchestration); !known) return known.failure();
  const std::optional<std::string> stored = log_.get('w' + orchestration);
  return stored ? wal::read_stored<rpc::Declare>(*stored).outline : std::vector<OutlineEntry>{};
}

void Service::start(SessionId from, rpc::StartInstance call, Callback<rpc::Started> done) {
  Result<> valid = rpc::check_bounds(call);
  const std::string queue = queue_of(call.orchestration);
  if (valid && call.declares && !queues_.has_queue(queue)) queues_.create_queue(queue);
  if (valid) valid = check_exists(call.orchestration);
  const Result<host::Branch*> branch = queues_.host().admit(call.work, from, valid);
  if (!branch) return done(branch.failure());

  // Or a repeat would wait for the instance's present turn to end.
  if (queues_.glimpse(queue, group_of(call.id)).state) return done(rpc::Started{(*branch)->id});
  rpc::GetState lock{call.work, queue, group_of(call.id)};
  queues_.work(from, std::move(lock),
               [this, from, call = std::move(call),
                done = std::move(done)](const Result<rpc::Value>& found) mutable {
                 if (!found) return done(found.failure());
                 if (found->value) return done(rpc::Started{found->branch});
                 create(from, std::move(call), std::move(done));
               });
}

/// The branch has the group's lock, so none of these calls waits. If one fails, so do those after
/// it.
void Service::create(SessionId from, rpc::StartInstance call, Callback<rpc::Started> done) {
  const std::string queue = queue_of(call.orchestration);
  const std::string group = group_of(call.id);
  Record record{{.state = std::move(call.state)}};
  record.note(loop_, "started");
  queues_.work(from, rpc::BeginDialog{call.work, queue, queue, group},
               [&](const Result<rpc::Begun>& begun) {
                 if (begun) record.bell = begun->dialog;
               });
  queues_.work(from, rpc::SetTimer{call.work, record.bell, rpc::milliseconds{}},
               [](const Result<rpc::Accepted>&) {});
  queues_.work(from, rpc::SetState{call.work, queue, group, rpc::encode(record)},
               [done = std::move(done)](const Result<rpc::Accepted>& set) mutable {
                 done(set ? Result{rpc::Started{set->branch, true}} : set.failure());
               });
}

void Service::await(SessionId from, rpc::AwaitInstance&& call, Callback<Instance> done) {
  if (const Result<> known = check(call); !known) return done(known.failure());
  std::pair place{queue_of(call.orchestration), group_of(call.id)};
  look(watchers_
           .emplace(std::piecewise_construct, std::forward_as_tuple(std::move(place)),
                    std::forward_as_tuple(*this, from, std::move(call), std::move(done)))
           ->second);
}

void Service::look(Watcher& watcher) {
  const std::pair place{queue_of(watcher.call.orchestration), group_of(watcher.call.id)};
  const Glimpse seen = queues_.glimpse(place.first, place.second);
  const Instant now = loop_.now();
  Result<Instance> found = seen.state
                               ? instance_in(seen)
                               : no_such_instance(watcher.call.orchestration, watcher.call.id);
  const Instant deadline = watcher.asked + watcher.call.wait;
  if (found && found->status == InstanceStatus::running && now < deadline)
    return watcher.next_look.at(deadline);
  // The caller may have just heard that a start or a resumption has committed.
  if (seen.is_changing && now < std::max(deadline, watcher.asked + limits::longest_commit))
    return watcher.next_look.after(
        std::max<Duration>(commit_check_interval, (now - watcher.asked) / 4));

  Callback<Instance> done = std::move(watcher.done);
  auto entry = watchers_.lower_bound(place);
  while (&entry->second != &watcher) ++entry;
  watchers_.erase(entry);
  done(std::move(found));
}

Result<rpc::InstancePage> Service::list(const rpc::ListInstances& call) {
  if (const Result<> known = check(call); !known) return known.failure();
  rpc::InstancePage page;
  page.resume =
      look_through(call.orchestration, group_prefix, call.resume, [&](const Glimpse& seen) {
        Result<Instance> found = instance_in(seen);
        if (!found || call.status.value_or(found->status) != found->status) return;
        found->state.clear();
        found->history.clear();
        page.instances.push_back(std::move(*found));
      });
  return page;
}

std::optional<std::string> Service::look_through(const std::string& orchestration,
                                                 std::string_view prefix, const std::string& after,
                                                 absl::FunctionRef<void(const Glimpse&)> visit) {
  std::optional<std::string> resume;
  int count = 0;
  std::size_t bytes = 0;
  queues_.glimpse_all(queue_of(orchestration), after, [&](const Glimpse& seen) {
    if (seen.group.starts_with(prefix)) visit(seen);
    bytes += seen.state.value().size() + seen.parked_for.value_or("").size();
    if (++count == most_looked_at || bytes >= most_bytes_looked_at) resume = seen.group;
    return !resume;
  });
  return resume;
}

}  // namespace assent::orchestration
