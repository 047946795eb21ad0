#include "leader.h"

#include <assent/rpc/codec.h>
#include <assent/text.h>

namespace assent::replica {
namespace {

constexpr std::chrono::milliseconds beat_interval{250};
constexpr std::chrono::milliseconds pause_after_failure{20};
/// A leader that takes longer than this over one write, to etcd or its disk, makes way for another.
constexpr std::chrono::seconds longest_sync{10};
constexpr std::chrono::seconds compaction_interval{10};
constexpr std::int64_t compaction_bytes = 8 * limits::mib;

constexpr const char* deposed = "another node has been elected";

}  // namespace

class Leader::SharedDisk final : public wal::Disk {
 public:
  explicit SharedDisk(Leader& leader) : leader_{leader}, own_{leader.station_.copy.disk()} {}

  void write(const wal::Changes& changes, Task done) override {
    leader_.write(changes, lifetime_.guard(std::move(done)));
  }

  std::optional<std::string> get(std::string_view key) const override { return own_.get(key); }
  void scan(std::string_view start, std::string_view stop, wal::Visitor visit) const override {
    own_.scan(start, stop, visit);
  }
  std::unique_ptr<wal::Cursor> snapshot() const override { return own_.snapshot(); }

  bool is_replicated() const override { return true; }
  std::optional<GroupStatus> group() const override {
    return leader_.station_.status(NodeRole::leader);
  }

