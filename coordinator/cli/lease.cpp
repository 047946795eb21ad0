#include <assent/text.h>

#include "child.h"
#include "commands.h"
#include "output.h"

namespace assent::cli {
namespace {

/// As in sysexits.h: try again later.
constexpr int not_locked = 75;
constexpr int lost_the_lease = 76;

}  // namespace

int list_leases(const ToolOptions& options) {
  Client client{options.coordinator, options.client};
  const std::vector<LeaseClaim> claims = Leases{client}.list();
  return print(claims, options.json);
}

int break_lease(const ToolOptions& options, const LeaseFlags& flags) {
  Client client{options.coordinator, options.client};
  Leases{client}.break_open(flags.key, flags.reason);
  return print(Answer{}, options.json);
}

int run_under_lease(const ToolOptions& options, const LeaseFlags& flags) {
  if (flags.command.empty())
    raise({ErrorKind::invalid, "there is no command; write: assent lease run KEY -- COMMAND"});
  Client client{options.coordinator, options.client};
  const Leases leases{client};
  const LockResult locked =
      leases.lock(flags.key, flags.owner.value_or(Leases::new_owner()), flags.options);
  if (!locked) {
    fmt::print(stderr, "assent: {}\n", not_granted(flags.key, flags.options).message);
    return not_locked;
  }

  const Lease& lease = locked.lease;
  std::optional<int> status;
  try {
    const Renewal renewal = leases.keep(lease, flags.options.max_duration);
    Child child{
        flags.command,
        {"ASSENT_LEASE_OWNER=" + lease.owner, fmt::format("ASSENT_LEASE_TOKEN={}", lease.token)}};
    status = child.wait_or_kill(renewal.lost());
  } catch (const LeaseLost&) {
    fmt::print(stderr, "assent: lost the lease {} before the command began\n",
               text::quoted(lease.key));
    return not_locked;
  }
  if (!status) {
    fmt::print(stderr, "assent: lost the lease {}, and killed the command\n",
               text::quoted(lease.key));
    return lost_the_lease;
  }
  try {
    leases.unlock(lease);
  } catch (const LeaseLost&) {
    fmt::print(stderr, "assent: lost the lease {} before the command ended\n",
               text::quoted(lease.key));
    return lost_the_lease;
  } catch (const PersistenceException& error) {
    fmt::print(stderr, "assent: the lease is left to expire: {}\n", error.what());
  }
  return *status;
}

}  // namespace assent::cli
