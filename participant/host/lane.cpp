#include <assent/host/lane.h>

namespace assent::host {
namespace {

/// How long a result may wait for the rest of its batch, beyond the one call then running.
constexpr std::chrono::microseconds longest_hold{50};

}  // namespace

Lane::Lane(io::Loop& loop, const std::string& name, Resource& resource)
    : loop_{loop},
      resource_{resource},
      hand_over_{loop, [this] { hand_over(); }},
      worker_{loop.start_worker(name)} {}

void Lane::call(const Call& call, Done done) {
  outgoing_.push_back(call);
  waiting_.push_back(std::move(done));
  hand_over_.soon();
}

std::unique_ptr<io::Worker> Lane::take_worker() {
  hand_over();
  return std::move(worker_);
}

void Lane::hand_over() {
  if (!worker_ || outgoing_.empty()) return;
  worker_->run([this, calls = outgoing_] { run(calls); });
  outgoing_.clear();
}

/// On the lane's thread.
void Lane::run(const std::vector<Call>& calls) {
  std::vector<Return> returns;
  Instant last_sent = loop_.now();
  for (const Call& call : calls) {
    returns.push_back(invoke(call));
    if (&call != &calls.back() && loop_.now() - last_sent < longest_hold) continue;

    loop_.post(lifetime_.guard([this, batch = std::exchange(returns, {})] {
      for (const Return& result : batch) {
        Done done = std::move(waiting_.front());
        waiting_.pop_front();
        done(result);
      }
    }));
    last_sent = loop_.now();
  }
}

Lane::Return Lane::invoke(const Call& call) {
  Return result;
  try {
    switch (call.method) {
      case Call::Method::prepare:
        result.vote = resource_.prepare(call.tx);
        break;
      case Call::Method::commit:
        resource_.commit(call.tx);
        break;
      case Call::Method::abort:
        resource_.abort(call.tx);
        break;
      case Call::Method::work:
        (*call.work)();
        break;
    }
  } catch (...) {
    result.thrown = std::current_exception();
  }
  return result;
}

}  // namespace assent::host
