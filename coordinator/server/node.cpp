#include <assent/server/node.h>

namespace assent::server {
namespace {

std::vector<std::string> with_named_locks(std::vector<std::string> stores) {
  stores.emplace_back(rpc::named_locks);
  return stores;
}

}  // namespace

Node::Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings)
    : wal::Node{loop, std::move(disk), "a coordinator"},
      server_{std::make_shared<rpc::Server>(loop, settings.credential)},
      coordinator_{loop, log(), settings.coordinator},
      stores_{loop,
              log(),
              *server_,
              with_named_locks(settings.stores),
              {store::Table::Logging::coordinators_log, settings.coordinator.max_open}},
      databases_{loop, coordinator_, *server_, settings.databases, settings.replaced} {
  server_->on_hello([this](SessionId session, Callback<rpc::Welcome> done) {
    coordinator_.open_session(session, std::move(done));
  });
  server_->on_close([this](SessionId session) { coordinator_.close_session(session); });
  serve<rpc::Locate, rpc::Commit, rpc::Abort, rpc::AskOutcome, rpc::Join, rpc::Enlist, rpc::Leave,
        rpc::ListTransactions, rpc::Forget, rpc::Attach, rpc::Poll, rpc::SendReports,
        rpc::ReportWaits>();

  stores_.attach(route(), "", [](const Result<>&) {});
  if (settings.listen) {
    listener_ =
        loop.listen(*settings.listen, [this](auto stream) { server_->accept(std::move(stream)); });
  }
}

template <class... Calls>
void Node::serve() {
  const auto handler = [this](auto&&... args) {
    coordinator_.handle(std::forward<decltype(args)>(args)...);
  };
  (server_->on<Calls>(handler), ...);
}

std::optional<io::Address> Node::address() const {
  if (!listener_) return std::nullopt;
  return listener_->address();
}

void Node::stop_admitting() {
  coordinator_.stop_admitting();
  stores_.stop_admitting();
}

}  // namespace assent::server
