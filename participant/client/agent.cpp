#include <assent/client/agent.h>
#include <assent/text.h>

namespace assent::client {
namespace {

constexpr std::chrono::milliseconds inquiry_interval{50};

}  // namespace

struct Agent::Inquiry {
  Question question;
  std::move_only_function<void(rpc::Verdict)> done;
  std::string obstacle = "the coordinator has not answered";
  std::list<std::shared_ptr<Inquiry>>::iterator place;
  std::optional<io::Timer> again;
  std::optional<io::Timer> deadline;
};

Agent::Agent(io::Loop& loop, rpc::Route coordinator)
    : loop_{loop},
      coordinator_{loop, std::move(coordinator)},
      stores_{loop, coordinator_},
      resume_{loop, [this] { resume(); }},
      last_number_{static_cast<std::int64_t>(loop.random() >> 2U)} {
  coordinator_.add(*this);
}

Agent::~Agent() = default;

Result<> Agent::check_room() const {
  if (!coordinator_.is_backed_up()) return {};
  return fail(ErrorKind::overloaded,
              "{} is over {} behind with this client's calls; try again later",
              coordinator_.route().description, text::duration(limits::time_unread));
}

std::optional<TxId> Agent::try_mint() {
  if (coordinator_.is_backed_up()) return std::nullopt;
  const std::lock_guard lock{mint_mutex_};
  if (last_minted_) ++last_minted_->sequence;
  return last_minted_;
}

std::int64_t Agent::seal(const TxId& tx) {
  const std::lock_guard lock{mint_mutex_};
  return secret_.seal(tx);
}

void Agent::mint(Callback<TxId> done) {
  coordinator_.connect([this, done = std::move(done)](const Result<>& up) mutable {
    if (!up) return done(up.failure());
    const Result<> room = check_room();
    done(room ? Result{try_mint().value()} : room.failure());
  });
}

bool Agent::owns(const TxId& tx) const {
  const rpc::Welcome* const welcome = coordinator_.welcome();
  return welcome != nullptr &&
         tx == TxId{welcome->log, welcome->epoch, welcome->session, tx.sequence};
}

void Agent::inquire(Question question, Instant deadline,
                    std::move_only_function<void(rpc::Verdict)> done) {
  const auto inquiry = std::make_shared<Inquiry>();
  inquiry->question = std::move(question);
  inquiry->done = std::move(done);
  inquiry->place = inquiries_.insert(inquiries_.end(), inquiry);
  inquiry->again.emplace(loop_, [this, self = inquiry.get()] { put_question(*self->place); });
  inquiry->deadline.emplace(loop_, [this, self = inquiry.get()] { give_up(*self); }).at(deadline);
  put_question(inquiry);
}

void Agent::put_question(const std::shared_ptr<Inquiry>& inquiry) {
  const auto on_answer = [this, weak = std::weak_ptr{inquiry}](Result<rpc::Verdict> verdict) {
    const std::shared_ptr<Inquiry> open = weak.lock();
    if (!open) return;
    if (verdict && verdict->outcome != Outcome::pending)
      return end_inquiry(*open, std::move(*verdict));
    open->obstacle = (verdict ? verdict->cause.value_or(Failure{}) : verdict.failure()).message;
    if (is_shut_down_) return give_up(*open);
    open->again->after(inquiry_interval);
  };
  std::visit([&](const auto& call) { ask(call, on_answer); }, inquiry->question);
}

void Agent::after_a_pause(Task task) {
  if (is_shut_down_) return loop_.post(std::move(task));
  paused_.push_back(std::move(task));
  if (!resume_.is_set()) resume_.after(inquiry_interval);
}

void Agent::resume() {
  for (Task& task : std::exchange(paused_, {})) task();
}

void Agent::give_up(Inquiry& inquiry) {
  end_inquiry(inquiry, {Outcome::unknown, Failure{ErrorKind::unknown_outcome, inquiry.obstacle}});
}

void Agent::end_inquiry(Inquiry& inquiry, rpc::Verdict verdict) {
  auto done = std::move(inquiry.done);
  inquiries_.erase(inquiry.place);
  done(std::move(verdict));
}

void Agent::host(std::unique_ptr<LocalResource> resource, Callback<LocalResource*> done) {
  auto waiting = std::make_shared<Callback<LocalResource*>>(std::move(done));
  const auto on_attempt = [this, name = resource->host.name(), waiting](const Result<>& attached) {
    auto done = std::exchange(*waiting, nullptr);
    if (!done) return;
    if (attached || attached.failure().kind == ErrorKind::unavailable)
      return done(find_local(name));
    // Not from inside the uplink's own callback.
    loop_.post(
        lifetime_.guard([this, name, why = attached.failure(), done = std::move(done)]() mutable {
          resources_.erase(name);
          done(why);
        }));
  };
  if (const auto added = add_local(std::move(resource), on_attempt); !added)
    return (*waiting)(added);
  coordinator_.connect([on_attempt](const Result<>& up) {
    if (!up) on_attempt(up);
  });
}

Result<LocalResource*> Agent::add_local(std::unique_ptr<LocalResource> resource,
                                        std::function<void(const Result<>&)> on_attempt) {
  LocalResource& local = *resource;
  const std::string& name = local.host.name();
  if (!resources_.try_emplace(name, std::move(resource)).second)
    return fail(ErrorKind::invalid, "this client already has a resource named \"{}\"", name);
  local.uplink.emplace(loop_, coordinator_, local.host, std::nullopt, std::move(on_attempt));
  return &local;
}

LocalResource* Agent::find_local(const std::string& name) {
  const auto found = resources_.find(name);
  return found == resources_.end() ? nullptr : found->second.get();
}

void Agent::run_in_background(Task task) {
  if (!background_) background_ = loop_.start_worker("assent-actions");
  background_->run(std::move(task));
}

std::vector<std::unique_ptr<io::Worker>> Agent::shut_down() {
  is_shut_down_ = true;
  refusals_.send();
  coordinator_.shut_down();
  stores_.shut_down();
  resume();
  while (!inquiries_.empty()) give_up(*inquiries_.front());
  std::vector<std::unique_ptr<io::Worker>> workers;
  workers.push_back(std::move(background_));
  for (auto& [name, resource] : resources_) {
    resource->host.stop_admitting();
    for (auto& worker : resource->backend->shut_down()) workers.push_back(std::move(worker));
  }
  return workers;
}

void Agent::on_connected() {
  has_connected_ = true;
  const rpc::Welcome& welcome = *coordinator_.welcome();
  const std::lock_guard lock{mint_mutex_};
  last_minted_ = TxId{welcome.log, welcome.epoch, welcome.session, welcome.sequence};
  secret_ = rpc::Secret::of(coordinator_.credential());
}

void Agent::on_disconnected() {
  const std::lock_guard lock{mint_mutex_};
  last_minted_.reset();
}

}  // namespace assent::client
