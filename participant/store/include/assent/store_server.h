#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include <assent/client.h>
#include <assent/credentials.h>
#include <assent/limits.h>

namespace assent {

struct StoreServerOptions {
  std::string name;
  /// Made if it does not exist.
  std::filesystem::path data;
  /// Port 0 picks a free one. Clients learn it from the coordinator.
  std::string listen = "127.0.0.1:0";
  /// The address that clients should dial, if not `listen`.
  std::string advertise;
  /// HOST:PORT of every coordinator that it serves, and of every node of a group, with commas
  /// between.
  std::string coordinator{default_coordinator};
  std::filesystem::path token_file;
  std::size_t max_open = limits::open_transactions;
  /// Take the place of a store of the same name whose data is gone for good.
  bool replaces = false;
  TlsOptions tls;
};

/// A store inside this process, with a log of its own: what `assent store` runs.
///
/// If its disk fails, the process stops, since only recovery can tell what was written.
class StoreServer {
 public:
  /// Recovers, listens, and attaches to the coordinator in the background. Throws `Error`.
  explicit StoreServer(const StoreServerOptions& options);
  StoreServer(StoreServer&&) noexcept;
  StoreServer& operator=(StoreServer&&) noexcept;
  /// Gives prepared transactions a few seconds to finish.
  ~StoreServer();

  const std::string& address() const;

  /// As `Client::of_store`, with no socket and no token.
  Client client() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assent