 private:
  Leader& leader_;
  const wal::Disk& own_;
  io::Lifetime lifetime_;
};

Leader::Leader(Station& station, Term term, std::function<void(std::string)> on_end)
    : station_{station},
      term_{std::move(term)},
      on_end_{std::move(on_end)},
      compacted_{station.loop.now()},
      reship_{station.loop, [this] { ship(); }},
      next_beat_{station.loop, [this] { beat(); }},
      lapse_{station.loop, [this] { end("etcd has not confirmed it in time: " + last_failure_); }} {
  // Timers that are due run before a turn's replies are sent, so none leaves after this one.
  lapse_.at(term_.safe_until);
  next_beat_.soon();
}

std::unique_ptr<wal::Disk> Leader::open_disk() {
  return std::make_unique<SharedDisk>(*this);
}

void Leader::resign(Task done) {
  lifetime_ = {};
  for (io::Timer* timer : {&reship_, &next_beat_, &lapse_}) timer->cancel();
  Etcd::Step step = fenced();
  step.puts = {{station_.keys.claim(), rpc::encode(Claim{})},
               {station_.keys.pulse(), rpc::encode(Pulse{})}};
  station_.etcd->run(step, [done = std::move(done)](const auto&) mutable { done(); });
}

Etcd::Step Leader::fenced() const {
  return {.conditions = {{station_.keys.claim(), term_.claim}}};
}

void Leader::end(std::string why) {
  std::exchange(on_end_, nullptr)(std::move(why));
}

void Leader::serve_until(Instant limit) {
  term_.safe_until = limit;
  lapse_.at(limit);
}

std::optional<std::string> Leader::why_it_is_stuck() const {
  const Instant now = station_.loop.now();
  if (now - station_.copy.writing_since().value_or(now) > longest_sync)
    return fmt::format("its disk has taken over {} to write", text::duration(longest_sync));
  if (shipment_.done && now - shipment_.progressed > longest_sync)
    return fmt::format("etcd has not taken a batch in {}: {}", text::duration(longest_sync),
                       shipment_.last_failure);
  return std::nullopt;
}

// Batches

void Leader::write(const wal::Changes& changes, Task done) {
  shipment_ = {.batch = {station_.copy.position()->stamp,
                         static_cast<std::int64_t>(station_.loop.random() | 1U), changes},
               .done = std::move(done),
               .progressed = station_.loop.now()};
  if (!changes.empty()) shipment_.entries = to_entries(shipment_.batch);
  ship();
}

void Leader::ship() {
  Etcd::Step step = fenced();
  step.reads = {{station_.keys.claim()}};
  if (!shipment_.entries.empty()) {
    const std::string key = station_.keys.entry(term_.next_entry);
    step.conditions.push_back({key});
    step.puts.push_back({key, shipment_.entries[shipment_.written]});
  }
  station_.etcd->run(step, lifetime_.guard([this](const auto& answer) { on_shipped(answer); }));
}

void Leader::on_shipped(const Result<Etcd::Answer>& answer) {
  // It may have been written, so it is neither durable nor lost until etcd says which.
  if (!answer) {
    shipment_.last_failure = answer.failure().message;
    return reship_.after(pause_after_failure);
  }
  shipment_.progressed = station_.loop.now();

  // With the claim standing, an entry that was there already is an earlier try's.
  const std::vector<Etcd::Item>& claim = answer->found.front();
  if (claim.empty() || claim.front().value != term_.claim) return end(deposed);
  if (shipment_.entries.empty()) return std::exchange(shipment_.done, nullptr)();

  ++term_.next_entry;
  if (++shipment_.written < shipment_.entries.size()) return ship();
  apply();
}

void Leader::apply() {
  Shipment shipped = std::exchange(shipment_, {});
  const Position before = *station_.copy.position();
  station_.copy.write(std::move(shipped.batch.changes),
                      Position{before.group, term_.next_entry - 1,
                               before.bytes + shipped.batch.bytes, shipped.batch.stamp},
                      std::move(shipped.done));
}

// Staying in the lead, and keeping etcd small

void Leader::beat() {
  const Instant now = station_.loop.now();
  if (now >= term_.safe_until) return;  // It was paused, and is about to lapse.
  if (std::optional<std::string> why = why_it_is_stuck()) {
    station_.abstain(*why);
    return end(std::move(*why));
  }

  const Keys& keys = station_.keys;
  const Pulse pulse{usual_patience};
  // It may replace the election's, which promised longer, and its reply may be lost.
  serve_until(std::min(term_.safe_until, end_of(pulse, now)));
  Etcd::Step step = fenced();
  step.puts = {{keys.pulse(), rpc::encode(pulse)}, station_.report(NodeRole::leader)};
  step.reads = {{keys.charter()}, keys.reports()};
  if (const auto address = station_.roster.departed(now))
    step.erasures.push_back({keys.report(*address)});

  Charter charter = station_.charter;
  if (const auto target = station_.roster.may_trim_to(charter.trimmed, *station_.copy.position(),
                                                      station_.settings.kept_bytes, now)) {
    charter.trimmed = *target;
    step.puts.push_back({keys.charter(), rpc::encode(charter)});
    step.erasures.push_back({keys.entry(0), keys.entry(target->entry + 1)});
  }
  // A step that was given up on may come late, and must not take the charter back.
  step.conditions.push_back({keys.charter(), rpc::encode(station_.charter)});
  step.reads.push_back({keys.claim()});

  station_.etcd->run(step, lifetime_.guard([this, now, pulse](const Result<Etcd::Answer>& answer) {
    if (!answer) {
      last_failure_ = answer.failure().message;
      return next_beat_.after(pause_after_failure);
    }
    if (answer->held) serve_until(end_of(pulse, now));
    next_beat_.at(answer->held ? now + beat_interval : now);
    on_beat(*answer);
  }));
}

void Leader::on_beat(const Etcd::Answer& answer) {
  const auto& [charter, reports, claim] =
      std::tie(answer.found[0], answer.found[1], answer.found[2]);
  if (claim.empty() || claim.front().value != term_.claim) return end(deposed);
  const Result<Charter> read =
      charter.empty() ? Failure{} : rpc::decode<Charter>(charter.front().value);
  if (!read) return end("someone has changed the group's keys in etcd");

  last_failure_ = "this process was held up";
  station_.charter = *read;
  station_.hear(reports);
  if (station_.loop.now() - compacted_ >= compaction_interval ||
      station_.charter.trimmed.bytes - compacted_bytes_ >= compaction_bytes)
    compact(answer.revision);
}

void Leader::compact(Revision revision) {
  compacted_ = station_.loop.now();
  compacted_bytes_ = station_.charter.trimmed.bytes;
  station_.etcd->compact(revision, [](const Result<>& compacted) {
    if (!compacted && compacted.failure().kind == ErrorKind::denied)
      logging::warn("etcd will fill up unless it compacts itself: {}", compacted.failure().message);
  });
}

}  // namespace assent::replica
