#pragma once

#include <assent/client.h>
#include <assent/client/attempt.h>
#include <assent/rpc/conversation_messages.h>

namespace assent::conversation {

/// Makes a call as part of an attempt, on its loop. If the attempt then fails by its own fault,
/// that is counted against any group that the call was given.
template <class Call>
void call(client::Attempt& attempt, Call request, Callback<typename Call::Reply> done) {
  request.work.resource = rpc::conversations;
  if constexpr (std::is_same_v<typename Call::Reply, rpc::Delivery>) {
    done = [&attempt, queue = request.queue,
            done = std::move(done)](Result<rpc::Delivery> delivery) mutable {
      if (delivery && !delivery->group.empty()) {
        attempt.on_own_failure(
            queue + '/' + delivery->group,
            [&agent = attempt.agent(), queue, group = delivery->group](const Failure& why) {
              agent.coordinator().send(
                  rpc::NoteFailure{queue, group, why.message.substr(0, limits::reason_bytes)});
            });
      }
      done(std::move(delivery));
    };
  }
  attempt.call(std::move(request), client::Access::write, std::move(done));
}

/// The same, as an operation of a transaction.
template <class Call>
io::Operation<typename Call::Reply> calling(TransactionBase& tx, Client& client, Call request) {
  return [attempt = tx.attempt_for(client.agent(), rpc::conversations),
          request = std::move(request)](Callback<typename Call::Reply> done) mutable {
    call(*attempt, std::move(request), std::move(done));
  };
}

}  // namespace assent::conversation
