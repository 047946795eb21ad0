#include <assent/text.h>

#include "child.h"
#include "output.h"
#include "program.h"

namespace assent::cli {
namespace {

struct LeaseFlags {
  std::string key;
  std::optional<std::string> owner;
  LeaseOptions options;
  std::vector<std::string> command;
  std::string reason;
};

/// As in sysexits.h: try again later.
constexpr int not_locked = 75;
constexpr int lost_the_lease = 76;

int list_leases(const ToolOptions& options) {
  Client client = options.connect();
  const std::vector<LeaseClaim> claims = Leases{client}.list();
  return print(claims, options.json);
}

int break_lease(const ToolOptions& options, const LeaseFlags& flags) {
  Client client = options.connect();
  Leases{client}.break_open(flags.key, flags.reason);
  return print(Answer{}, options.json);
}

int run_under_lease(const ToolOptions& options, const LeaseFlags& flags) {
  if (flags.command.empty())
    raise({ErrorKind::invalid, "there is no command; write: assent lease run KEY -- COMMAND"});
  Client client = options.connect();
  const Leases leases{client};
  const LeaseResult locked =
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

}  // namespace

void add_lease(Program& program) {
  auto& flags = program.make<LeaseFlags>();
  CLI::App& group = program.group("lease", "Use lease locks");
  program.tool(group, "list", "List holders and waiters", list_leases);

  CLI::App& run =
      program.tool(group, "run", "Run a command while holding a lease, which is renewed",
                   [&](const ToolOptions& options) {
                     flags.command = program.users_command();
                     return run_under_lease(options, flags);
                   });
  run.remove_option(run.get_option("--json"));
  run.add_option("key", flags.key)->type_name("KEY")->required();
  run.footer("Put the command last, after --");
  add_duration(run, "--max-duration", flags.options.max_duration,
               "How long the lease outlives this process");
  run.add_option("--attempts", flags.options.attempts, "1 is to try once")->type_name("N");
  add_duration(run, "--delay", flags.options.delay, "Between attempts");
  run.add_option("--owner", flags.owner, "Who holds it [a new name]")->type_name("NAME");

  CLI::App& force =
      program.tool(group, "break", "End someone else's lease; the server logs that",
                   [&](const ToolOptions& options) { return break_lease(options, flags); });
  force.add_option("key", flags.key)->type_name("KEY")->required();
  force.add_option("--reason", flags.reason, "For the log");
}

}  // namespace assent::cli
