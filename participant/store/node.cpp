#include <assent/errors.h>
#include <assent/logging.h>
#include <assent/store/node.h>

namespace assent::store {
namespace {

/// The longest that a revoked credential keeps its connection, while the coordinator is there.
constexpr std::chrono::seconds review_interval{2};

}  // namespace

Node::Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings,
           rpc::Route coordinator)
    : wal::Node{loop, std::move(disk), fmt::format("the store \"{}\"", settings.name)},
      server_{std::make_shared<rpc::Server>(loop, settings.credential, settings.name)},
      backups_{loop, log(), *server_},
      service_{loop,
               log(),
               *server_,
               {settings.name},
               {.max_open = settings.max_open, .replaces = settings.replaces}},
      site_{loop, *server_, service_.hosts()},
      review_{loop, [this] { review(); }},
      listener_{server_->listen(settings.listen, settings.tls)} {
  server_->on_stranger(std::bind_front(&Node::identify, this));
  serve_operators();

  const io::Address advertised = settings.advertise.value_or(address());
  if (advertised.host == "0.0.0.0" || advertised.host == "::") {
    raise(fail(ErrorKind::invalid, "clients cannot dial {}; say where they can (--advertise)",
               to_string(advertised)));
  }
  const auto on_attempt = [name = settings.name,
                           to = coordinator.description](const Result<>& attached) {
    if (attached) logging::info("the store \"{}\" is attached to {}", name, to);
  };
  // A new log's identity must be on disk before the coordinator learns it.
  log().force([this, coordinator = std::move(coordinator), advertised, on_attempt]() mutable {
    site_.attach(std::move(coordinator), to_string(advertised), on_attempt);
    review_.after(review_interval);
  });
}

/// The coordinator keeps the credentials.
void Node::identify(const std::string& shown, Callback<Credential> done) {
  rpc::Link* const coordinator = site_.coordinator();
  if (coordinator == nullptr || coordinator->welcome() == nullptr) {
    return done(fail(
        ErrorKind::unavailable,
        "while it cannot reach the coordinator, \"{}\" knows only its own token (--token-file)",
        host().name()));
  }
  coordinator->call(rpc::Identify{shown, host().name()}, std::move(done));
}

void Node::review() {
  review_.after(review_interval);
  // If its own token has been revoked, that may be because others have it.
  std::optional<Failure> denial = site_.coordinator()->denial();
  if (denial) denial->message.insert(0, "it is closed, since ");
  server_->shut_out(std::move(denial));
  server_->review();
}

}  // namespace assent::store
