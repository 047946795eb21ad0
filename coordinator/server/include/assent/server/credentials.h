#pragma once

#include <map>
#include <optional>
#include <string>

#include <assent/rpc/operator_messages.h>
#include <assent/rpc/server.h>
#include <assent/wal/log.h>

namespace assent::server {

/// The credentials that operators have made, and the calls about them. With these the coordinator
/// authenticates its own connections, and its stores'.
class Credentials {
 public:
  Credentials(wal::Log& log, rpc::Server& server);

  /// For `join` and `abort`: passes the transaction's owner, and anyone with its token.
  Result<> check_party(SessionId from, const TxId& tx, std::optional<std::int64_t> seal) const;

  /// What lets `from` work on `tx` at a resource that the credential numbered `host` has attached.
  std::int64_t permit(SessionId from, const TxId& tx, std::int32_t host) const;

  /// Empty if it has been revoked.
  std::string owner_of(const TxId& tx) const;

 private:
  struct Entry {
    Credential credential;
    rpc::Secret secret;
    BOOST_DESCRIBE_CLASS(Entry, (), (credential, secret), (), ())
  };

  const Entry* find(std::int64_t number) const;
  const Entry* find(const std::string& name) const;
  void add(Entry entry);
  Result<Credential> identify(const std::string& shown, const std::string& store) const;
  Result<> create(rpc::CreateCredential call);
  std::int32_t next_number();
  Result<> revoke(const std::string& name);

  wal::Log& log_;
  rpc::Server& server_;
  std::map<std::int64_t, Entry> by_number_;
  std::map<std::string, const Entry*> by_digest_;
};

}  // namespace assent::server
