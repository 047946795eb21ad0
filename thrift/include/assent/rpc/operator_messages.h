#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include <assent/credentials.h>
#include <assent/rpc/messages.h>

/// The IDL's calls for looking after a server.
namespace assent::rpc {

struct AskStatus {
  static constexpr std::string_view method = "status";
  using Reply = Status;
};
BOOST_DESCRIBE_STRUCT(AskStatus, (), ())

struct ListTransactions {
  static constexpr std::string_view method = "transactions";
  using Reply = std::vector<TxSummary>;
  std::optional<TxId> after;
  bool with_work = false;
};
BOOST_DESCRIBE_STRUCT(ListTransactions, (), (after, with_work))

struct ShowTransaction {
  static constexpr std::string_view method = "transaction";
  using Reply = TxDetail;
  TxId tx;
};
BOOST_DESCRIBE_STRUCT(ShowTransaction, (), (tx))

struct Resolve {
  static constexpr std::string_view method = "resolve";
  using Reply = Nothing;
  TxId tx;
  Outcome outcome = Outcome::unknown;
};
BOOST_DESCRIBE_STRUCT(Resolve, (), (tx, outcome))

struct Forget {
  static constexpr std::string_view method = "forget";
  using Reply = Nothing;
  TxId tx;
};
BOOST_DESCRIBE_STRUCT(Forget, (), (tx))

struct Backup {
  static constexpr std::string_view method = "backup";
  using Reply = std::string;
  std::int64_t offset = 0;
};
BOOST_DESCRIBE_STRUCT(Backup, (), (offset))

struct CreateCredential {
  static constexpr std::string_view method = "create_credential";
  using Reply = Nothing;
  Credential credential;
  std::string digest;
};
BOOST_DESCRIBE_STRUCT(CreateCredential, (), (credential, digest))

struct RevokeCredential {
  static constexpr std::string_view method = "revoke_credential";
  using Reply = Nothing;
  std::string name;
};
BOOST_DESCRIBE_STRUCT(RevokeCredential, (), (name))

struct ListCredentials {
  static constexpr std::string_view method = "credentials";
  using Reply = std::vector<Credential>;
};
BOOST_DESCRIBE_STRUCT(ListCredentials, (), ())

struct Identify {
  static constexpr std::string_view method = "identify";
  using Reply = Credential;
  std::string shown;
  std::string store;
};
BOOST_DESCRIBE_STRUCT(Identify, (), (shown, store))

/// Refuses any outcome but committed and aborted.
Result<> check_resolution(Outcome outcome);

/// The answer to `transactions`, from ids in any order, with repeats.
std::vector<TxSummary> page_of(std::vector<TxId> ids, const std::optional<TxId>& after,
                               absl::FunctionRef<TxSummary(const TxId&)> summarize);

/// A wait as it is shown, with its first few blockers.
Wait describe(const std::string& resource, const LockWait& wait);

/// How many of those a status or a transaction's detail shows.
inline constexpr std::size_t most_waits_shown = 1000;

/// Gives `detail` those that are `tx`'s own, and those that it is in the way of.
void add_waits(TxDetail& detail, const TxId& tx, const std::vector<Wait>& waits);

}  // namespace assent::rpc
