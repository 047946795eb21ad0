#include <assent/rpc/bounds.h>
#include <assent/rpc/lease_messages.h>

namespace assent::rpc {
namespace {

Result<> check_names(std::string_view key, std::string_view owner) {
  if (key.empty()) return Failure{ErrorKind::invalid, "a lease's key cannot be empty"};
  if (owner.empty()) return Failure{ErrorKind::invalid, "a lease's owner cannot be empty"};
  const Result<> valid = check_size("a lease's key", key, limits::key_bytes);
  return valid ? check_size("a lease's owner", owner, limits::owner_bytes) : valid;
}

template <class Call>
Result<> check_names_and_duration(const Call& call) {
  if (call.max_duration > milliseconds::zero() && call.max_duration <= limits::lease_time)
    return check_names(call.key, call.owner);
  return fail(ErrorKind::invalid,
              "a lease's maximum duration must be from 1ms to {} days, and not {}ms",
              limits::lease_time.count(), call.max_duration.count());
}

}  // namespace

Result<> check_bounds(const LockLease& call) {
  if (call.attempts < 1)
    return fail(ErrorKind::invalid, "attempts must be 1, to try once, or more; not {}",
                call.attempts);
  if (call.delay < milliseconds::zero())
    return Failure{ErrorKind::invalid, "the delay between attempts cannot be negative"};
  if (call.delay > milliseconds{limits::lease_time} / std::max(call.attempts - 1, 1))
    return fail(ErrorKind::invalid, "attempts and delay come to a wait of over {} days",
                limits::lease_time.count());
  return check_names_and_duration(call);
}

Result<> check_bounds(const RenewLease& call) {
  return check_names_and_duration(call);
}

Result<> check_bounds(const UnlockLease& call) {
  return check_names(call.key, call.owner);
}

Result<> check_bounds(const RequireLease& call) {
  return check_names(call.key, call.owner);
}

}  // namespace assent::rpc
