#include <thread>

#include <fmt/ranges.h>

#include <assent/admin.h>
#include <assent/local/cluster.h>

namespace assent::local {

Cluster::Cluster(const std::vector<std::string>& stores, std::vector<std::string> coordinator_flags,
                 Wire wire, std::filesystem::path program)
    : wire_{wire}, program_{std::move(program)}, coordinator_flags_{std::move(coordinator_flags)} {
  start_all(stores);
}

Cluster::Cluster(const Group& group, const std::vector<std::string>& stores,
                 std::vector<std::string> coordinator_flags, Wire wire)
    : nodes_{group.nodes},
      etcd_{group.etcd.urls()},
      wire_{wire},
      program_{sibling_program("assent")},
      coordinator_flags_{std::move(coordinator_flags)} {
  start_all(stores);
  leader();
}

void Cluster::start_all(const std::vector<std::string>& stores) {
  if (wire_ == Wire::tls) Process{{program_, "certs", "--dir", scratch_.path()}}.wait();
  for (const std::string& node : nodes()) start(node);
  for (const std::string& store : stores) {
    start(store);
    await(store, [&] { return log(store).contains("is attached"); });
  }
}

void Cluster::start(const std::string& member, const Launch& launch) {
  Member& entry = members_[member];
  std::vector<std::string> command{"env"};
  const auto add = [&](const std::vector<std::string>& words) {
    command.insert(command.end(), words.begin(), words.end());
  };
  add(launch.environment);
  if (std::ranges::contains(nodes(), member)) {
    add({program_, "serve"});
    add(coordinator_flags_);
    if (const std::string& etcd = launch.etcd.empty() ? etcd_ : launch.etcd; !etcd.empty())
      add({"--etcd", etcd});
  } else {
    add({program_, "store", "--name", member, "--coordinator",
         launch.coordinator.empty() ? address() : launch.coordinator});
  }
  if (!launch.advertise.empty()) add({"--advertise", launch.advertise});
  if (wire_ == Wire::tls) add({"--tls-ca", client_options().tls_ca});
  add({"--data", data(member), "--listen", entry.port.address(), "--token-file", token_file()});
  if (wire_ == Wire::tls)
    add({"--tls-cert", scratch_ / "server.pem", "--tls-key", scratch_ / "server.key"});

  entry.process.emplace(command, log_file(member));
  await(member, [&] { return entry.port.is_listening(); });
}

void Cluster::await(const std::string& member, absl::FunctionRef<bool()> is_ready) {
  const Instant give_up = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!is_ready()) {
    if (process(member).has_exited() || std::chrono::steady_clock::now() > give_up) {
      throw std::runtime_error{fmt::format("{} did not start: {}", member, last_words(member))};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

std::string Cluster::leader() const {
  const Client asker = client();
  const Instant give_up = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{20})) {
    try {
      const std::string leading = Admin{asker}.status().group.value().nodes.at(0).address;
      return *std::ranges::find(nodes(), leading,
                                [&](const std::string& node) { return port(node).address(); });
    } catch (const PersistenceException&) {
      if (std::chrono::steady_clock::now() > give_up) throw;
    }
  }
}

std::string Cluster::address() const {
  std::vector<std::string> all;
  for (const std::string& node : nodes()) all.push_back(port(node).address());
  return fmt::to_string(fmt::join(all, ","));
}

std::string Cluster::last_words(const std::string& member) const {
  constexpr std::size_t most_bytes = 4000;
  const std::string all = log(member);
  return all.substr(all.size() - std::min(all.size(), most_bytes));
}

void Cluster::check_ending(const std::string& member, std::optional<int> expected) {
  const int status = process(member).wait();
  if (status == expected) return;
  throw std::runtime_error{
      fmt::format("{} ended by itself, with status {}: {}", member, status, last_words(member))};
}

void Cluster::check_alive() {
  for (auto& [name, member] : members_) {
    if (member.process->has_exited()) check_ending(name, std::nullopt);
  }
}

int Cluster::stop(const std::string& member, int signal) {
  process(member).signal(signal);
  return process(member).wait();
}

std::vector<std::string> Cluster::aimed(std::vector<std::string> command) const {
  command.insert(command.end(), {"--coordinator", address(), "--token-file", token_file()});
  if (wire_ == Wire::tls) command.insert(command.end(), {"--tls-ca", client_options().tls_ca});
  return command;
}

ClientOptions Cluster::client_options() const {
  return {token_file(), wire_ == Wire::tls ? scratch_ / "ca.pem" : ""};
}

}  // namespace assent::local
