#include "follower.h"

#include <assent/rpc/codec.h>
#include <assent/wal/log.h>

namespace assent::replica {
namespace {

constexpr std::chrono::milliseconds look_interval{100};
constexpr std::chrono::milliseconds report_interval{250};
constexpr std::chrono::milliseconds glance_interval{200};
constexpr std::int64_t most_entries_at_a_time = 64;

constexpr std::string_view way_out =
    "check --etcd and --etcd-group, or if etcd has lost data, see docs/failover.md";

std::optional<Etcd::Item> only(std::vector<Etcd::Item>& items) {
  return items.empty() ? std::nullopt : std::optional{std::move(items.front())};
}

template <class T>
Result<T> read_item(const std::optional<Etcd::Item>& item) {
  return item ? rpc::decode<T>(item->value) : T{};
}

}  // namespace

Follower::Follower(Station& station, std::function<void(Term)> on_elected)
    : station_{station},
      on_elected_{std::move(on_elected)},
      has_data_{station.copy.position() && station.copy.is_whole()},
      next_look_{station.loop, [this] { look(); }},
      next_glance_{station.loop, [this] { glance(); }} {
  next_look_.soon();
}

void Follower::look() {
  // This may be the last write of a term that has ended.
  if (station_.copy.writing_since() && !copier_) return look_again();
  const Keys& keys = station_.keys;
  const std::int64_t own_entry = station_.copy.position().value_or(Position{}).entry;
  next_entry_ = std::max(next_entry_, own_entry + 1);

  Etcd::Step step{.reads = {{keys.charter()},
                            {keys.claim()},
                            {keys.pulse()},
                            {.start = keys.entry(own_entry), .keys_only = true},
                            keys.reports()}};
  const bool reads_log = !copier_;
  if (reads_log) step.reads.push_back(keys.entries_from(next_entry_, entries_at_a_time_));
  if (is_in_the_group_ && station_.loop.now() >= report_due_) {
    report_due_ = station_.loop.now() + report_interval;
    step.puts.push_back(station_.report(role()));
  }
  const bool reports_lack = !step.puts.empty() && !has_data_;
  if (!next_glance_.is_set()) next_glance_.after(glance_interval);
  station_.etcd->run(step,
                     lifetime_.guard([this, reads_log, reports_lack](Result<Etcd::Answer> answer) {
                       if (!answer) {
                         entries_at_a_time_ = 1;
                         station_.note_trouble(answer.failure().message);
                         return look_again();
                       }
                       next_glance_.cancel();
                       has_reported_lack_ = reports_lack;
                       auto& found = answer->found;
                       View view{only(found[0]), only(found[1]), only(found[2]), !found[3].empty(),
                                 std::move(found[4])};
                       if (const Result<> read = read_leadership(view); !read)
                         return stand_aside(read.failure().message);
                       if (!reads_log) return look_again();
                       view.entries = std::move(found[5]);
                       on_view(view);
                     }));
}

void Follower::look_again() {
  const Instant now = station_.loop.now();
  next_look_.at(vacant_from_ > now ? std::min(vacant_from_, now + look_interval)
                                   : now + look_interval);
}

/// A look is lost if etcd's own leader has died too. The wait for the last pulse to run out should
/// start as soon as etcd answers again.
void Follower::glance() {
  next_glance_.after(glance_interval);
  station_.etcd->run({.reads = {{station_.keys.pulse()}}},
                     lifetime_.guard([this](Result<Etcd::Answer> answer) {
                       if (!answer) return;
                       const std::optional<Etcd::Item> item = only(answer->found.front());
                       if (const Result<Pulse> pulse = read_item<Pulse>(item))
                         note_pulse(item, *pulse);
                     }));
}

void Follower::note_pulse(const std::optional<Etcd::Item>& item, const Pulse& pulse) {
  if (item && std::exchange(pulse_changed_, item->changed) != item->changed)
    vacant_from_ = station_.loop.now() + pulse.patience;
}

Result<> Follower::read_leadership(const View& view) {
  const Result<Charter> charter = read_item<Charter>(view.charter);
  const Result<Claim> claim = read_item<Claim>(view.claim);
  const Result<Pulse> pulse = read_item<Pulse>(view.pulse);
  if (!charter || !claim || !pulse || (view.charter && charter->format != Charter::current_format))
    return Failure{ErrorKind::invalid,
                   "what etcd holds is not in a format that this release reads; upgrade Assent"};

  station_.charter = *charter;
  station_.claim = *claim;
  station_.hear(view.reports);
  note_pulse(view.pulse, *pulse);
  return {};
}

void Follower::on_view(const View& view) {
  const std::optional<Position>& own = station_.copy.position();
  if (own && own->has_parted) return part_from_the_group();
  if (!view.charter) return found_the_group();
  const Position& trimmed = station_.charter.trimmed;
  if (!own || own->group != trimmed.group) return join(trimmed);

  is_in_the_group_ = true;
  if (own->entry < trimmed.entry) return copy_from_leader();
  if (!is_on_the_log(view)) return part_from_the_group();

  has_data_ = true;
  if (!view.entries.empty()) return apply(view.entries);
  if (station_.loop.now() < station_.abstains_until) return look_again();
  station_.note_trouble("");
  if (is_vacant()) return campaign(view);
  look_again();
}

/// It neither reports nor leads, and leaves its data as it is.
void Follower::stand_aside(std::string why) {
  is_in_the_group_ = false;
  has_data_ = false;
  restart_reading();
  station_.note_trouble(std::move(why));
  look_again();
}

void Follower::part_from_the_group() {
  stand_aside(
      "it has found batches of its own missing from etcd, and keeps its data as it is; if other "
      "nodes lead with all the data, start it on an empty directory, and otherwise back it up "
      "(--node) and found a new group");
  Position own = station_.copy.position().value();
  if (!std::exchange(own.has_parted, true)) write({}, own);
}

void Follower::write(wal::Changes changes, const std::optional<Position>& position) {
  station_.copy.write(std::move(changes), position, lifetime_.guard([this] { next_look_.soon(); }));
}

// Becoming one of the group

/// Data that the founder already has is in no entry. It counts as a first one that has been
/// trimmed, so that the others must copy it.
void Follower::found_the_group() {
  const std::optional<Position>& own = station_.copy.position();
  if (!own) {
    const bool has_data =
        wal::Log::inspect(station_.copy.disk(), station_.settings.owner).has_value();
    return write({}, Position{static_cast<std::int64_t>(station_.loop.random()), has_data ? 1 : 0});
  }
  if (own->stamp != 0 || !station_.copy.is_whole())
    return stand_aside(fmt::format("etcd knows nothing of its group; {}", way_out));

  const std::string key = station_.keys.charter();
  station_.etcd->run(
      {.conditions = {{key}}, .puts = {{key, rpc::encode(Charter{Charter::current_format, *own})}}},
      lifetime_.guard([this](const Result<Etcd::Answer>& answer) {
        if (!answer) return stand_aside(answer.failure().message);
        if (answer->held) logging::info("founded the group \"{}\"", station_.settings.group);
        next_look_.soon();
      }));
}

void Follower::join(const Position& start) {
  const std::optional<Position>& own = station_.copy.position();
  if (own && (own->stamp != 0 || !station_.copy.is_whole()))
    return stand_aside(fmt::format("its data is another group's; {}", way_out));
  // It tried to found the group, and another was first.
  if (own) return write({}, std::nullopt);
  if (!wal::Log::inspect(station_.copy.disk(), station_.settings.owner))
    return write({}, Position{start.group});
  stand_aside(
      "the group was founded without the data that this node has; to join the group, start "
      "on an empty directory, or to keep the data, found another (--etcd-group)");
}

void Follower::copy_from_leader() {
  has_data_ = false;
  restart_reading();
  look_again();
  const Result<io::Address> leader = io::parse_address(station_.claim.address);
  if (!leader || is_vacant())
    return station_.note_trouble("it lacks data, and no node that has it is leading");
  // Once it has reported, the leader keeps all that follows the copy.
  if (!has_reported_lack_) return;

  logging::info("copying the group's data from {}", station_.claim.address);
  station_.trouble = "it is copying the group's data";
  copier_.emplace(station_, *leader, [this](const Result<>& copied) {
    if (copied) logging::info("copied the group's data");
    if (!copied)
      station_.note_trouble("it could not copy the group's data: " + copied.failure().message);
    copier_.reset();
  });
}

// Following the log

bool Follower::is_on_the_log(const View& view) const {
  const Position& own = *station_.copy.position();
  const Position& trimmed = station_.charter.trimmed;
  return own.entry == trimmed.entry ? own == trimmed : view.has_own_entry;
}

void Follower::apply(const std::vector<Etcd::Item>& entries) {
  Position reached = *station_.copy.position();
  wal::Changes changes;
  for (const Etcd::Item& entry : entries) {
    Result<std::optional<Batch>> batch = assembler_.add(entry.value);
    const std::int64_t number = next_entry_++;
    if (entry.key != station_.keys.entry(number) || !batch ||
        (*batch && (*batch)->follows != reached.stamp))
      return part_from_the_group();
    if (!*batch) continue;
    wal::overwrite(changes, std::move((*batch)->changes));
    reached = {reached.group, number, reached.bytes + (*batch)->bytes, (*batch)->stamp};
  }

  const bool has_more = std::ssize(entries) == entries_at_a_time_;
  entries_at_a_time_ = std::min(2 * entries_at_a_time_, most_entries_at_a_time);
  if (!has_more && station_.loop.now() >= station_.abstains_until) station_.note_trouble("");
  Task go_on = lifetime_.guard(
      [this, has_more] { has_more || is_vacant() ? next_look_.soon() : look_again(); });
  if (reached == station_.copy.position()) return go_on();
  station_.copy.write(std::move(changes), reached, std::move(go_on));
}

void Follower::restart_reading() {
  assembler_ = {};
  next_entry_ = 0;
}

// Elections

/// A claim of this process's own is of a term that has ended, or that it never learnt of.
bool Follower::is_vacant() const {
  return station_.claim.run == station_.run || station_.loop.now() >= vacant_from_;
}

/// It wins only if nothing has changed since the view, and so only with the whole log.
void Follower::campaign(const View& view) {
  const Keys& keys = station_.keys;
  const Claim claim{station_.address, station_.run,
                    static_cast<std::int64_t>(station_.loop.random())};
  const Pulse pulse{usual_patience + 2 * station_.time_to_build};
  Term term{rpc::encode(claim), end_of(pulse, station_.loop.now()), next_entry_};

  const Etcd::Step step{
      .conditions = {{keys.pulse(), std::nullopt, view.pulse ? view.pulse->changed : Revision{}},
                     {keys.charter(), std::nullopt, view.charter->changed},
                     {keys.entry(next_entry_)}},
      .puts = {{keys.claim(), term.claim}, {keys.pulse(), rpc::encode(pulse)}}};
  station_.etcd->run(step, lifetime_.guard([this, claim, term = std::move(term)](
                                               const Result<Etcd::Answer>& answer) mutable {
    if (!answer) {
      station_.note_trouble(answer.failure().message);
      return look_again();
    }
    if (!answer->held) return next_look_.soon();
    station_.claim = claim;
    std::exchange(on_elected_, nullptr)(std::move(term));
  }));
}

}  // namespace assent::replica
