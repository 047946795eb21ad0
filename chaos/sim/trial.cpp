#include <algorithm>
#include <list>

#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/sim/trial.h>

#include "actor.h"
#include "correspondent.h"
#include "leaseholder.h"
#include "nemesis.h"
#include "orchestrator.h"

namespace assent::sim {
namespace {

using namespace std::chrono_literals;

constexpr int most_faults = 25;
constexpr int scopes_per_actor = 8;
/// Longer than any timeout, and than a silent connection lasts.
constexpr auto time_to_settle = 40s;
const std::string onlooker = "onlooker";

std::vector<std::string> stores_for(std::uint64_t seed) {
  std::vector<std::string> stores{"east", "west", "north"};
  stores.resize(1 + seed % stores.size());
  return stores;
}

/// One trial in eleven is of a group, which takes far longer.
std::vector<std::string> group_for(std::uint64_t seed, Plant plant) {
  if (seed % 11 != 0 || plant != Plant::none) return {};
  return {"node-1", "node-2", "node-3"};
}

check::List list_in(const Row& row) {
  if (!row.key.starts_with(Stage::counter_prefix)) return check::parse_list(row.value);
  check::List repeats(std::stoul(row.value), std::stoul(row.key.substr(1)));
  return repeats;
}

class Trial {
 public:
  Trial(std::uint64_t seed, Workload workload, Plant plant,
        const std::function<void(const std::string&)>& trace)
      : workload_{workload},
        stage_{sim_, plant, trace, stores_for(seed)},
        sim_{stores_for(seed),
             {.seed = seed,
              .coordinator = {.vote_timeout = seed % 2 == 0 ? 10s : 500ms},
              .group = group_for(seed, plant)}} {
    choose_settings();
    if (workload_ == Workload::conversation) {
      sim_.add_application("founder");
      Correspondent::make_queues(stage_, "founder");
    }
    for (const std::string& name : stage_.applications) {
      sim_.start_application(
          name, [this, name](client::Agent& agent) { start_application(name, agent); });
    }
  }

  TrialResult run() {
    Nemesis nemesis{stage_, [this](const std::string& party) {
                      actors_.erase(party);
                      registers_.erase(party);
                    }};
    const int turns = stage_.plant == Plant::none ? most_faults : 2000;
    for (int turn = 0; turn < turns && !are_actors_done(); ++turn) nemesis.act();
    nemesis.mend_everything();

    for (int wait = 0; wait < 100 && !are_actors_done(); ++wait) sim_.run_for(5s);
    if (workload_ == Workload::orchestration) audit_sagas();
    sim_.run_for(time_to_settle);
    sim_.add_application(onlooker);
    find_leftovers();
    if (stage_.history.leftovers.empty() && workload_ == Workload::conversation)
      Correspondent::drain(stage_, onlooker);
    if (stage_.history.leftovers.empty() && workload_ != Workload::orchestration)
      read_final_state();
    if (!stage_.history.leftovers.empty()) stage_.history = {.leftovers = stage_.history.leftovers};
    return {check::judge(stage_.history), stage_.tally};
  }

 private:
  void choose_settings() {
    stage_.stores = stage_.remote_stores;
    if (stage_.one_in(2)) stage_.stores.emplace_back("main");
    stage_.applications = {Stage::service, "app", "other-app"};
    stage_.keys = stage_.any_of<int>({1, 3, 10});
    stage_.register_faults = stage_.any_of<int>({0, 4, 20});
    actors_per_application_ = 1 + stage_.below(4);
    stage_.options = {.isolation = stage_.any_of<Isolation>({all_levels.begin(), all_levels.end()}),
                      .timeout = stage_.any_of<Duration>({200ms, 3s, 20s}),
                      .retries = stage_.any_of<int>({2, 21}),
                      .retry_delay = stage_.any_of<Duration>({5ms, 200ms}),
                      .resolve_timeout = stage_.any_of<Duration>({100ms, 30s})};
    stage_.history.level = *stage_.options.isolation;
    if (stage_.plant != Plant::none) {
      // A sabotage shows only in work that commits.
      actors_per_application_ = 4;
      stage_.register_faults = 0;
      stage_.options.timeout = 3s;
      stage_.options.retry_delay = 5ms;
    }
    if (workload_for(stage_.plant) == Workload::lease) stage_.keys = 3;
    if (stage_.plant == Plant::no_range_locks || stage_.plant == Plant::early_unlock) {
      stage_.keys = 3;
      actors_per_application_ = 6;
      stage_.options.isolation = stage_.plant == Plant::no_range_locks ? Isolation::repeatable_read
                                                                       : Isolation::serializable;
      stage_.history.level = Isolation::serializable;
    }
    if (workload_ == Workload::orchestration) actors_per_application_ = 1;
    stage_.say("stores {}; {} threads an application; {} keys; {}", fmt::join(stage_.stores, ", "),
               actors_per_application_, stage_.keys,
               boost::describe::enum_to_string(stage_.history.level, ""));
  }

