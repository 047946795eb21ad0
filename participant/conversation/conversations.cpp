#include <assent/client/asking.h>
#include <assent/conversation/calls.h>
#include <assent/conversations.h>

namespace assent {

template <class Call>
io::Operation<typename Call::Reply> Conversations::calling(TransactionBase& tx, Call call) const {
  return conversation::calling(tx, *client_, std::move(call));
}

template io::Operation<rpc::Begun> Conversations::calling(TransactionBase&, rpc::BeginDialog) const;
template io::Operation<rpc::Accepted> Conversations::calling(TransactionBase&, rpc::Send) const;
template io::Operation<rpc::Delivery> Conversations::calling(TransactionBase&, rpc::Receive) const;
template io::Operation<rpc::Delivery> Conversations::calling(TransactionBase&,
                                                             rpc::NextGroup) const;
template io::Operation<rpc::Accepted> Conversations::calling(TransactionBase&,
                                                             rpc::EndDialog) const;
template io::Operation<rpc::Accepted> Conversations::calling(TransactionBase&,
                                                             rpc::MoveDialog) const;
template io::Operation<rpc::Accepted> Conversations::calling(TransactionBase&, rpc::SetTimer) const;
template io::Operation<rpc::Accepted> Conversations::calling(TransactionBase&, rpc::SetState) const;

io::Operation<std::optional<std::string>> Conversations::reading(TransactionBase& tx,
                                                                 rpc::GetState call) const {
  return [get = calling(tx, std::move(call))](Callback<std::optional<std::string>> done) mutable {
    get([done = std::move(done)](Result<rpc::Value> reply) mutable {
      done(reply ? Result{std::move(reply->value)} : reply.failure());
    });
  };
}

void Conversations::create_queue(std::string_view name, const QueueLimits& limits) const {
  client::ask_and_wait(client_->agent(),
                       rpc::CreateQueue{std::string{name}, limits.messages, limits.bytes});
}

std::vector<QueueSummary> Conversations::queues() const {
  return client::read_pages(client_->agent(), rpc::ListQueues{}, &QueueSummary::name);
}

std::vector<ParkedGroup> Conversations::parked(std::string_view queue) const {
  return client::read_pages(client_->agent(), rpc::ListParked{std::string{queue}},
                            &ParkedGroup::group);
}

void Conversations::unpark(std::string_view queue, std::string_view group, Discard discard) const {
  client::ask_and_wait(client_->agent(),
                       rpc::Unpark{std::string{queue}, std::string{group}, discard});
}

std::int64_t Conversations::expire_half_ended(std::string_view queue, Duration older_than) const {
  std::int64_t count = 0;
  for (std::optional<std::string> resume = ""; resume;) {
    // The page is read again with each run, since someone else may end one of its dialogs.
    const rpc::ListHalfEnded call{std::string{queue}, in_ms(older_than), *resume};
    const rpc::HalfEnded page = client_->atomically([&](Transaction& tx) {
      rpc::HalfEnded found = client::ask_and_wait(client_->agent(), call);
      try {
        for (const DialogId dialog : found.dialogs)
          ask<void>(tx, rpc::EndDialog{{}, dialog, rpc::Farewell::expire});
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::invalid)
          throw RetryTransactionException{error.what(), Duration{}};
        throw;
      }
      return found;
    });
    count += std::ssize(page.dialogs);
    resume = page.resume;
  }
  return count;
}

}  // namespace assent
