// The shell's commands for leases.

#include "interpreter.h"
#include "options.h"
#include "output.h"

namespace assent::cli {

Lease Interpreter::lease_in(Arguments arguments, const Options& given) const {
  check_not_failed();
  return {arguments[0], given.text("--owner").value_or(owner_)};
}

Answer Interpreter::lock(Arguments arguments) {
  const Options given =
      Options::after(1, "lock", arguments, {"--max-duration", "--attempts", "--delay", "--owner"});
  LeaseOptions options;
  options = {given.duration("--max-duration").value_or(options.max_duration),
             given.number("--attempts").value_or(options.attempts),
             given.duration("--delay").value_or(options.delay)};
  const Lease wanted = lease_in(arguments, given);
  const LeaseResult result = tx_ ? leases_.lock(*tx_, wanted.key, wanted.owner, options)
                                 : leases_.lock(wanted.key, wanted.owner, options);
  if (!result) raise(not_granted(wanted.key, options));
  return result.lease;
}

Answer Interpreter::renew(Arguments arguments) {
  const Options given = Options::after(1, "renew", arguments, {"--max-duration", "--owner"});
  return leases_.renew(lease_in(arguments, given),
                       given.duration("--max-duration").value_or(LeaseOptions{}.max_duration));
}

Answer Interpreter::unlock(Arguments arguments) {
  const Lease lease = lease_in(arguments, Options::after(1, "unlock", arguments, {"--owner"}));
  tx_ ? leases_.unlock(*tx_, lease) : leases_.unlock(lease);
  return {};
}

Answer Interpreter::require(Arguments arguments) {
  const Lease lease = lease_in(arguments, Options::after(1, "require", arguments, {"--owner"}));
  return perform([&](Transaction& tx) { leases_.require(tx, lease); });
}

}  // namespace assent::cli
