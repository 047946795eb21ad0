// The peer's side of `assent-bench locks`. It speaks as Bitronix.java does. The environment is
// private and not free-threaded, which spares Berkeley DB its mutexes.

#include <db_cxx.h>
#include <iostream>

#include "../locks.h"

int main() {
  DbEnv environment{0U};
  environment.open(nullptr, DB_CREATE | DB_INIT_LOCK | DB_PRIVATE, 0);
  u_int32_t locker = 0;
  environment.lock_id(&locker);

  const auto lock = [&](std::string_view key) {
    Dbt object{const_cast<char*>(key.data()), static_cast<u_int32_t>(key.size())};
    DbLock handle;
    environment.lock_get(locker, 0, &object, DB_LOCK_WRITE, &handle);
  };
  const auto release = [&] {
    DB_LOCKREQ request{.op = DB_LOCK_PUT_ALL};
    environment.lock_vec(locker, 0, &request, 1, nullptr);
  };
  for (int clients = 0, milliseconds = 0; std::cin >> clients >> milliseconds;) {
    const auto round =
        assent::bench::measure_locks(std::chrono::milliseconds{milliseconds}, lock, release);
    std::cout << round.operations << ' ' << round.per_second << ' ' << round.p50_us << ' '
              << round.p99_us << '\n'
              << std::flush;
  }
}
