#include "peer.h"

#include <sstream>

namespace assent::bench {

Bitronix::Bitronix(const std::string& workload)
    : process_{{"bash", local::sibling_program("peers/bitronix.sh"), workload, scratch_.path()},
               scratch_ / "log"} {
  measure(16, std::chrono::seconds{15});
}

Bitronix::~Bitronix() {
  process_.close_input();
  process_.wait();
}

Measurement Bitronix::measure(int clients, Duration time) {
  if (clients > most_clients) throw std::runtime_error{"Bitronix is set up for at most 64 clients"};
  process_.write(
      fmt::format("{} {}\n", clients, std::chrono::ceil<std::chrono::milliseconds>(time).count()));
  Measurement result;
  std::istringstream line{process_.read_line(time + std::chrono::minutes{2}).value_or("")};
  if (line >> result.operations >> result.per_second >> result.p50_us >> result.p99_us)
    return result;
  throw std::runtime_error{"Bitronix did not run; `./dev bench` installs it. It said: " +
                           local::read_file(scratch_ / "log")};
}

}  // namespace assent::bench
