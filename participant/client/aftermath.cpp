#include <algorithm>

#include <assent/client/aftermath.h>
#include <assent/errors.h>
#include <assent/logging.h>
#include <assent/text.h>

namespace assent::client {
namespace {

template <class Function>
void run_and_log(const TxId& tx, Function&& function) {
  try {
    function();
  } catch (...) {
    logging::warn("code that ran after transaction {} ended threw: {}", tx,
                  text::printable(message_of(std::current_exception())));
  }
}

}  // namespace

Result<> Aftermath::prepare() {
  // By index, since a participant may enlist another, or abort and so remove them all.
  for (std::size_t index = 0; index < participants.size(); ++index) {  // NOLINT(*-loop-convert)
    try {
      const std::shared_ptr<VolatileParticipant> participant = participants[index];
      const Vote vote = participant->prepare();
      if (vote == Vote::no) return Failure{ErrorKind::aborted, "a volatile participant voted no"};
      if (vote == Vote::read_only && index < participants.size()) participants[index].reset();
    } catch (...) {
      return fail(ErrorKind::aborted, "a volatile participant voted no: {}",
                  message_of(std::current_exception()));
    }
  }
  return {};
}

void Aftermath::apply(const TxId& tx, Outcome outcome) {
  const auto tell = outcome == Outcome::committed ? &VolatileParticipant::commit
                    : outcome == Outcome::aborted ? &VolatileParticipant::abort
                                                  : &VolatileParticipant::in_doubt;
  for (const auto& participant : participants) {
    if (participant) run_and_log(tx, [&] { (*participant.*tell)(); });
  }
  if (outcome == Outcome::aborted) {
    // Last first, so that a variable enrolled twice ends with its first value.
    std::ranges::reverse(restorers);
    for (Task& restore : restorers) run_and_log(tx, restore);
  } else if (outcome == Outcome::committed) {
    for (Task& action : actions) run_and_log(tx, action);
  }
}

}  // namespace assent::client
