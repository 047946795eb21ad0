#include <assent/errors.h>
#include <assent/logging.h>
#include <assent/store/node.h>

namespace assent::store {
namespace {

/// The longest that a revoked credential keeps its connection, while the coordinator is there.
constexpr std::chrono::seconds review_interval{2};

}  // namespace

Node::Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings,
           std::vector<rpc::Route> coordinators)
    : wal::Node{loop, std::move(disk), fmt::format("the store \"{}\"", settings.name)},
      server_{std::make_shared<rpc::Server>(loop, settings.credential, settings.name)},
      backups_{loop, *server_, log()},
      service_{loop,
               log(),
               *server_,
               {settings.name},
               {.max_open = settings.max_open, .replaces = settings.replaces}},
      site_{loop, *server_, service_.hosts()},
      review_{loop, [this] { review(); }},
      listener_{server_->listen(settings.listen, settings.tls)} {
  server_->on_stranger([this](const rpc::Hello& hello, Callback<Credential> done) {
    identify(hello.credential, hello.purpose.value_or(rpc::Purpose{}).log, std::move(done));
  });
  serve_operators();

  const io::Address advertised =
      value_or_raise(io::check_dialable(settings.advertise.value_or(address())));
  // A new log's identity must be on disk before a coordinator learns it.
  log().force([this, coordinators = std::move(coordinators), advertised]() mutable {
    site_.attach(std::move(coordinators), to_string(advertised), [this](const rpc::Route& to) {
      logging::info("the store \"{}\" is attached to {}", host().name(), to.description);
    });
    review_.after(review_interval);
  });
}

/// Coordinators keep the credentials. With no `log`, any that knows this one will do.
void Node::identify(const std::string& shown, LogId log, Callback<Credential> done) {
  std::vector<rpc::Link*> coordinators;
  for (host::Liaison& liaison : site_.liaisons()) {
    if (liaison.serves(log == LogId{} ? liaison.log() : log))
      coordinators.push_back(&liaison.link());
  }
  ask_in_turn(
      shown, std::move(coordinators),
      fail(ErrorKind::unavailable,
           "while it cannot reach the coordinator, \"{}\" knows only its own token (--token-file)",
           host().name()),
      std::move(done));
}

void Node::ask_in_turn(std::string shown, std::vector<rpc::Link*> coordinators, Failure otherwise,
                       Callback<Credential> done) {
  if (coordinators.empty()) return done(std::move(otherwise));
  rpc::Link& next = *coordinators.front();
  coordinators.erase(coordinators.begin());
  const rpc::Identify call{shown, host().name()};
  next.call(call, [this, &next, shown = std::move(shown), others = std::move(coordinators),
                   done = std::move(done)](Result<Credential> known) mutable {
    if (!known)
      return ask_in_turn(std::move(shown), std::move(others), known.failure(), std::move(done));
    known->log = next.welcome()->log;
    done(std::move(known));
  });
}

void Node::review() {
  review_.after(review_interval);
  // If its own token has been revoked, that may be because others have it. While any coordinator
  // still takes it, one that does not has no say.
  std::optional<Failure> denial;
  for (const host::Liaison& liaison : site_.liaisons()) {
    if (liaison.link().denial() && !site_.is_attached()) denial = liaison.link().denial();
  }
  if (denial) denial->message.insert(0, "it is closed, since ");
  server_->shut_out(std::move(denial));
  server_->review();
}

}  // namespace assent::store
