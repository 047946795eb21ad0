#include "nemesis.h"

namespace assent::sim {

using namespace std::chrono_literals;

Nemesis::Nemesis(Stage& stage, std::function<void(const std::string&)> on_crash)
    : stage_{stage},
      sim_{stage.sim},
      on_crash_{std::move(on_crash)},
      parties_{stage.applications},
      interval_{stage.any_of<Duration>({15ms, 50ms, 300ms})} {
  parties_.insert(parties_.end(), stage.remote_stores.begin(), stage.remote_stores.end());
  parties_.append_range(sim_.nodes());
  parties_.push_back(sim_.nodes().front());

  // Runs that differ in kind find more than runs that each have a little of everything.
  for (const Fault fault : {&Nemesis::crash, &Nemesis::crash_during_recovery, &Nemesis::fail_a_sync,
                            &Nemesis::reset_connections, &Nemesis::cut_one_way, &Nemesis::isolate,
                            &Nemesis::delay_messages, &Nemesis::slow_the_disk, &Nemesis::pause,
                            &Nemesis::move_the_clocks}) {
    if (stage.one_in(2)) faults_.push_back(fault);
  }
  for (const Fault fault : {&Nemesis::lose_a_disk, &Nemesis::depose, &Nemesis::cut_from_etcd,
                            &Nemesis::lose_the_quorum}) {
    if (is_a_group() && !stage.one_in(3)) faults_.push_back(fault);
  }
  // A sabotage needs work to get done.
  if (stage.plant != Plant::none) faults_.clear();
}

void Nemesis::act() {
  if (stage_.plant != Plant::none) return sabotage();
  run_for(sim_.world().about(interval_));
  const std::string party = stage_.any_of(parties_);
  if (!faults_.empty() && sim_.is_up(party)) (this->*stage_.any_of(faults_))(party);
}

void Nemesis::mend_everything() {
  stage_.are_faults_on = false;
  while (!agenda_.empty()) run_for(agenda_.begin()->first - sim_.world().now());
  stage_.say("the faults have stopped");
}

void Nemesis::run_for(Duration time) {
  const Instant end = sim_.world().now() + time;
  while (!agenda_.empty() && agenda_.begin()->first <= end) {
    const auto due = agenda_.extract(agenda_.begin());
    sim_.run_for(due.key() - sim_.world().now());
    due.mapped()();
  }
  sim_.run_for(end - sim_.world().now());
}

void Nemesis::later(Duration typical, std::function<void()> action) {
  agenda_.emplace(sim_.world().now() + sim_.world().about(typical), std::move(action));
}

/// Some are over before anyone notices, and some outlast every timeout.
Duration Nemesis::any_span() {
  return stage_.any_of<Duration>({1ms, 5ms, 20ms, 20ms, 100ms, 100ms, 1500ms, 12s});
}

void Nemesis::sabotage() {
  run_for(sim_.world().about(1ms));
  if (stage_.plant == Plant::early_unlock) {
    for (host::Host* host : sim_.store_hosts()) {
      for (const TxId& tx :
           host->working([](const host::Branch& branch) { return !branch.locks.is_waiting(); })) {
        if (const auto branch = host->find_or_open({.tx = tx}))
          host->locks().release((*branch)->locks);
      }
    }
  }
  const bool is_coordinators = stage_.plant == Plant::unsynced_decision ||
                               stage_.plant == Plant::unsynced_grant ||
                               stage_.plant == Plant::unsynced_message;
  if (!is_coordinators && stage_.plant != Plant::unsynced_prepare) return;
  const std::string party =
      is_coordinators ? Simulation::coordinator : stage_.any_of(stage_.remote_stores);
  sim_.storage(party).lies_about_syncs = true;
  if (!sim_.is_up(party) || !stage_.one_in(25)) return;
  note("fault: a server crashes", party);
  kill(party, 1ms);
}

void Nemesis::crash(const std::string& party) {
  note(sim_.is_application(party) ? "fault: a client dies" : "fault: a server crashes", party);
  kill(party, any_span());
}

void Nemesis::crash_during_recovery(const std::string& party) {
  note("fault: a crash, and another during recovery", party);
  kill(party, 2ms);
  later(6ms, [this, party] {
    if (sim_.is_up(party)) kill(party, any_span());
  });
}

/// The process stops, and what it was syncing may or may not be on the disk.
void Nemesis::fail_a_sync(const std::string& party) {
  const Instant give_up = sim_.world().now() + 20ms;
  while (!sim_.storage(party).is_syncing) {
    if (!sim_.world().step(give_up)) return;
  }
  note("fault: a sync fails", party);
  kill(party, any_span());
}

void Nemesis::reset_connections(const std::string& party) {
  note("fault: connections are reset", party);
  sim_.network().reset(party);
}

void Nemesis::cut_one_way(const std::string& party) {
  const std::string other = stage_.any_of(parties_);
  note("fault: a link is cut one way", party + " to " + other);
  sim_.network().block(party, other);
  later(any_span(), [this, party, other] { sim_.network().unblock(party, other); });
}

void Nemesis::isolate(const std::string& party) {
  note("fault: a party is cut off", party);
  for (const std::string& other : parties_) {
    sim_.network().block(party, other);
    sim_.network().block(other, party);
  }
  sim_.network().block(party, EtcdCluster::name);
  later(any_span(), [this] { sim_.network().unblock_all(); });
}

void Nemesis::delay_messages(const std::string& party) {
  note("fault: messages are delayed", party);
  sim_.network().set_latency(party, std::min<Duration>(any_span(), 1s));
  later(any_span(), [this, party] { sim_.network().set_latency(party, std::nullopt); });
}

void Nemesis::slow_the_disk(const std::string& party) {
  note("fault: a disk is slow", party);
  sim_.storage(party).sync_time = any_span();
  later(any_span(), [this, party] { sim_.storage(party).sync_time = 1ms; });
}

void Nemesis::pause(const std::string& party) {
  note("fault: a process is paused", party);
  sim_.machine(party).pause_for(sim_.world().about(any_span()));
}

void Nemesis::move_the_clocks(const std::string& party) {
  note("fault: the clocks jump", party);
  // A group counts on its nodes' steady clocks to run at about one speed.
  const Duration jump =
      is_a_group() && std::ranges::contains(sim_.nodes(), party) ? Duration{} : any_span();
  if (party == Simulation::coordinator) stage_.server_lead += jump;
  sim_.machine(party).move_clocks(jump, stage_.one_in(2) ? 1h : -1h);
}

// Faults of a group

/// A group is sure of two copies, and so can spare one.
void Nemesis::lose_a_disk(const std::string& /*party*/) {
  const std::string node = stage_.any_of(sim_.nodes());
  if (!sim_.is_up(node) || std::exchange(has_lost_a_disk_, true)) return;
  note("fault: a node loses its disk", node);
  kill(node, any_span());
  sim_.storage(node).rows.clear();
}

/// For long enough that another is elected.
void Nemesis::depose(const std::string& /*party*/) {
  for (const std::string& leader : sim_.leaders()) {
    note("fault: the leader is lost", leader);
    stage_.one_in(2) ? kill(leader, 6s) : sim_.machine(leader).pause_for(sim_.world().about(4s));
  }
  run_for(sim_.world().about(2s));
}

void Nemesis::cut_from_etcd(const std::string& /*party*/) {
  std::pair<std::string, std::string> link{stage_.any_of(sim_.nodes()), EtcdCluster::name};
  if (stage_.one_in(2)) std::swap(link.first, link.second);
  note("fault: a link with etcd is cut", link.first + " to " + link.second);
  sim_.network().block(link.first, link.second);
  later(any_span(), [this, link] { sim_.network().unblock(link.first, link.second); });
}

void Nemesis::lose_the_quorum(const std::string& /*party*/) {
  note("fault: etcd has no quorum", EtcdCluster::name);
  sim_.etcd().machine().pause_for(sim_.world().about(any_span()));
}

void Nemesis::kill(const std::string& party, Duration downtime) {
  sim_.storage(party).keeps_unsynced = stage_.one_in(2);
  sim_.crash(party);
  on_crash_(party);
  later(downtime, [this, party] {
    stage_.say("{} restarts", party);
    if (sim_.storage(party).bytes_under("j") > 0)
      ++stage_.tally["path: a server restarted with records in its journal"];
    sim_.restart(party);
  });
}

void Nemesis::note(std::string_view fault, const std::string& party) {
  ++stage_.tally[fault];
  stage_.say("{}: {}", fault, party);
}

}  // namespace assent::sim
