#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/lease_claims.h>
#include <assent/rpc/messages.h>

/// The IDL's calls for lease locks.
namespace assent::rpc {

/// The resource, in every coordinator, through which transactions use leases.
inline constexpr std::string_view leases = "assent.leases";

struct LeaseReply {
  BranchId branch = BranchId::none;
  std::int64_t token = 0;
  microseconds valid_for{};
  LeaseState state = LeaseState::finished;
};
BOOST_DESCRIBE_STRUCT(LeaseReply, (), (branch, token, valid_for, state))

struct LockLease {
  static constexpr std::string_view method = "lock_lease";
  using Reply = LeaseReply;
  std::optional<Work> work;
  std::string key;
  std::string owner;
  milliseconds max_duration{};
  std::int32_t attempts = 1;
  milliseconds delay{};
  std::int64_t request = 0;
};
BOOST_DESCRIBE_STRUCT(LockLease, (), (work, key, owner, max_duration, attempts, delay, request))

struct WithdrawLease {
  static constexpr std::string_view method = "withdraw_lease";
  using Reply = Nothing;
  std::string key;
  std::string owner;
  std::int64_t request = 0;
};
BOOST_DESCRIBE_STRUCT(WithdrawLease, (), (key, owner, request))

struct RenewLease {
  static constexpr std::string_view method = "renew_lease";
  using Reply = LeaseReply;
  std::string key;
  std::string owner;
  std::int64_t token = 0;
  milliseconds max_duration{};
};
BOOST_DESCRIBE_STRUCT(RenewLease, (), (key, owner, token, max_duration))

struct UnlockLease {
  static constexpr std::string_view method = "unlock_lease";
  using Reply = LeaseReply;
  std::optional<Work> work;
  std::string key;
  std::string owner;
  std::int64_t token = 0;
};
BOOST_DESCRIBE_STRUCT(UnlockLease, (), (work, key, owner, token))

struct RequireLease {
  static constexpr std::string_view method = "require_lease";
  using Reply = LeaseReply;
  Work work;
  std::string key;
  std::string owner;
  std::int64_t token = 0;
};
BOOST_DESCRIBE_STRUCT(RequireLease, (), (work, key, owner, token))

struct BreakLease {
  static constexpr std::string_view method = "break_lease";
  using Reply = Nothing;
  std::string key;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(BreakLease, (), (key, reason))

struct ListLeases {
  static constexpr std::string_view method = "leases";
  using Reply = std::vector<LeaseClaim>;
  std::string after;
};
BOOST_DESCRIBE_STRUCT(ListLeases, (), (after))

/// What a server accepts. Clients check it too.
Result<> check_bounds(const LockLease& call);
Result<> check_bounds(const RenewLease& call);
Result<> check_bounds(const UnlockLease& call);
Result<> check_bounds(const RequireLease& call);

/// How long a request waits in line.
inline milliseconds wait_of(const LockLease& call) {
  return (call.attempts - 1) * call.delay;
}

}  // namespace assent::rpc
