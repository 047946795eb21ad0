#include "peer.h"

#include <sstream>

#include <fmt/core.h>

namespace assent::bench {
namespace {

std::vector<std::string> command_for(const std::string& workload, const local::Scratch& scratch) {
  if (workload == "locks") return {local::sibling_program("peers/berkeley-locks")};
  return {"bash", local::sibling_program("peers/bitronix.sh"), workload, scratch.path()};
}

}  // namespace

Peer::Peer(const std::string& workload)
    : process_{command_for(workload, scratch_), scratch_ / "log"} {
  measure(16, std::chrono::seconds{workload == "locks" ? 1 : 15});
}

Peer::~Peer() {
  process_.close_input();
  process_.wait();
}

std::string Peer::name_for(const std::string& workload) {
  return workload == "locks" ? "Berkeley DB" : "Bitronix";
}

Measurement Peer::measure(int clients, Duration time) {
  if (clients > most_clients) throw std::runtime_error{"the peer is set up for at most 64 clients"};
  process_.write(
      fmt::format("{} {}\n", clients, std::chrono::ceil<std::chrono::milliseconds>(time).count()));
  Measurement result;
  std::istringstream line{process_.read_line(time + std::chrono::minutes{2}).value_or("")};
  if (line >> result.operations >> result.per_second >> result.p50_us >> result.p99_us)
    return result;
  throw std::runtime_error{"the peer did not run; `./dev bench` installs it. It said: " +
                           local::read_file(scratch_ / "log")};
}

}  // namespace assent::bench
