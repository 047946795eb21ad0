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

/// Joins the pages of a list, up to the first empty one. Each is asked for as `after` the last
/// item's `key`.
template <class Call, class Key>
typename Call::Reply read_pages(Agent& agent, Call call, Key key) {
  typename Call::Reply all;
  for (auto page = ask_and_wait(agent, call); !page.empty(); page = ask_and_wait(agent, call)) {
    call.after = page.back().*key;
    all.insert(all.end(), std::move_iterator{page.begin()}, std::move_iterator{page.end()});
  }
  return all;
}

}  // namespace assent::client
