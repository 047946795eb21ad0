#include <thread>

#include <assent/admin.h>
#include <assent/sql/driver.h>

#include "options.h"
#include "output.h"
#include "participant_flag.h"

namespace assent::cli {
namespace {

enum class Order : std::uint8_t { commit, abort };
BOOST_DESCRIBE_ENUM(Order, commit, abort)

struct TxFlags {
  ParticipantFlag participant;
  std::string id;
  std::optional<Order> order;

  TxId tx() const { return console::parse_id(id); }
  Outcome outcome() const { return order == Order::commit ? Outcome::committed : Outcome::aborted; }
};

std::vector<TxSummary> prepared_in(const sql::Source& database) {
  std::vector<TxSummary> all;
  for (const sql::BranchName& branch : database.driver->inspect()->prepared())
    all.push_back({branch.tx, Phase::in_doubt, {}, {database.name}, {"coordinator"}});
  return all;
}

/// The database keeps the evidence, from which the coordinator learns what was done.
void force_in(const sql::Source& database, const TxId& tx, Outcome wanted) {
  constexpr int most_tries = 50;
  const std::unique_ptr<sql::Inspector> inspector = database.driver->inspect();
  std::vector<sql::BranchName> branches = inspector->prepared();
  std::erase_if(branches, [&](const sql::BranchName& branch) { return branch.tx != tx; });
  if (branches.empty()) refuse("transaction {} is not in doubt at \"{}\"", tx, database.name);
  for (const sql::BranchName& branch : branches) {
    if (wanted == Outcome::committed) inspector->mark(branch);
    Outcome ended = inspector->finish(branch, wanted);
    for (int tries = 1; ended == Outcome::pending && tries < most_tries; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
      ended = inspector->finish(branch, wanted);
    }
    if (wanted == Outcome::committed && ended == Outcome::aborted) inspector->erase_marks({branch});
    if (ended == Outcome::pending)
      refuse("another connection still has transaction {} in \"{}\"", tx, database.name);
    if (ended != wanted)
      refuse("transaction {} had just {} in \"{}\"", tx, name_of(ended), database.name);
  }
}

/// Of a group, the leader's; or if that is not among the addresses that answer, another node's.
Status status_of_coordinator(const ToolOptions& options) {
  Status any = Admin{Client::of_node(options.coordinator, options.client)}.status();
  if (!any.is_standby()) return any;
  try {
    return Admin{options.connect()}.status();
  } catch (const PersistenceException&) {
    return any;
  }
}

int list_transactions(const ToolOptions& options, const TxFlags& flags) {
  if (const auto database = flags.participant.database())
    return print(prepared_in(*database), options.json);
  return print(Admin{flags.participant.connect(options)}.transactions(Admin::Listing::with_work),
               options.json);
}

int show_transaction(const ToolOptions& options, const TxFlags& flags) {
  return print(Admin{flags.participant.connect(options)}.show(flags.tx()), options.json);
}

int resolve_transaction(const ToolOptions& options, const TxFlags& flags) {
  if (const auto database = flags.participant.database()) {
    force_in(*database, flags.tx(), flags.outcome());
  } else {
    Admin{flags.participant.connect(options)}.resolve(flags.tx(), flags.outcome());
  }
  return print(Answer{}, options.json);
}

int forget_transaction(const ToolOptions& options, const TxFlags& flags) {
  Admin{flags.participant.connect(options)}.forget(flags.tx());
  return print(Answer{}, options.json);
}

}  // namespace

void add_status(Program& program) {
  auto& participant = program.make<ParticipantFlag>();
  CLI::App& app = program.tool(
      program.root(), "status", "Show how a server and its participants are",
      [&](const ToolOptions& options) {
        return print(participant.is_given() ? Admin{participant.connect(options)}.status()
                                            : status_of_coordinator(options),
                     options.json);
      });
  participant.add_to(app, "Ask a store, at HOST:PORT");
}

void add_tx(Program& program) {
  auto& flags = program.make<TxFlags>();
  CLI::App& group = program.group("tx", "Look at transactions, and end those that are stuck");
  const auto add = [&](const char* name, const char* help, decltype(&list_transactions) action) {
    CLI::App& app = program.tool(group, name, help, [&flags, action](const ToolOptions& options) {
      return action(options, flags);
    });
    flags.participant.add_to(app, "Go straight to a store at HOST:PORT, or a database at a URL");
    if (action != list_transactions) app.add_option("id", flags.id)->type_name("ID")->required();
    return &app;
  };
  add("list", "List unfinished transactions", list_transactions);
  add("show", "Show one's outcome, participants and waits", show_transaction);
  add_choice(*add("resolve", "Commit or abort one that is stuck", resolve_transaction), "outcome",
             flags.order, "commit or abort")
      ->type_name("OUTCOME")
      ->required();
  add("forget", "Drop the record of a heuristic outcome, or of a forced branch",
      forget_transaction);
}

}  // namespace assent::cli
