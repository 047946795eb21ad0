#pragma once

#include <assent/client.h>
#include <assent/client/attempt.h>
#include <assent/rpc/orchestration_messages.h>

namespace assent::orchestration {

/// One of the calls that take `work`, as an operation of a transaction.
template <class Call>
io::Operation<typename Call::Reply> calling(TransactionBase& tx, Client& client, Call call) {
  call.work.resource = rpc::conversations;
  return [attempt = tx.attempt_for(client.agent(), rpc::conversations),
          call = std::move(call)](Callback<typename Call::Reply> done) mutable {
    attempt->call(std::move(call), client::Access::write, std::move(done));
  };
}

}  // namespace assent::orchestration
