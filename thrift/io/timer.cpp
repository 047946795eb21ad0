#include <assent/io/loop.h>
#include <assent/io/timer.h>

namespace assent::io {

void Timer::at(Instant when) {
  cancel();
  when_ = when;
  // Most timers are set for later than all the rest, which the hint makes constant time.
  auto& later = loop_.agenda().later_;
  later.insert(later.end(), *this);
}

void Timer::after(Duration delay) {
  at(loop_.now() + delay);
}

void Timer::soon() {
  if (by_turn_.is_linked()) return;
  cancel();
  loop_.agenda().soon_.push_back(*this);
}

void Timer::cancel() {
  if (by_time_.is_linked()) by_time_.unlink();
  if (by_turn_.is_linked()) by_turn_.unlink();
}

void Agenda::run(Instant now) {
  while (true) {
    const bool one_is_due = !later_.empty() && later_.begin()->when_ <= now;
    if (!one_is_due && soon_.empty()) return;
    Timer& timer = one_is_due ? *later_.begin() : soon_.front();
    timer.cancel();
    timer.task_();
  }
}

std::optional<Instant> Agenda::next() const {
  if (!soon_.empty()) return Instant{};
  if (later_.empty()) return std::nullopt;
  return later_.begin()->when_;
}

}  // namespace assent::io
