#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <assent/client.h>
#include <assent/credentials.h>
#include <assent/status.h>

namespace assent {

/// What operators ask of a server: the coordinator, or with `Client::of_store`, one store. Any
/// thread may use it, for as long as its client lasts. Each call blocks, and throws if it fails.
class Admin {
 public:
  explicit Admin(const Client& client) : agent_{&client.agent()} {}

  Status status() const;

  /// Which transactions the coordinator lists. A store lists all that it has.
  enum class Listing : std::uint8_t {
    /// Those that have begun to commit, or that a service has joined.
    known,
    /// Also those that are only working, if they are in a wait for a lock or have had one in the
    /// server's own resources for a second.
    with_work,
  };
  std::vector<TxSummary> transactions(Listing listing = Listing::known) const;
  TxDetail show(const TxId& id) const;

  /// Ends a transaction that is stuck. The coordinator does so only where that contradicts nothing
  /// that it knows. A store does as it is told with any branch that is in doubt.
  void resolve(const TxId& id, Outcome outcome) const;

  /// Drops the record of a heuristic outcome; or at a store, of a branch that was forced.
  void forget(const TxId& id) const;

  /// Writes a new file that `restore` can read, while the server goes on working.
  void backup(const std::filesystem::path& file) const;

  /// Writes its token to a new file. The server is told only a digest.
  void create_credential(const Credential& credential, const std::filesystem::path& file) const;
  /// The same with the token that is in a file, for a store that several coordinators share.
  void adopt_credential(const Credential& credential, const std::filesystem::path& file) const;
  void revoke_credential(std::string_view name) const;
  std::vector<Credential> credentials() const;

  /// What a token stands for.
  Credential identify(std::string_view token) const;

 private:
  client::Agent* agent_;
};

}  // namespace assent
