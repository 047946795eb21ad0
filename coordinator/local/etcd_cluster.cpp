#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/local/etcd_cluster.h>

namespace assent::local {

EtcdCluster::EtcdCluster(std::size_t size, std::filesystem::path certificates)
    : certificates_{std::move(certificates)}, members_(size) {
  for (std::size_t member = 0; member < size; ++member) start(member);
}

std::string EtcdCluster::url(std::size_t member) const {
  return (certificates_.empty() ? "http://" : "https://") + port(member).address();
}

std::string EtcdCluster::urls() const {
  std::string all = url(0);
  for (std::size_t member = 1; member < size(); ++member) all += ',' + url(member);
  return all;
}

void EtcdCluster::start(std::size_t member) {
  const auto peer_url = [&](std::size_t which) {
    return "http://" + members_[which].for_peers.address();
  };
  std::vector<std::string> each(size());
  for (std::size_t other = 0; other < size(); ++other)
    each[other] = fmt::format("{}={}", other, peer_url(other));
  const std::string peers = fmt::to_string(fmt::join(each, ","));

  const std::string name = std::to_string(member);
  std::vector<std::string> command{"etcd",
                                   "--name=" + name,
                                   "--data-dir=" + (scratch_ / name).string(),
                                   "--listen-client-urls=" + url(member),
                                   "--advertise-client-urls=" + url(member),
                                   "--listen-peer-urls=" + peer_url(member),
                                   "--initial-advertise-peer-urls=" + peer_url(member),
                                   "--initial-cluster=" + peers};
  if (!certificates_.empty()) {
    command.insert(command.end(), {"--cert-file", certificates_ / "server.pem", "--key-file",
                                   certificates_ / "server.key", "--trusted-ca-file",
                                   certificates_ / "ca.pem", "--client-cert-auth"});
  }
  const std::filesystem::path log = scratch_ / (name + ".log");
  members_[member].process.emplace(command, log);
  while (!port(member).is_listening()) {
    if (process(member).has_exited())
      throw std::runtime_error{"etcd did not start: " + read_file(log)};
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

}  // namespace assent::local
