#include "pool.h"

#include <algorithm>

namespace assent::sql {
namespace {

using namespace std::chrono_literals;

constexpr auto pause_when_full = 1s;
constexpr auto longest_stall = 1s;
constexpr auto trim_interval = 1min;

}  // namespace

Pool::Claim::~Claim() {
  Queue& queue = pool_.queue_for(standing_);
  if (is_linked()) queue.erase(queue.iterator_to(*this));
  if (connection_) pool_.take_back(*this);
}

void Pool::Claim::wait(Callback<> done) {
  done_ = std::move(done);
  arrival_ = ++pool_.arrivals_;
  pool_.queue_for(standing_).push_back(*this);
  pool_.serve_.soon();
}

Pool::Pool(io::Loop& loop, std::shared_ptr<const Driver> driver, std::size_t size, Check check)
    : loop_{loop},
      driver_{std::move(driver)},
      size_{size},
      check_{std::move(check)},
      serve_{loop, [this] { serve(); }},
      pause_{loop, [this] { serve(); }},
      stall_{loop, [this] { on_stalled(); }},
      trim_{loop, [this] { trim(); }} {}

void Pool::retire_all() {
  ++generation_;
  idle_.clear();
  spare_ = 0;
}

void Pool::run_aside(Task task) {
  if (is_shut_down_) return;
  if (!worker_) worker_ = loop_.start_worker("assent-pool");
  worker_->run(std::move(task));
}

std::unique_ptr<io::Worker> Pool::shut_down() {
  is_shut_down_ = true;
  retire_all();
  return std::move(worker_);
}

Pool::Claim* Pool::next_in_line() {
  const bool newcomer_may = !newcomers_.empty() && 2 * used_by_newcomers_ < size_;
  if (incumbents_.empty()) return newcomer_may ? &newcomers_.front() : nullptr;
  const bool newcomer_is_first =
      newcomer_may && newcomers_.front().arrival_ < incumbents_.front().arrival_;
  return &(newcomer_is_first ? newcomers_ : incumbents_).front();
}

void Pool::serve() {
  while (Claim* const claim = next_in_line()) {
    if (idle_.empty()) {
      if (in_use_ < size_ && !pause_.is_set()) return connect();
      if (!stall_.is_set()) stall_.after(longest_stall);
      return;
    }
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    spare_ = std::min(spare_, idle_.size());
    claim->is_reused_ = true;
    grant(*claim, std::move(connection));
  }
}

void Pool::grant(Claim& claim, std::unique_ptr<Connection> connection) {
  queue_for(claim.standing_).pop_front();
  stall_.cancel();
  ++in_use_;
  if (claim.standing_ == Standing::newcomer) ++used_by_newcomers_;
  claim.generation_ = generation_;
  claim.connection_ = std::move(connection);
  std::exchange(claim.done_, nullptr)({});
}

void Pool::refuse(Claim& claim, const Failure& why) {
  Queue& queue = queue_for(claim.standing_);
  queue.erase(queue.iterator_to(claim));
  std::exchange(claim.done_, nullptr)(why);
}

void Pool::take_back(Claim& claim) {
  --in_use_;
  if (claim.standing_ == Standing::newcomer) --used_by_newcomers_;
  if (claim.generation_ == generation_ && claim.connection_->is_fit_for_another())
    idle_.push_back(std::move(claim.connection_));
  if (!newcomers_.empty() || !incumbents_.empty()) serve_.soon();
  if (!trim_.is_set()) trim_.after(trim_interval);
}

/// One at a time, so that a burst of work is not also a burst of logins.
void Pool::connect() {
  if (std::exchange(is_connecting_, true)) return;
  auto then = lifetime_.guard([this](auto connection) { on_connected(std::move(connection)); });
  run_aside([&loop = loop_, driver = driver_, then = std::move(then)]() mutable {
    loop.post([then = std::move(then), made = caught([&] {
                                         return driver->connect(loop);
                                       })]() mutable { then(std::move(made)); });
  });
}

void Pool::on_connected(Result<std::unique_ptr<Connection>> connection) {
  if (!connection) return on_cannot_connect(connection.failure());
  const Whereabouts whereabouts = (*connection)->whereabouts();
  check_(
      whereabouts,
      lifetime_.guard([this, connection = std::move(*connection)](const Result<>& passed) mutable {
        if (!passed) return on_cannot_connect(passed.failure());
        is_connecting_ = false;
        serve_.soon();
        if (Claim* const claim = next_in_line()) return grant(*claim, std::move(connection));
        idle_.push_back(std::move(connection));
      }));
}

void Pool::on_cannot_connect(const Failure& why) {
  is_connecting_ = false;
  if (why.kind == ErrorKind::overloaded && in_use_ + idle_.size() > 0) {
    // The database has no room for more, but those that there are will come free.
    pause_.after(pause_when_full);
    return serve();
  }
  while (!incumbents_.empty()) refuse(incumbents_.front(), why);
  while (!newcomers_.empty()) refuse(newcomers_.front(), why);
}

/// It may be a deadlock through the pool, which the latest to join it would break.
void Pool::on_stalled() {
  if (incumbents_.empty()) return;
  serve_.soon();
  refuse(incumbents_.back(),
         fail(ErrorKind::overloaded,
              "none of this process's {} connections came free in {}, and others may be "
              "waiting for this transaction; allow more (sql::Options::connections)",
              in_use_, text::duration(longest_stall)));
}

void Pool::trim() {
  idle_.erase(idle_.begin(), idle_.begin() + static_cast<std::ptrdiff_t>(spare_));
  spare_ = idle_.size();
  if (spare_ > 0) trim_.after(trim_interval);
}

}  // namespace assent::sql
