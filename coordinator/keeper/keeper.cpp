#include "keeper.h"

#include <algorithm>
#include <span>

#include <assent/logging.h>

namespace assent::keeper {
namespace {

using namespace std::chrono_literals;
using Connect = Remote::Connect;

constexpr auto sweep_interval = 500ms;
constexpr auto reconnect_interval = 250ms;
constexpr auto duty_interval = 100ms;
/// After this, duties that are left wait for the next round, and those that are done are reported.
constexpr auto longest_round = 1s;
constexpr auto leftover_interval = 1h;
constexpr auto complaint_interval = 1min;
constexpr std::size_t most_marks = 10'000;

}  // namespace

Keeper::Keeper(io::Loop& loop, commit::Coordinator& coordinator, const sql::Source& source,
               IfChanged if_changed, WaitWatcher::Neighbours neighbours)
    : loop_{loop},
      if_changed_{if_changed},
      next_{loop, [this] { next(); }},
      desk_{coordinator, source.name, *this},
      waits_{loop, desk_, source, std::move(neighbours)},
      remote_{loop, source.driver} {
  // Until this run's epoch is durable, another node may take the same, and its branches would pass
  // for this run's.
  is_busy_ = true;
  desk_.force(lifetime_.guard([this] {
    is_busy_ = false;
    next_.soon();
  }));
}

void Keeper::check(rpc::CheckDatabase call, Callback<rpc::Approval> done) {
  if (database_ && answer(call)) return done(answer(call));
  // The database may have restarted, or been put right, since it was last seen.
  if (checks_.empty()) checks_at_ = loop_.now();
  checks_.push_back({std::move(call), std::move(done)});
  next_.soon();
}

void Keeper::execute(const rpc::Command& command) {
  sweeper_.on_command(command);
  duties_at_ = std::min(duties_at_, loop_.now());
  next_.soon();
}

/// Does what has been due the longest, so that however slow one thing is, the others have turns.
void Keeper::next() {
  if (is_busy_) return;
  const Instant now = loop_.now();
  if (!database_) return !checks_.empty() || now >= connect_at_ ? connect() : next_.at(connect_at_);

  const Instant duties_at = sweeper_.has_duties() ? duties_at_ : Instant::max();
  const Instant first =
      std::min({duties_at, sweep_at_, checks_.empty() ? Instant::max() : checks_at_});
  if (first > now) return next_.at(first);
  if (first == duties_at) return do_duties();
  if (first == sweep_at_) return sweep();
  answer_checks();
}

/// Runs `work` in the database, and then `done` with its value.
template <class Work, class Done>
void Keeper::visit(Work work, Done done) {
  is_busy_ = true;
  remote_.call(
      Connect::never, std::move(work), [this, done = std::move(done)](auto result) mutable {
        is_busy_ = false;
        next_.soon();
        if (result) return done(std::move(*result));
        if (result.failure().kind != ErrorKind::unavailable)
          return complain(result.failure().message);
        logging::debug("lost the connection to \"{}\": {}", desk_.name(), result.failure().message);
        database_.reset();
      });
}

void Keeper::connect() {
  is_busy_ = true;
  database_.reset();
  const auto meet = [log = desk_.log()](sql::Inspector& database) {
    return Acquaintance{database.whereabouts(), database.set_up(log)};
  };
  remote_.call(
      Connect::anew, meet,
      [this, checks = std::exchange(checks_, {})](const Result<Acquaintance>& met) mutable {
        const Result<Acquaintance> known = met ? recognise(*met) : met;
        auto go_on = [this, known, checks = std::move(checks)]() mutable {
          on_connected(known, std::move(checks));
        };
        if (!known || known->identity.number == desk_.identity()) return go_on();
        desk_.set_identity(known->identity.number, lifetime_.guard(std::move(go_on)));
      });
}

Result<Keeper::Acquaintance> Keeper::recognise(const Acquaintance& met) {
  const bool may_differ =
      std::exchange(if_changed_, IfChanged::refuse) == IfChanged::accept || desk_.identity() == 0;
  if (!may_differ && met.identity.number != desk_.identity())
    return fail(ErrorKind::invalid,
                "it is a different database than had the name before, where branches may be "
                "unfinished; give the old "
                "one's URL, or if that is gone for good, start the server with --replace {}",
                desk_.name());
  // Deputies have been told of the old one.
  if (gate_ && gate_ != met.identity.gate)
    return Failure{
        ErrorKind::invalid,
        "another coordinator took this one's gate there while it was away; restart the server"};
  gate_ = met.identity.gate;
  return met;
}

void Keeper::on_connected(const Result<Acquaintance>& met, std::vector<Check> checks) {
  is_busy_ = false;
  next_.soon();
  connect_at_ = loop_.now() + reconnect_interval;
  if (!met) {
    const Failure why = fail(met.failure().kind, "the server cannot use \"{}\": {}", desk_.name(),
                             met.failure().message);
    complain(met.failure().message);
    for (Check& check : checks) check.done(why);
    return;
  }
  database_ = *met;
  if (std::exchange(instance_, met->whereabouts.instance) != met->whereabouts.instance) {
    logging::info("\"{}\" is {}", desk_.name(), text::printable(instance_));
    if (!met->identity.hazard.empty())
      logging::warn("\"{}\" has {}, so a power cut can lose its part of a transaction",
                    desk_.name(), met->identity.hazard);
  }
  for (Check& check : checks) check.done(answer(check.call));
}

Result<rpc::Approval> Keeper::answer(const rpc::CheckDatabase& call) const {
  const auto& [whereabouts, identity] = database_.value();
  if (!call.database.empty() && call.database != whereabouts.instance) {
    return fail(ErrorKind::invalid,
                "\"{}\" is a different database here than at the server, which could not finish "
                "its branches: here it is {}, "
                "and there {}; give both the same URL, or use another name",
                desk_.name(), text::printable(call.database),
                text::printable(whereabouts.instance));
  }
  if (!call.role.empty() && call.role != whereabouts.role && !identity.may_finish_any_role) {
    return fail(ErrorKind::invalid,
                "in \"{}\" the server's role {} could not finish what the role {} prepares; give "
                "the server that role, or a superuser's",
                desk_.name(), text::quoted(whereabouts.role), text::quoted(call.role));
  }
  // By identity, so that two names for one database share their locks.
  return rpc::Approval{
      fmt::format("sql/{}-{:x}/", identity.name, static_cast<std::uint32_t>(identity.number)),
      identity.gate};
}

/// If the connection still works, the database is as it was.
void Keeper::answer_checks() {
  checks_at_ = loop_.now() + duty_interval;
  visit([](sql::Inspector& database) { return database.query("SELECT 1"); },
        [this, count = std::ssize(checks_)](const auto&) {
          for (Check& check : std::span{checks_.begin(), checks_.begin() + count})
            check.done(answer(check.call));
          checks_.erase(checks_.begin(), checks_.begin() + count);
        });
}

void Keeper::do_duties() {
  duties_at_ = loop_.now() + duty_interval;
  // Settling may wait for another coordinator's transaction, which waits for a prepared branch.
  auto duties = sweeper_.duties();
  std::ranges::stable_partition(
      duties, [](const auto& duty) { return duty.branch.receipt != BranchId::none; });
  const std::size_t count = duties.size();
  const auto work = [duties = std::move(duties)](sql::Inspector& database) {
    std::vector<std::pair<sql::BranchName, Result<Outcome>>> results;
    const Instant stop = std::chrono::steady_clock::now() + longest_round;
    for (const auto& duty : duties) {
      if (std::chrono::steady_clock::now() > stop) break;
      const Result<Outcome> result = sql::caught([&] {
        return duty.branch.receipt == BranchId::none ? database.settle(duty.branch.tx)
                                                     : database.finish(duty.branch, duty.wanted);
      });
      if (!result && result.failure().kind == ErrorKind::unavailable) sql::refuse(result.failure());
      results.emplace_back(duty.branch, result);
    }
    return results;
  };
  visit(work, [this, count](const auto& results) {
    if (!results.empty() && results.size() < count) sweeper_.resume_after(results.back().first);
    for (const auto& [branch, result] : results) {
      if (!result)
        complain(fmt::format("cannot finish transaction {} yet: {}", branch.tx,
                             result.failure().message));
      if (result && *result != Outcome::pending) sweeper_.on_done(desk_, branch, *result);
    }
  });
}

void Keeper::sweep() {
  const Instant now = loop_.now();
  sweep_at_ = now + sweep_interval;
  const bool clears_leftovers = now >= leftovers_at_;
  if (clears_leftovers) leftovers_at_ = now + leftover_interval;

  visit([](sql::Inspector& database) { return database.prepared(); },
        [this, clears_leftovers](std::vector<sql::BranchName> prepared) {
          // A deputy may have frozen after it committed, and before it could say so.
          for (const auto& [tx, receipt] : desk_.being_committed())
            prepared.push_back({tx, receipt});
          sweeper_.on_prepared(desk_, prepared, waits_.tended(), loop_.now());
          const auto tidy = [log = desk_.log(), erasable = std::exchange(erasable_, {}),
                             clears_leftovers](sql::Inspector& database) {
            if (clears_leftovers) database.erase_leftovers();
            database.erase_marks(erasable);
            return database.marks(log, most_marks);
          };
          visit(tidy, [this](std::vector<sql::BranchName> marks) { on_marks(std::move(marks)); });
        });
}

/// Until the ledger's entry is durable, a mark is the only record of a commit in one phase.
void Keeper::on_marks(std::vector<sql::BranchName> marks) {
  marks = sweeper_.on_marks(desk_, std::move(marks));
  if (marks.empty()) return;
  is_busy_ = true;
  desk_.when_durable(lifetime_.guard([this, marks = std::move(marks)]() mutable {
    if (2 * marks.size() > most_marks) sweep_at_ = loop_.now() + duty_interval;
    erasable_ = std::move(marks);
    is_busy_ = false;
    next_.soon();
  }));
}

void Keeper::complain(const std::string& message) {
  if (message == last_complaint_ && loop_.now() - complained_ < complaint_interval) return;
  last_complaint_ = message;
  complained_ = loop_.now();
  logging::warn("the database \"{}\": {}", desk_.name(), message);
}

}  // namespace assent::keeper
