#include <mutex>
#include <thread>

#include <assent/admin.h>
#include <assent/conversations.h>
#include <assent/sim/correspondence.h>

#include "workload.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;
namespace correspondence = sim::correspondence;

class ConversationWorkload final : public Workload {
 public:
  explicit ConversationWorkload(Client& client) : client_{client} {
    for (const char* queue : {correspondence::senders, correspondence::receivers})
      conversations_.create_queue(queue);
  }

  bool run_scope(std::minstd_rand& random) override {
    constexpr std::array stores{"", "east", "west"};
    const correspondence::Choices choices{fmt::format("group{}", random() % 10),
                                          static_cast<int>(1 + random() % 3), random() % 10 == 0,
                                          5ms, stores.at(random() % stores.size())};
    try {
      take_turn(random() % 2 == 0 ? correspondence::send : correspondence::receive, choices,
                random() % 20 == 0);
      return true;
    } catch (const Error& error) {
      const std::lock_guard lock{mutex_};
      if (error.kind() == ErrorKind::invalid || error.kind() == ErrorKind::denied)
        history_.leftovers.push_back(fmt::format("a sound request was refused: {}", error.what()));
      return false;
    }
  }

  check::History& history() override { return history_; }

  std::vector<check::Violation> judge() override {
    for (const Instant give_up = std::chrono::steady_clock::now() + 1min; !drain();
         std::this_thread::sleep_for(50ms)) {
      if (std::chrono::steady_clock::now() > give_up)
        return {{check::Promise::liveness, "the queue cannot be emptied"}};
    }
    for (check::Attempt& attempt : history_.attempts)
      attempt.looked_up = client_.outcome(attempt.tx);
    return check::judge(history_);
  }

 private:
  /// Returns whether it received anything.
  bool take_turn(decltype(&correspondence::send) act, const correspondence::Choices& choices,
                 bool aborts) {
    Transaction tx = client_.begin({.timeout = 5s});
    check::Turn turn = tx.run<check::Turn>([&, attempt = tx.attempt()](Callback<check::Turn> done) {
      act(attempt, choices, std::move(done));
    });
    std::unique_lock lock{mutex_};
    turn.attempt = history_.attempts.size();
    history_.turns.push_back(turn);
    // Only this thread touches it until the end.
    check::Attempt& record = history_.attempts.emplace_back(check::Attempt{.tx = tx.id()});
    lock.unlock();

    if (!aborts) tx.commit();
    record.told = aborts ? Outcome::aborted : Outcome::committed;
    return turn.receives;
  }

  bool drain() {
    try {
      for (const ParkedGroup& parked : conversations_.parked(correspondence::receivers))
        conversations_.unpark(correspondence::receivers, parked.group);
      while (take_turn(correspondence::receive, {.messages = 100}, false)) {
      }
      return Admin{client_}.transactions().empty() &&
             std::ranges::all_of(conversations_.queues(),
                                 [](const QueueSummary& queue) { return queue.messages == 0; });
    } catch (const PersistenceException&) {
      return false;
    }
  }

  Client& client_;
  Conversations conversations_{client_};
  std::mutex mutex_;
  check::History history_;
};

}  // namespace

std::unique_ptr<Workload> make_conversation_workload(Client& client) {
  return std::make_unique<ConversationWorkload>(client);
}

}  // namespace assent::chaos
