#include <assent/lease/service.h>
#include <assent/logging.h>
#include <assent/text.h>

namespace assent::lease {

using host::Branch;

Service::Service(io::Loop& loop, wal::Log& log, rpc::Server& server, std::size_t max_open)
    : loop_{loop},
      log_{log},
      table_{loop, log},
      ties_{log, table_},
      host_{loop, std::string{rpc::leases}, ties_, max_open} {
  serve<rpc::LockLease>(server);
  serve<rpc::RenewLease>(server);
  serve<rpc::UnlockLease>(server);
  serve<rpc::RequireLease>(server);
  server.on<rpc::WithdrawLease>([this](SessionId, const rpc::WithdrawLease& call, Callback<> done) {
    table_.withdraw(call.key, call.owner, call.request);
    log_.force_and_answer({}, std::move(done));
  });
  server.on<rpc::BreakLease>([this](SessionId, const rpc::BreakLease& call, Callback<> done) {
    break_open(call, std::move(done));
  });
  server.on<rpc::ListLeases>(
      [this](SessionId, const rpc::ListLeases& call, Callback<std::vector<LeaseClaim>> done) {
        log_.force_and_answer(Result{table_.list(call.after)}, std::move(done));
      });
  server.on_close([this](SessionId session) { waiters_.erase(session); });
}

/// Finds the call's branch, if it is a transaction's.
template <class Call>
void Service::serve(rpc::Server& server) {
  server.on<Call>([this](SessionId from, Call&& call, Done done) {
    std::optional<rpc::Work> work;
    if constexpr (requires { call.work; }) work = call.work;
    const Result<> valid = rpc::check_bounds(call);
    const Result<Branch*> branch = work    ? host_.admit(*work, from, valid)
                                   : valid ? Result<Branch*>{nullptr}
                                           : valid.failure();
    if (!branch) return done(branch.failure());
    handle(from, *branch, std::move(call), std::move(done));
  });
}

void Service::handle(SessionId from, Branch* branch, rpc::LockLease call, Done done) {
  std::list<Table::Waiter>& waiters =
      branch != nullptr ? Ties::waiters_of(*branch) : waiters_[from];
  Tenure tenure = branch != nullptr ? Tenure{call.key, call.owner} : Tenure{};
  const auto waiter =
      waiters.emplace(waiters.end(), table_,
                      Table::Request{std::move(call.key), std::move(call.owner), call.max_duration,
                                     rpc::wait_of(call), call.request, branch != nullptr});

  waiter->wait([this, &waiters, waiter, branch, tenure = std::move(tenure), asked = loop_.now(),
                done = std::move(done)](const Result<std::optional<Table::Grant>>& grant) mutable {
    waiters.erase(waiter);
    if (!grant) return answer(branch, grant.failure(), asked, std::move(done));
    if (!*grant)
      return done(rpc::LeaseReply{.branch = branch != nullptr ? branch->id : BranchId::none,
                                  .state = LeaseState::timeout});
    tenure.token = (*grant)->token;
    if (branch != nullptr) ties_.tie(*branch, tenure, Ties::Effect::lock);
    answer(branch, **grant, asked, std::move(done));
  });
}

void Service::handle(SessionId /*from*/, Branch* /*branch*/, const rpc::RenewLease& call,
                     Done done) {
  const Instant asked = loop_.now();
  answer(nullptr, table_.renew({call.key, call.owner, call.token}, call.max_duration), asked,
         std::move(done));
}

void Service::handle(SessionId /*from*/, Branch* branch, const rpc::UnlockLease& call, Done done) {
  const Tenure tenure{call.key, call.owner, call.token};
  if (branch != nullptr) return tie(*branch, tenure, Ties::Effect::unlock, std::move(done));
  const Result<Table::Grant> ended = table_.release(tenure);
  log_.force_and_answer(ended ? Result{rpc::LeaseReply{.token = ended->token}} : ended.failure(),
                        std::move(done));
}

void Service::handle(SessionId /*from*/, Branch* branch, const rpc::RequireLease& call, Done done) {
  tie(*branch, {call.key, call.owner, call.token}, Ties::Effect::none, std::move(done));
}

void Service::break_open(const rpc::BreakLease& call, Callback<> done) {
  const std::optional<Tenure> broken = table_.break_open(call.key);
  if (!broken)
    return log_.force_and_answer(
        Result<>{fail(ErrorKind::invalid, "no one holds the lease {}{}", text::quoted(call.key),
                      table_.is_pinned(call.key)
                          ? ", but a commit that required it is unfinished; see: assent tx list"
                          : "")},
        std::move(done));
  logging::warn("an operator broke the lease {} of {}, with token {}: {}",
                text::quoted(broken->key), text::quoted(broken->owner), broken->token,
                call.reason.empty() ? "no reason was given" : text::printable(call.reason));
  log_.force_and_answer({}, std::move(done));
}

void Service::tie(Branch& branch, Tenure tenure, Ties::Effect effect, Done done) {
  const Result<Table::Grant> held = table_.check(tenure);
  if (held) {
    tenure.token = held->token;
    ties_.tie(branch, tenure, effect);
  }
  answer(&branch, held, loop_.now(), std::move(done));
}

/// A failure ends the branch.
void Service::answer(Branch* branch, const Result<Table::Grant>& grant, Instant asked, Done done) {
  if (!grant) {
    if (branch != nullptr) host_.abandon(TxId{branch->tx()}, grant.failure());
    return log_.force_and_answer(Result<rpc::LeaseReply>{grant.failure()}, std::move(done));
  }
  const rpc::LeaseReply reply{branch != nullptr ? branch->id : BranchId::none, grant->token,
                              std::chrono::floor<rpc::microseconds>(grant->expires - asked)};
  log_.force_and_answer(Result{reply}, std::move(done));
}

}  // namespace assent::lease
