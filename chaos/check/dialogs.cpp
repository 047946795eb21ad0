#include "dialogs.h"

#include <map>
#include <tuple>

namespace assent::check {

void check_dialogs(const History& history, std::vector<Violation>& found) {
  struct Count {
    int sent = 0;
    int received = 0;
  };
  std::map<std::pair<std::int64_t, std::int64_t>, Count> messages;
  std::map<std::tuple<std::int64_t, bool, std::int64_t>, TxId> holders;

  for (const Turn& turn : history.turns) {
    const Attempt& attempt = history.attempts[turn.attempt];
    if ((attempt.told != Outcome::committed && attempt.looked_up != Outcome::committed) ||
        turn.numbers.empty())
      continue;
    const auto [holder, is_alone] =
        holders.try_emplace({turn.stream, turn.receives, turn.state}, attempt.tx);
    if (!is_alone)
      found.push_back(
          {Promise::exclusion, fmt::format("{} and {} both followed message {} of dialog {}",
                                           holder->second, attempt.tx, turn.state, turn.stream)});

    std::int64_t last = turn.state;
    for (const std::int64_t number : turn.numbers) {
      if (number != last + 1)
        found.push_back({Promise::order, fmt::format("{} received message {} of dialog {} after {}",
                                                     attempt.tx, number, turn.stream, last)});
      Count& count = messages[{turn.stream, number}];
      ++(turn.receives ? count.received : count.sent);
      last = number;
    }
  }
  for (const auto& [message, count] : messages) {
    if (count.sent == 1 && count.received == 1) continue;
    found.push_back({count.received > 1 ? Promise::once : Promise::delivery,
                     fmt::format("message {} of dialog {} was sent {} times and received {}",
                                 message.second, message.first, count.sent, count.received)});
  }
}

}  // namespace assent::check
