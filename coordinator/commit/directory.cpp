#include <algorithm>

#include <assent/commit/directory.h>
#include <assent/limits.h>
#include <assent/logging.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

namespace assent::commit {
namespace {

using Presence = Participant::Presence;

/// Longer than a participant's longest pause between tries to connect.
constexpr std::chrono::seconds grace_period{1};
constexpr std::size_t most_unfetched = 4 * limits::open_transactions;
constexpr std::size_t most_names_suggested = 10;

bool may_be_alone(const std::string& name, const std::optional<std::vector<std::string>>& writers) {
  return !writers || *writers == std::vector{name};
}

}  // namespace

Failure no_such_database(const std::string& name) {
  const std::string shown = text::printable(name);
  return fail(ErrorKind::invalid,
              "the server has no database named \"{0}\", so it could not finish branches there; "
              "start it with --postgres {0}=URL or --mariadb {0}=URL",
              shown);
}

Directory::Entry::Entry(Directory& directory, std::string name)
    : Participant{std::move(name), ++directory.last_number_},
      mailbox{directory.loop_},
      grace{directory.loop_, [this, &directory] {
              presence = Presence::absent;
              directory.on_absent_(*this);
            }} {}

void Directory::Entry::adopt(Stored record) {
  stored = std::move(record);
  hides_gap = stored.hides_gap;
  commits_last = stored.commits_last;
  is_keeper = stored.kept_from.has_value();
}

Directory::Directory(io::Loop& loop, wal::Log& log, std::function<void(Entry&)> on_absent)
    : loop_{loop}, log_{log}, on_absent_{std::move(on_absent)} {
  log_.scan("r", "s", [&](std::string_view key, std::string_view value) {
    Entry& entry = add(std::string{key.substr(1)});
    entry.adopt(wal::read_stored<Stored>(value));
    entry.grace.after(grace_period);
    return true;
  });
}

Result<Directory::Entry*> Directory::find(const std::string& name) {
  if (const auto found = entries_.find(name); found != entries_.end()) return &found->second;
  std::string known;
  std::size_t count = 0;
  for (const auto& [other, entry] : entries_) {
    if (other.starts_with(rpc::reserved_prefix)) continue;
    if (++count > most_names_suggested) break;
    known += fmt::format("{}\"{}\"", count == 1 ? "; the coordinator knows " : ", ", other);
  }
  return fail(ErrorKind::invalid, "no resource named {} has ever attached{}", text::quoted(name),
              known);
}

Result<Directory::Entry*> Directory::find(const std::string& name, SessionId from) {
  Result<Entry*> entry = find(name);
  if (!entry || !(*entry)->is_keeper) return entry;
  if (Entry* const deputy = find_deputy(name, from)) return deputy;
  return fail(ErrorKind::invalid, "\"{}\" is a database, which is enlisted by running SQL in it",
              name);
}

Result<Directory::Entry*> Directory::find_attached(const std::string& name, SessionId session) {
  const auto found = entries_.find(name);
  if (found != entries_.end() && found->second.session == session) return &found->second;
  Entry* const deputy = find_deputy(name, session);
  if (deputy != nullptr && deputy->session) return deputy;
  return fail(ErrorKind::unavailable, "{} is not attached on this connection", text::quoted(name));
}

std::vector<Directory::Entry*> Directory::attached_by(SessionId session) {
  std::vector<Entry*> attached = all();
  std::erase_if(attached, [&](const Entry* entry) { return entry->session != session; });
  for (auto [deputy, end] = deputies_.equal_range(session); deputy != end; ++deputy)
    attached.push_back(&deputy->second);
  return attached;
}

std::vector<Directory::Entry*> Directory::all() {
  std::vector<Entry*> entries;
  entries.reserve(entries_.size());
  for (auto& [name, entry] : entries_) entries.push_back(&entry);
  return entries;
}

bool Directory::is_connected(const Participant& who) {
  const Keeper* const keeper = static_cast<const Entry&>(who).executor;
  return keeper != nullptr ? keeper->is_connected() : who.presence == Presence::attached;
}

const Directory::Entry* Directory::unsettled_in(
    Epoch epoch, const std::optional<std::vector<std::string>>& writers) const {
  for (const auto& [name, entry] : entries_) {
    if (entry.stored.unsettled == epoch && may_be_alone(name, writers)) return &entry;
  }
  return nullptr;
}

std::vector<Participant*> Directory::kept_in(
    Epoch epoch, const std::optional<std::vector<std::string>>& writers) {
  std::vector<Participant*> keepers;
  for (auto& [name, entry] : entries_) {
    const bool was_kept =
        entry.is_keeper && entry.stored.kept_from <= epoch && epoch <= entry.stored.kept_to;
    if (was_kept && may_be_alone(name, writers)) keepers.push_back(&entry);
  }
  return keepers;
}

Result<Directory::Entry*> Directory::keep(const std::string& name, Keeper& keeper, Epoch epoch) {
  if (const Result<> valid = rpc::check_name(name); !valid) return valid.failure();
  const auto known = entries_.find(name);
  if (known != entries_.end() && (!known->second.is_keeper || known->second.executor != nullptr))
    return fail(ErrorKind::invalid, "\"{}\" already names another resource; use another name",
                name);

  Entry& entry = add(name);
  entry.presence = Presence::attached;
  entry.grace.cancel();
  entry.executor = &keeper;
  entry.adopt({.identity = entry.stored.identity,
               .levels = {all_levels.begin(), all_levels.end()},
               .kept_from = entry.stored.kept_from.value_or(epoch),
               .kept_to = epoch});
  store(entry);
  return &entry;
}

void Directory::set_identity(Entry& entry, std::int64_t identity) {
  entry.stored.identity = identity;
  store(entry);
}

Result<> Directory::add_deputy(SessionId session, const std::string& name) {
  const auto kept = entries_.find(name);
  if (kept == entries_.end() || kept->second.executor == nullptr) return no_such_database(name);
  if (find_deputy(name, session) != nullptr)
    return fail(ErrorKind::unavailable, "\"{}\" already has a deputy on this connection", name);

  Entry& deputy = deputies_
                      .emplace(std::piecewise_construct, std::tuple{session},
                               std::forward_as_tuple(*this, name))
                      ->second;
  deputy.presence = Presence::attached;
  deputy.may_decide = true;
  deputy.keeper = &kept->second;
  deputy.session = session;
  deputy.stored.levels = kept->second.stored.levels;
  return {};
}

void Directory::remove_deputy(Entry& deputy) {
  const auto is_it = [&](const auto& other) { return &other.second == &deputy; };
  deputies_.erase(std::ranges::find_if(deputies_, is_it));
}

Result<> Directory::check_may_attach(SessionId session, const rpc::Attachment& attachment) const {
  if (Result<> valid = rpc::check_name(attachment.resource); !valid) return valid;
  const auto found = entries_.find(attachment.resource);
  if (found == entries_.end()) return {};

  const Entry& entry = found->second;
  if (entry.is_keeper)
    return fail(ErrorKind::invalid, "\"{}\" names a database; use another name", entry.name);
  // The same run on a newer connection has given the old one up, whether or not that shows yet.
  if (entry.session && (entry.run != attachment.run || session < *entry.session)) {
    return fail(ErrorKind::invalid,
                "another process is hosting \"{}\"; stop it, or use another name", entry.name);
  }
  if (entry.stored.identity == attachment.identity || attachment.replaces) return {};
  return fail(
      ErrorKind::invalid,
      "\"{}\" had other data than this when it last attached; start it on that data (--data), "
      "or if that is gone for good and this is a new start or a backup, say so (--replace)",
      entry.name);
}

Directory::Entry& Directory::attach(SessionId session, std::int32_t credential,
                                    const rpc::Attachment& attachment, Epoch epoch, Task done) {
  Entry& entry = add(attachment.resource);
  if (entry.session) detach(entry, "it attached again");
  entry.presence = Presence::attached;
  entry.grace.cancel();
  entry.session = session;
  entry.run = attachment.run;
  entry.address = attachment.address;
  entry.adopt({.identity = attachment.identity,
               .unsettled = attachment.one_phase ? std::optional{epoch} : std::nullopt,
               .levels = attachment.levels,
               .hides_gap = attachment.hides_gap,
               .commits_last = attachment.commits_last,
               .is_store = attachment.address.has_value(),
               .credential = credential});
  store(entry);
  logging::debug("\"{}\" attached", entry.name);

  log_.force([this, &entry, session, done = std::move(done)]() mutable {
    if (entry.session == session) entry.may_decide = entry.stored.unsettled.has_value();
    done();
    for (auto search = searches_.begin(); search != searches_.end();) {
      if (const auto current = search++; current->name == entry.name) end_search(current);
    }
  });
  return entry;
}

void Directory::detach(Entry& entry, const std::string& why) {
  logging::debug("\"{}\" detached: {}", entry.name, why);
  entry.presence = Presence::expected;
  entry.grace.after(grace_period);
  entry.session.reset();
  entry.may_decide = false;
  entry.mailbox.clear(
      fail(ErrorKind::unavailable, "\"{}\" is no longer attached: {}", entry.name, why));
}

void Directory::mark_settled(Entry& entry) {
  if (std::exchange(entry.stored.unsettled, std::nullopt)) store(entry);
}

void Directory::send(Participant& to, const rpc::Command& command) {
  auto& entry = static_cast<Entry&>(to);
  if (entry.executor != nullptr) return entry.executor->execute(command);
  if (entry.mailbox.size() >= most_unfetched) detach(entry, "it stopped polling");
  if (entry.presence == Presence::attached) entry.mailbox.add(command);
}

void Directory::locate(const std::string& name, Callback<std::string> done) {
  const auto found = entries_.find(name);
  if (found != entries_.end() && found->second.presence != Presence::expected)
    return done(address_of(name));

  const auto search = searches_.emplace(searches_.end());
  search->name = name;
  search->done = std::move(done);
  search->give_up.emplace(loop_, [this, search] { end_search(search); }).after(grace_period);
}

Directory::Entry* Directory::find_deputy(const std::string& name, SessionId session) {
  for (auto [deputy, end] = deputies_.equal_range(session); deputy != end; ++deputy) {
    if (deputy->second.name == name) return &deputy->second;
  }
  return nullptr;
}

Directory::Entry& Directory::add(const std::string& name) {
  return entries_.try_emplace(name, *this, name).first->second;
}

void Directory::store(const Entry& entry) {
  log_.put('r' + entry.name, rpc::encode(entry.stored));
}

Result<std::string> Directory::address_of(const std::string& name) {
  const Result<Entry*> found = find(name);
  if (!found) return found.failure();
  const Entry& entry = **found;
  if (entry.presence != Presence::attached) return entry.not_connected();
  if (!entry.address)
    return fail(ErrorKind::invalid, "\"{}\" is a resource, but not a store", name);
  return *entry.address;
}

void Directory::end_search(std::list<Search>::iterator search) {
  search->done(address_of(search->name));
  searches_.erase(search);
}

}  // namespace assent::commit
