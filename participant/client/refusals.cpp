#include <assent/client/refusals.h>
#include <assent/text.h>

namespace assent::client {

Refusals::Refusals(io::Loop& loop, rpc::Link& coordinator)
    : coordinator_{coordinator}, turn_{loop, [this] { send(); }} {}

void Refusals::add(rpc::Refusal refusal, const Failure& cause) {
  if (cause.message != unsent_.cause.message ||
      unsent_.refusals.size() == limits::refusals_in_a_call)
    send();
  if (unsent_.refusals.empty()) unsent_.cause = cause;
  unsent_.refusals.push_back(std::move(refusal));
  turn_.soon();
}

void Refusals::send() {
  if (unsent_.refusals.empty()) return;
  unsent_.cause.message = text::printable(unsent_.cause.message);
  coordinator_.send(unsent_);
  unsent_.refusals.clear();
}

}  // namespace assent::client
