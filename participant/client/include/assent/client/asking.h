#pragma once

#include <iterator>

#include <assent/client/agent.h>
#include <assent/errors.h>
#include <assent/io/blocking.h>

/// Blocking calls to the coordinator, which throw if they fail.
namespace assent::client {

template <class Call>
typename Call::Reply ask_and_wait(Agent& agent, const Call& call) {
  using Reply = typename Call::Reply;
  return value_or_raise(io::wait_for<Reply>(
      agent.loop(), [&](Callback<Reply> done) { agent.ask(call, std::move(done)); }));
}

/// Joins the pages of a list, up to the first empty one. `after(item)` makes the call for the next.
template <class Call, class After>
typename Call::Reply read_pages(Agent& agent, After after) {
  typename Call::Reply all;
  while (true) {
    auto page = ask_and_wait(agent, all.empty() ? Call{} : after(all.back()));
    if (page.empty()) return all;
    all.insert(all.end(), std::move_iterator{page.begin()}, std::move_iterator{page.end()});
  }
}

}  // namespace assent::client
