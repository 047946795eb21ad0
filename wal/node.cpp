#include <assent/logging.h>
#include <assent/wal/node.h>

namespace assent::wal {
namespace {

constexpr std::chrono::seconds drain_timeout{5};
constexpr std::chrono::milliseconds check_interval{2};

}  // namespace

Node::Node(io::Loop& loop, std::unique_ptr<Disk> disk, const std::string& owner)
    : log_{loop, std::move(disk), owner}, check_{loop, [this] { check_drained(); }} {}

void Node::drain(Task done) {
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
