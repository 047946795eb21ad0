#include <sstream>

#include <assent/conversation/calls.h>
#include <assent/sim/correspondence.h>

namespace assent::sim::correspondence {
namespace {

/// Calls whose replies are not needed, made one after another.
class Script : public std::enable_shared_from_this<Script> {
 public:
  explicit Script(std::shared_ptr<client::Attempt> attempt) : attempt_{std::move(attempt)} {}

  template <class Call>
  void add(const Call& call) {
    steps_.emplace_back([call](client::Attempt& attempt, Task next) {
      auto done = [next = std::move(next)](const auto& /*reply*/) mutable { next(); };
      if constexpr (std::is_same_v<Call, rpc::Put>) {
        attempt.call(call, client::Access::write, std::move(done));
      } else {
        conversation::call(attempt, call, std::move(done));
      }
    });
  }

  /// A call that fails dooms the attempt, which its commit then shows.
  void run(const Choices& choices, check::Turn turn, Callback<check::Turn> done) {
    if (!choices.store.empty())
      add(rpc::Put{{choices.store}, fmt::format("dialog{}", turn.stream % 7)});
    done_ = [turn = std::move(turn), done = std::move(done)]() mutable { done(std::move(turn)); };
    go_on();
  }

 private:
  void go_on() {
    if (next_ == steps_.size()) return done_();
    steps_[next_++](*attempt_, [self = shared_from_this()] { self->go_on(); });
  }

  std::shared_ptr<client::Attempt> attempt_;
  std::vector<std::move_only_function<void(client::Attempt&, Task)>> steps_;
  std::size_t next_ = 0;
  Task done_;
};

/// A sender's state and a message's body are each a dialog and a number.
std::pair<std::int64_t, std::int64_t> parse(const std::string& text) {
  std::pair<std::int64_t, std::int64_t> pair;
  std::istringstream{text} >> pair.first >> pair.second;
  return pair;
}

void send_on(const std::shared_ptr<client::Attempt>& attempt, const Choices& choices,
             check::Turn turn, Callback<check::Turn> done) {
  const auto script = std::make_shared<Script>(attempt);
  const DialogId dialog{turn.stream};
  std::string last;
  for (int count = 1; count <= choices.messages; ++count) {
    last = fmt::format("{} {}", turn.stream, turn.numbers.emplace_back(turn.state + count));
    script->add(rpc::Send{{}, dialog, "", last});
  }
  script->add(
      rpc::SetState{{}, senders, choices.group, choices.ends ? std::nullopt : std::optional{last}});
  if (choices.ends) script->add(rpc::EndDialog{{}, dialog});
  script->run(choices, std::move(turn), std::move(done));
}

}  // namespace

void send(const std::shared_ptr<client::Attempt>& attempt, const Choices& choices,
          Callback<check::Turn> done) {
  conversation::call(
      *attempt, rpc::GetState{{}, senders, choices.group},
      [attempt, choices, done = std::move(done)](const Result<rpc::Value>& state) mutable {
        if (!state) return done(state.failure());
        if (state->value) {
          const auto [stream, sent] = parse(*state->value);
          return send_on(attempt, choices, {.stream = stream, .state = sent}, std::move(done));
        }
        const rpc::BeginDialog call{.queue = senders,
                                    .target = receivers,
                                    .group = choices.group,
                                    .priority = 3 + choices.messages};
        conversation::call(
            *attempt, call,
            [attempt, choices, done = std::move(done)](const Result<rpc::Begun>& begun) mutable {
              if (!begun) return done(begun.failure());
              send_on(attempt, choices, {.stream = static_cast<std::int64_t>(begun->dialog)},
                      std::move(done));
            });
      });
}

void receive(const std::shared_ptr<client::Attempt>& attempt, const Choices& choices,
             Callback<check::Turn> done) {
  const rpc::Receive call{.queue = receivers,
                          .max_messages = choices.messages,
                          .wait = std::chrono::ceil<rpc::milliseconds>(choices.wait)};
  conversation::call(
      *attempt, call,
      [attempt, choices, done = std::move(done)](const Result<rpc::Delivery>& delivery) mutable {
        if (!delivery) return done(delivery.failure());
        if (delivery->group.empty()) return done(check::Turn{});

        const auto script = std::make_shared<Script>(attempt);
        const Message& last = delivery->messages.back();
        check::Turn turn{.receives = true, .state = parse(delivery->state.value_or("")).second};
        for (const Message& message : delivery->messages) {
          if (message.kind != MessageKind::data) continue;
          turn.stream = parse(message.body).first;
          if (!choices.skips || &message != &delivery->messages.front())
            turn.numbers.push_back(parse(message.body).second);
        }
        const bool has_ended = last.kind == MessageKind::ended;
        script->add(rpc::SetState{
            {}, receivers, delivery->group, has_ended ? std::nullopt : std::optional{last.body}});
        if (has_ended) script->add(rpc::EndDialog{{}, last.dialog});
        script->run(choices, std::move(turn), std::move(done));
      });
}

}  // namespace assent::sim::correspondence
