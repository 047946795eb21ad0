#include <assent/logging.h>
#include <assent/wal/node.h>

namespace assent::wal {
namespace {

constexpr std::chrono::seconds drain_timeout{5};
constexpr std::chrono::milliseconds check_interval{2};

}  // namespace

Node::Node(io::Loop& loop, std::unique_ptr<Disk> disk, const std::string& owner)
    : loop_{loop},
      owner_{owner},
      started_{loop.now()},
      log_{loop, std::move(disk), owner},
      check_{loop, [this] { check_drained(); }} {}

Status Node::basic_status(const rpc::Server& server) const {
  return {.server = owner_,
          .version = std::string{version()},
          .log = log_.identity(),
          .uptime = std::chrono::floor<std::chrono::milliseconds>(loop_.now() - started_),
          .is_ready = !is_draining_,
          .connections = static_cast<std::int64_t>(server.connections()),
          .sync_time = log_.sync_time(),
          .group = log_.group()};
}

void Node::drain(Task done) {
  is_draining_ = true;
  drained_ = std::move(done);
  checks_left_ = drain_timeout / check_interval;
  stop_admitting();
  check_drained();
}

void Node::check_drained() {
  if (!is_drained()) {
    if (--checks_left_ > 0) return check_.after(check_interval);
    logging::warn("stopping with transactions unfinished; the next start will finish them");
  }
  close();
  log_.force(std::move(drained_));
}

}  // namespace assent::wal
