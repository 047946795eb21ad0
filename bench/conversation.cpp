#include <assent/conversations.h>

#include "deployment.h"
#include "load.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;

constexpr ReceiveOptions one{.max_messages = 1, .wait = 30s};

/// Each group is one end of a dialog, and passes every message that it gets back to the other end.
class Conversation final : public Workload {
 public:
  explicit Conversation(const WorkloadOptions& options)
      : deployment_{options, {}}, dialogs_{options.groups / 2} {
    talk_.create_queue("queue");
    constexpr int loaders = 64;
    run_coroutines(loaders, [this](int /*loader*/) { return load(); });
  }

  void run(Random& /*random*/) override {
    client_.atomically([this](Transaction& tx) {
      const Batch batch = talk_.receive(tx, "queue", one);
      talk_.set_state(tx, "queue", batch.group, next_state(batch));
      talk_.send(tx, batch.messages.at(0).dialog, batch.messages[0].body);
    });
  }

  Awaitable<> async_run(Random& /*random*/) override {
    return client_.async_atomically([this](AsyncTransaction& tx) -> Awaitable<> {
      const Batch batch = co_await talk_.receive(tx, "queue", one);
      const std::string state = next_state(batch);
      co_await talk_.set_state(tx, "queue", batch.group, state);
      co_await talk_.send(tx, batch.messages.at(0).dialog, batch.messages[0].body);
    });
  }

  /// No message is lost, and each that has not just been passed on has been back to its initiator.
  void verify(std::int64_t operations) override {
    const std::int64_t depth = talk_.queues().at(0).messages;
    std::int64_t returns = 0;
    for (int number = 0; number < dialogs_; ++number) {
      returns += std::stoll(client_
                                .atomically([&](Transaction& tx) {
                                  return talk_.state(tx, "queue", std::to_string(number));
                                })
                                .value_or("0"));
    }
    if (depth != std::int64_t{messages_each} * dialogs_ || operations < 2 * returns ||
        operations > 2 * returns + depth)
      throw std::runtime_error{fmt::format("{} operations left {} messages, and {} returned",
                                           operations, depth, returns)};
  }

  double resident_mb() override {
    return deployment_.cluster()->process(local::Cluster::coordinator).resident_mb();
  }

 private:
  static constexpr int messages_each = 4;

  static std::string next_state(const Batch& batch) {
    return std::to_string(std::stoll(batch.state.value_or("0")) + 1);
  }

  Awaitable<> load() {
    constexpr int dialogs_per_transaction = 20;
    const std::string body(conversation_bytes, 'x');
    while (loaded_ < dialogs_) {
      const int first =
          std::exchange(loaded_, std::min(dialogs_, loaded_ + dialogs_per_transaction));
      const auto open = [this, &body, first, end = loaded_](AsyncTransaction& tx) -> Awaitable<> {
        for (int number = first; number < end; ++number) {
          const std::string group = std::to_string(number);
          const Dialog dialog = co_await talk_.begin_dialog(tx, "queue", "queue", {.group = group});
          for (int count = 0; count < messages_each; ++count)
            co_await talk_.send(tx, dialog.id, body);
        }
      };
      co_await client_.async_atomically(open);
    }
  }

  Deployment deployment_;
  int dialogs_;
  int loaded_ = 0;
  Client client_ = deployment_.client();
  Conversations talk_{client_};
};

}  // namespace

std::unique_ptr<Workload> make_conversation(const WorkloadOptions& options) {
  return std::make_unique<Conversation>(options);
}

}  // namespace assent::bench
