#include <assent/conversation/service.h>
#include <assent/wal/stored.h>

#include "keys.h"
#include "operations.h"

namespace assent::conversation {
namespace {

/// What a call adds to its transaction's draft.
template <class Call>
std::size_t size_of(const Call& call) {
  if constexpr (std::is_same_v<Call, rpc::Send>) return call.type.size() + call.body.size();
  if constexpr (std::is_same_v<Call, rpc::SetState>) return call.state ? call.state->size() : 0;
  if constexpr (std::is_same_v<Call, rpc::EndDialog>) return call.text.size();
  return 0;
}

}  // namespace

class Service::Parts {
 public:
  Parts(io::Loop& loop, wal::Log& log, rpc::Server& server, std::size_t max_open)
      : shelf_{loop, log},
        groups_{loop, shelf_},
        broker_{loop, shelf_, groups_},
        host_{loop, std::string{rpc::conversations}, drafts_, max_open},
        receivers_{loop, shelf_, groups_, drafts_, host_} {
    serve_work<rpc::BeginDialog, rpc::Send, rpc::Receive, rpc::NextGroup, rpc::EndDialog,
               rpc::MoveDialog, rpc::SetTimer, rpc::GetState, rpc::SetState>(server);
    server.on<rpc::Amend>([this](SessionId from, rpc::Amend call) {
      amend(from, call.work, call.sent, call.timed, call.stated, call.ended);
    });
    server.on_close([this](SessionId session) { groups_.forget(session); });
    serve_operators(server);
    server.on<rpc::NoteFailure>([this](SessionId, const rpc::NoteFailure& call) {
      const Result<Queue*> queue = shelf_.find_queue(call.queue);
      if (queue && call.group.size() <= limits::group_bytes)
        broker_.note_failure(**queue, call.group, call.reason);
    });
  }

 private:
  friend class Service;

  template <class... Calls>
  void serve_work(rpc::Server& server) {
    (server.on<Calls>([this](SessionId from, Calls&& call, Callback<typename Calls::Reply> done) {
      work(from, std::move(call), std::move(done));
    }),
     ...);
  }

  /// Any failure ends the branch.
  template <class Call, class Reply = typename Call::Reply>
  void work(SessionId from, Call&& call, Callback<Reply> done) {
    // These carry on what senders began, so under overload they must not lose out to more senders.
    if (std::is_same_v<Call, rpc::Receive> || std::is_same_v<Call, rpc::NextGroup>)
      call.work.is_under_way = true;
    const Result<host::Branch*> branch = host_.admit(call.work, from, rpc::check_bounds(call));
    if (!branch) return done(branch.failure());
    Callback<Reply> reply = [this, tx = call.work.tx,
                             done = std::move(done)](Result<Reply> result) mutable {
      if (!result) host_.abandon(tx, result.failure());
      done(std::move(result));
    };
    if (const Result<> fits = drafts_.charge(Draft::of(**branch), size_of(call)); !fits)
      return reply(fits.failure());
    operations_.run(**branch, std::forward<Call>(call), std::move(reply));
  }

  template <class... Lists>
  void amend(SessionId from, const rpc::Work& shared, Lists&... lists) {
    const auto run = [&](auto& calls) {
      for (auto& call : calls) {
        call.work = shared;
        work(from, std::move(call), Callback<rpc::Accepted>{[](const auto& /*reply*/) {}});
      }
    };
    (run(lists), ...);
  }

  void serve_operators(rpc::Server& server) {
    serve<rpc::CreateQueue>(server, [this](const rpc::CreateQueue& call) {
      Result<> valid = rpc::check_bounds(call);
      if (valid) shelf_.create(call);
      return valid;
    });
    serve<rpc::ListQueues>(server,
                           [this](const rpc::ListQueues& call) { return shelf_.list(call.after); });
    serve_at_queue<rpc::ListParked>(server, [this](Queue& queue, const auto& call) {
      return broker_.parked(queue, call.after);
    });
    serve_at_queue<rpc::Unpark>(server, [this](Queue& queue, const auto& call) {
      const Result<> valid = rpc::check_bounds(rpc::MoveDialog{.group = call.group});
      return valid ? broker_.unpark(queue, call.group, call.discard) : valid;
    });
    serve_at_queue<rpc::ListHalfEnded>(server, [this](Queue& queue, const auto& call) {
      return broker_.half_ended(
          queue, std::clamp<rpc::milliseconds>(call.older_than, {}, limits::dialog_time),
          call.resume);
    });
  }

