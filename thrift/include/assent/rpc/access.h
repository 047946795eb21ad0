#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <assent/credentials.h>
#include <assent/rpc/credential.h>
#include <assent/rpc/messages.h>

/// What each credential may do. An operator may do anything, so `check_access` is not for one.
///
/// A transaction belongs to a credential, whose number is in its id, so any server can tell whose
/// it is. Another credential takes part by showing the coordinator the owner's seal, which is in
/// the transaction's token. For each resource that it then enlists it is given a permit, which is
/// the seal of that resource's host.
namespace assent::rpc {

inline constexpr std::int64_t sequences_per_credential = 100'000'000'000'000;

inline std::int64_t credential_number_of(const TxId& tx) {
  return tx.sequence / sequences_per_credential;
}

inline bool owns(const Credential& who, const TxId& tx) {
  return who.role == CredentialRole::operator_ ||
         (credential_number_of(tx) == who.number && who.log.value_or(tx.log) == tx.log);
}

Credential servers_own_credential();
Failure wrong_token();
Failure not_its_transaction(const Credential& who, const TxId& tx);

/// The kind of thing that a method does. One that is not known needs an operator.
enum class Need : std::uint8_t { nothing, looking, working, hosting, operating };
Need need_of(std::string_view method);

Result<> check_role(const Credential& who, Need need, std::string_view method);
Result<> check_permit(const Credential& who, const Secret& host, const TxId& tx,
                      std::optional<std::int64_t> permit);

/// For the calls whose arguments matter too.
Result<> check_arguments(const Credential& who, const Get& call);
Result<> check_arguments(const Credential& who, const Scan& call);
Result<> check_arguments(const Credential& who, const Commit& call);
Result<> check_arguments(const Credential& who, const AbortRefused& call);
Result<> check_arguments(const Credential& who, const Attach& call);

template <class Call>
Result<> check_access(const Credential& who, Need need, const Secret& host, const Call& call) {
  if (Result<> may = check_role(who, need, Call::method); !may) return may;
  if constexpr (requires { check_arguments(who, call); }) {
    if (Result<> may = check_arguments(who, call); !may) return may;
  }
  if constexpr (requires { call.permit; }) {
    return check_permit(who, host, call.tx, call.permit);
  } else if constexpr (requires { call.work.permit; }) {
    return check_permit(who, host, call.work.tx, call.work.permit);
  } else if constexpr (requires { call.work->permit; }) {
    return call.work ? check_permit(who, host, call.work->tx, call.work->permit) : Result<>{};
  } else {
    return {};
  }
}

}  // namespace assent::rpc
