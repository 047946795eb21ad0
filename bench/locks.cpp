#include "locks.h"

#include <assent/lock_manager.h>

#include "load.h"

namespace assent::bench {

Measurement measure_lock_manager(Duration time) {
  LockManager manager{"bench"};
  LockManager::Owner owner{manager, {}};
  const auto lock = [&](std::string_view key) {
    if (!manager.try_lock(owner, key, LockMode::exclusive))
      throw std::runtime_error{"a free lock was refused"};
  };
  return measure_locks(time, lock, [&] { manager.release(owner); });
}

}  // namespace assent::bench