  /// The answer waits until what it says is durable.
  template <class Call, class Handler, class Reply = typename Call::Reply>
  void serve(rpc::Server& server, Handler handler) {
    server.on<Call>([this, handler](SessionId, const Call& call, Callback<Reply> done) {
      shelf_.log().force_and_answer(Result<Reply>{handler(call)}, std::move(done));
    });
  }

  template <class Call, class Handler>
  void serve_at_queue(rpc::Server& server, Handler handler) {
    serve<Call>(server, [this, handler](const Call& call) -> Result<typename Call::Reply> {
      const Result<Queue*> queue = shelf_.find_queue(call.queue);
      if (!queue) return queue.failure();
      return handler(**queue, call);
    });
  }

  Shelf shelf_;
  Groups groups_;
  Broker broker_;
  Drafts drafts_{shelf_, groups_, broker_};
  host::Host host_;
  Receivers receivers_;
  Operations operations_{shelf_, groups_, drafts_, receivers_, host_};
};

Service::Service(io::Loop& loop, wal::Log& log, rpc::Server& server, std::size_t max_open)
    : parts_{std::make_unique<Parts>(loop, log, server, max_open)} {}

Service::~Service() = default;

host::Host& Service::host() {
  return parts_->host_;
}

template <class Call>
void Service::work(SessionId from, Call call, Callback<typename Call::Reply> done) {
  parts_->work(from, Call{std::move(call)}, std::move(done));
}

template void Service::work(SessionId, rpc::BeginDialog, Callback<rpc::Begun>);
template void Service::work(SessionId, rpc::GetState, Callback<rpc::Value>);
template void Service::work(SessionId, rpc::SetState, Callback<rpc::Accepted>);
template void Service::work(SessionId, rpc::SetTimer, Callback<rpc::Accepted>);

void Service::nudge(host::Branch& branch, DialogId end) {
  Draft::of(branch).plan.nudged.push_back(end);
}

bool Service::is_open(DialogId end) {
  return parts_->shelf_.is_open(end);
}

bool Service::has_queue(const std::string& name) {
  return static_cast<bool>(parts_->shelf_.find_queue(name));
}

void Service::create_queue(const std::string& name) {
  parts_->shelf_.create({name});
}

Service::Glimpse Service::glimpse(const std::string& queue, const std::string& group) {
  Group& found = parts_->groups_.get(parts_->shelf_.queue(queue), group);
  return {group, parts_->groups_.state(found).bytes,
          found.is_parked() ? std::optional{found.failures.reason} : std::nullopt,
          found.holder != nullptr && found.holder->state == host::Branch::State::prepared};
}

void Service::glimpse_all(const std::string& queue, std::string_view after,
                          absl::FunctionRef<bool(Glimpse)> visit) {
  const std::string prefix = keys::in_queue('s', queue);
  const bool has_parked = parts_->shelf_.queue(queue).row.parked > 0;
  const wal::Log& log = parts_->shelf_.log();
  log.scan(
      keys::state(queue, after) + '\0', keys::after(prefix),
      [&](std::string_view key, std::string_view value) {
        Glimpse seen{std::string{key.substr(prefix.size() + 1)},
                     wal::read_stored<StateRow>(value).bytes};
        const auto stored = has_parked ? log.get(keys::failures(queue) + seen.group) : std::nullopt;
        auto failures = stored ? wal::read_stored<Group::Failures>(*stored) : Group::Failures{};
        if (failures.count >= limits::failures_in_a_row)
          seen.parked_for = std::move(failures.reason);
        return visit(std::move(seen));
      });
}

void Service::on_news(std::function<void(const std::string&, const std::string&)> hook) {
  parts_->broker_.on_news(
      [hook = std::move(hook)](const Group& group) { hook(group.queue.name, group.id); });
}

}  // namespace assent::conversation
