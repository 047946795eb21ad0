#include <assent/errors.h>
#include <assent/logging.h>
#include <assent/store/node.h>

namespace assent::store {

Node::Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings,
           rpc::Route coordinator)
    : wal::Node{loop, std::move(disk), fmt::format("the store \"{}\"", settings.name)},
      server_{loop, settings.credential},
      service_{loop,
               log(),
               server_,
               {settings.name},
               {.max_open = settings.max_open, .replaces = settings.replaces}},
      site_{loop, server_, service_.hosts()},
      listener_{loop.listen(settings.listen,
                            [this](auto stream) { server_.accept(std::move(stream)); })} {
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
  });
}

}  // namespace assent::store
