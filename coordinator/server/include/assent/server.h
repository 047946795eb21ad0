#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <assent/client.h>
#include <assent/credentials.h>
#include <assent/etcd_options.h>
#include <assent/limits.h>
#include <assent/sql/source.h>

namespace assent {

struct ServerOptions {
  /// Stores to host beside "main". They share the coordinator's log, so a transaction across them
  /// costs one sync.
  std::vector<std::string> stores;

  /// The SQL databases that clients may use, in which the server finishes what they leave prepared.
  std::vector<sql::Source> databases;

  /// Those of them that take the name of another database, which is gone for good.
  std::vector<std::string> replaced;

  /// HOST:PORT at which other processes may connect. With none, only `client()` can.
  std::string listen;

  /// Used only with `listen`, and made if it does not exist.
  std::filesystem::path token_file;

  /// How long a participant has to vote.
  Duration vote_timeout = std::chrono::seconds{10};

  /// For how much running time an outcome can be asked for.
  Duration outcome_retention = std::chrono::hours{24};

  std::size_t max_open = limits::open_transactions;

  TlsOptions tls;

  /// Makes it one node of a group, which needs `listen`.
  EtcdOptions etcd;

  /// HOST:PORT at which the other nodes reach it, if not `listen`.
  std::string advertise;
};

/// A coordinator inside this process: what `assent serve` runs.
///
/// If its disk fails, the process stops, since only recovery can tell what was written.
class Server {
 public:
  /// Opens or makes the data directory, and recovers. Throws `Error`.
  explicit Server(const std::filesystem::path& data, const ServerOptions& options = {});
  Server(Server&&) noexcept;
  Server& operator=(Server&&) noexcept;
  /// Gives commits in progress a few seconds to finish.
  ~Server();

  /// A client that needs no token. In a group it finds the leader; otherwise it needs no socket.
  Client client() const;

  /// The same, but as `Client::of_node`.
  Client client_of_node() const;

  /// Empty unless it listens.
  const std::string& address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assent
