#include <thread>

#include <assent/local/cluster.h>

namespace assent::local {

Cluster::Cluster(const std::vector<std::string>& stores, std::vector<std::string> coordinator_flags,
                 std::filesystem::path program)
    : program_{std::move(program)}, coordinator_flags_{std::move(coordinator_flags)} {
  start(coordinator);
  for (const std::string& store : stores) start(store);
}

void Cluster::start(const std::string& member) {
  Member& entry = members_[member];
  std::vector<std::string> command{program_, "serve", "--token-file", token_file()};
  command.insert(command.end(), coordinator_flags_.begin(), coordinator_flags_.end());
  if (member != coordinator) command = aimed({program_, "store", "--name", member});
  command.insert(command.end(), {"--data", data(member), "--listen", entry.port.address()});

  Process& process = entry.process.emplace(command, log_file(member));
  const Instant give_up = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!entry.port.is_listening()) {
    if (process.has_exited() || std::chrono::steady_clock::now() > give_up) {
      throw std::runtime_error{fmt::format("{} did not start: {}", member, log(member))};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

int Cluster::stop(const std::string& member, int signal) {
  process(member).signal(signal);
  return process(member).wait();
}

std::vector<std::string> Cluster::aimed(std::vector<std::string> command) const {
  command.insert(command.end(), {"--coordinator", address(), "--token-file", token_file()});
  return command;
}

}  // namespace assent::local
