#include "peer.h"

#include <sstream>

#include <fmt/core.h>

#include "load.h"

namespace assent::bench {

Peer::Peer(const std::string& workload) {
  if (is_queue(workload)) {
    workload_ = make_postgres_queue(most_clients);
  } else {
    process_.emplace(command_for(workload), scratch_ / "log");
  }
  measure(16, std::chrono::seconds{name_for(workload) == "Bitronix" ? 15 : 2});
}

std::vector<std::string> Peer::command_for(const std::string& workload) {
  if (workload == "locks") return {local::sibling_program("peers/berkeley-locks")};
  if (workload == "lease") return start_etcd();
  if (workload == "mariadb") throw std::runtime_error{"mariadb has no peer"};
  std::string jars;
  for (const char* jar : {"btm", "slf4j-api", "slf4j-nop", "geronimo-jta-1.2-spec", "postgresql"})
    jars += fmt::format("/usr/share/java/{}.jar:", jar);
  std::vector<std::string> command{"env",
                                   "--chdir",
                                   scratch_.path(),
                                   "java",
                                   "-cp",
                                   jars,
                                   local::sibling_program("peers/Bitronix.java")};
  if (workload == "commit") return command;

  const Banks& banks =
      banks_.emplace(Banks::Kind::postgres, WorkloadOptions{}.rows,
                     workload == "transfer" ? "default_transaction_isolation=serializable" : "");
  for (std::size_t side = 0; side < Banks::sides; ++side)
    command.push_back(fmt::format("jdbc:postgresql://127.0.0.1:{}/{}?user=admin&sslmode=disable",
                                  banks.port(side), Banks::name(side)));
  return command;
}

/// Returns the command for its client, which is built on Debian's copies of its libraries.
std::vector<std::string> Peer::start_etcd() {
  return {"env",
          "GO111MODULE=off",
          "GOPATH=/usr/share/gocode",
          "go",
          "run",
          local::sibling_program("peers/etcd_locks.go"),
          etcd_.emplace(1).urls()};
}

Peer::~Peer() {
  if (!process_) return;
  process_->close_input();
  process_->wait();
}

std::string Peer::name_for(const std::string& workload) {
  if (workload == "lease") return "etcd";
  if (is_queue(workload)) return "PostgreSQL";
  return workload == "locks" ? "Berkeley DB" : "Bitronix";
}

Measurement Peer::measure(int clients, Duration time) {
  if (clients > most_clients) throw std::runtime_error{"the peer is set up for at most 64 clients"};
  if (workload_) return bench::measure(*workload_, {Load::Style::clients, clients}, time);
  process_->write(
      fmt::format("{} {}\n", clients, std::chrono::ceil<std::chrono::milliseconds>(time).count()));
  Measurement result;
  std::istringstream line{process_->read_line(time + std::chrono::minutes{2}).value_or("")};
  if (line >> result.operations >> result.per_second >> result.p50_us >> result.p99_us)
    return result;
  throw std::runtime_error{"the peer did not run; `./dev bench` installs it. It said: " +
                           local::read_file(scratch_ / "log")};
}

}  // namespace assent::bench
