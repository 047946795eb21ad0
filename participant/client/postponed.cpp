#include <utility>

#include <assent/client/postponed.h>

namespace assent::client {
namespace {

/// Work that ends at once is followed by a loop, and not by recursion.
class Shift : public std::enable_shared_from_this<Shift> {
 public:
  Shift(Backlog backlog, Postponed::Next next, Task done)
      : backlog_{std::move(backlog)}, next_{next}, done_{std::move(done)} {}

  void go_on() {
    if (std::exchange(is_starting_, false)) return;
    while (started_ < backlog_.size()) {
      const std::unique_ptr<Postponed> work = std::move(backlog_[started_++]);
      is_starting_ = true;
      work->run(started_ == backlog_.size() ? next_ : Postponed::Next::operation,
                [self = shared_from_this()] { self->go_on(); });
      if (std::exchange(is_starting_, false)) return;
    }
    done_();
  }

 private:
  Backlog backlog_;
  Postponed::Next next_;
  Task done_;
  std::size_t started_ = 0;
  bool is_starting_ = false;
};

}  // namespace

void work_off(Backlog backlog, Postponed::Next next, Task done) {
  if (backlog.empty()) return done();
  std::make_shared<Shift>(std::move(backlog), next, std::move(done))->go_on();
}

}  // namespace assent::client