  void start_application(const std::string& name, client::Agent& agent) {
    const auto resource = std::make_shared<Register>(stage_, name);
    auto local = std::make_unique<client::LocalResource>(
        agent.loop(), name, resource, host::Introduction::of(*resource), HostOptions{});
    agent.host(std::move(local),
               [this, name, resource, &agent](const Result<client::LocalResource*>& hosted) {
                 Machine& machine = sim_.machine(name);
                 if (!machine.is_alive()) return;
                 if (!hosted) {
                   // The coordinator has yet to notice that the last run is dead.
                   ++stage_.tally["path: a name was still taken"];
                   return machine.schedule(sim_.world().now() + 1s, [this, name, &agent] {
                     start_application(name, agent);
                   });
                 }
                 registers_[name] = resource;
                 for (int i = 0; name != Stage::service && i < actors_per_application_; ++i) {
                   actors_[name].push_back(new_player(name));
                 }
               });
  }

  std::unique_ptr<Player> new_player(const std::string& application) {
    const int turns = stage_.plant == Plant::none ? scopes_per_actor : 4 * scopes_per_actor;
    if (workload_ == Workload::lease)
      return std::make_unique<Leaseholder>(stage_, application, turns);
    if (workload_ == Workload::conversation)
      return std::make_unique<Correspondent>(stage_, application, 2 * turns);
    if (workload_ == Workload::orchestration)
      return std::make_unique<Orchestrator>(stage_, application, turns / 2);
    return std::make_unique<Actor>(stage_, registers_, application, turns);
  }

  void audit_sagas() {
    sim_.add_application("auditor");
    auditor_.emplace(stage_, "auditor", 0).audit();
    auditor_->stop();
    for (const auto& [application, players] : actors_) players.front()->stop();
  }

  bool are_actors_done() const {
    const bool are_all_up =
        actors_.size() + 1 == stage_.applications.size();  // The service has none.
    return are_all_up && std::ranges::all_of(actors_, [](const auto& entry) {
             return std::ranges::all_of(entry.second, &Player::is_done);
           });
  }

  void find_leftovers() {
    std::vector<std::string>& leftovers = stage_.history.leftovers;
    if (!are_actors_done()) leftovers.emplace_back("a caller is still waiting");
    const auto unfinished = sim_.ask(onlooker, rpc::ListTransactions{});
    for (const TxSummary& summary : *unfinished)
      leftovers.push_back(fmt::format("{} is unfinished", summary.tx));
    if (!sim_.ask(onlooker, rpc::ListLeases{})->empty())
      leftovers.emplace_back("a lease or a waiter is left");
    for (host::Host* host : sim_.store_hosts()) {
      if (host->open_branches() + host->locks().size() > 0)
        leftovers.push_back(host->name() + " has branches or locks");
    }
    for (const auto& [name, resource] : registers_) {
      if (resource->has_unfinished_work())
        leftovers.push_back(name + "'s register has unfinished work");
    }
    std::vector<std::string> servers = stage_.remote_stores;
    servers.append_range(sim_.nodes());
    for (const std::string& server : servers) {
      if (sim_.storage(server).bytes_under("j") > 0)
        leftovers.push_back(server + " has records in its journal");
    }
  }

  void read_final_state() {
    check::History& history = stage_.history;
    client::Agent& agent = sim_.agent(onlooker);
    const auto reader = std::make_shared<client::Attempt>(
        agent, client::Terms{agent.try_mint().value(), agent.loop().now(), 1min});
    for (const std::string& store : stage_.stores) {
      const auto page = sim_.await(sim_.start<rpc::Page>(onlooker, [&](Callback<rpc::Page> done) {
        reader->call(rpc::Scan{{store}}, client::Access::read, std::move(done));
      }));
      if (!page)
        return history.leftovers.push_back(
            fmt::format("{} cannot be read: {}", store, page.failure().message));
      for (const Row& row : page->rows) history.final_lists[store + '/' + row.key] = list_in(row);
    }
    for (const auto& [name, disk] : stage_.registers) {
      for (const auto& [tx, number] : disk.committed)
        history.final_lists[fmt::format("{}/{}", name, number)] = {number};
    }
    for (check::Attempt& attempt : history.attempts)
      attempt.looked_up = sim_.ask(onlooker, rpc::AskOutcome{attempt.tx})->outcome;
  }

  // The simulation is last, since its parties refer to all the rest as they die.
  Workload workload_;
  Stage stage_;
  Registers registers_;
  std::map<std::string, std::list<std::unique_ptr<Player>>> actors_;
  std::optional<Orchestrator> auditor_;
  int actors_per_application_ = 0;
  Simulation sim_;
};

}  // namespace

TrialResult run_trial(std::uint64_t seed, Workload workload, Plant plant,
                      const std::function<void(const std::string&)>& trace) {
  try {
    return Trial{seed, workload, plant, trace}.run();
  } catch (const std::exception& error) {
    return {{{check::Promise::liveness, error.what()}}};
  }
}

}  // namespace assent::sim
