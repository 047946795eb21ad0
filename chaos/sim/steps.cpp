#include "steps.h"

namespace assent::sim {
namespace {

using client::Access;

/// How many keys a scan covers.
constexpr int scan_width = 3;

std::string key_name(int key) {
  return fmt::format("k{:03}", key);
}

/// Hands the value to `next`, or the failure to `done`.
template <class T, class Next>
Callback<T> then(Callback<> done, const Next& next) {
  return [done = std::move(done), next](const Result<T>& result) mutable {
    if (!result) return done(result.failure());
    next(*result, std::move(done));
  };
}

template <class T>
Callback<T> ignoring(Callback<> done) {
  return then<T>(std::move(done), [](const T&, Callback<> finish) { finish({}); });
}

}  // namespace

void Part::perform(const Actor::Step& step, Callback<> done) const {
  switch (step.kind) {
    case Actor::Step::Kind::get:
      return get(step, std::move(done));
    case Actor::Step::Kind::scan:
      return scan(step, std::move(done));
    case Actor::Step::Kind::append:
      return append(step, std::move(done));
    case Actor::Step::Kind::count:
      return count(step, std::move(done));
    case Actor::Step::Kind::sign:
      return sign(std::move(done));
    case Actor::Step::Kind::named_lock:
      return attempt->call(rpc::TakeLock{{std::string{rpc::named_locks}}, {key_name(step.key % 2)}},
                           Access::write, ignoring<rpc::Grant>(std::move(done)));
  }
}

void Part::note_read(const std::string& store, const std::string& key,
                     std::string_view value) const {
  record().note_read(store + '/' + key, value, number);
}

void Part::get(const Actor::Step& step, Callback<> done) const {
  attempt->call(
      rpc::Get{{step.store}, key_name(step.key)}, Access::read,
      then<rpc::Value>(std::move(done), [*this, step](const rpc::Value& read, Callback<> finish) {
        note_read(step.store, key_name(step.key), read.value.value_or(""));
        finish({});
      }));
}

void Part::scan(const Actor::Step& step, Callback<> done) const {
  const rpc::Scan request{
      {step.store}, key_name(step.key), key_name(step.key + scan_width), stage.below(scan_width)};
  attempt->call(
      request, Access::read,
      then<rpc::Page>(std::move(done), [*this, step](const rpc::Page& page, Callback<> finish) {
        for (int key = step.key; key < step.key + scan_width; ++key) {
          if (page.resume && key_name(key) >= *page.resume) break;
          const auto row = std::ranges::find(page.rows, key_name(key), &Row::key);
          note_read(step.store, key_name(key), row == page.rows.end() ? "" : row->value);
        }
        finish({});
      }));
}

void Part::append(const Actor::Step& step, Callback<> done) const {
  const std::string key = key_name(step.key);
  // A plain read is enough only at serializable, where it makes for deadlocks on the upgrade.
  const bool for_update = stage.options.isolation != Isolation::serializable || stage.one_in(2);
  attempt->call(rpc::Get{{step.store}, key, for_update}, Access::read,
                then<rpc::Value>(std::move(done), [*this, step, key](const rpc::Value& read,
                                                                     Callback<> finish) {
                  note_read(step.store, key, read.value.value_or(""));
                  if (!record().appends.insert(step.store + '/' + key).second) return finish({});
                  attempt->call(rpc::Put{{step.store}, key, check::appended(read.value, number)},
                                Access::write, ignoring<rpc::Value>(std::move(finish)));
                }));
}

/// Adds 1 to a key of the attempt's own. Unlike a put, this shows if it is applied twice.
void Part::count(const Actor::Step& step, Callback<> done) const {
  const std::string key = fmt::format("{}{}", Stage::counter_prefix, number);
  if (!record().appends.insert(step.store + '/' + key).second) return done({});
  attempt->call(rpc::Add{{step.store}, key, stage.plant == Plant::double_add ? 2 : 1},
                Access::write, ignoring<rpc::Value>(std::move(done)));
}

void Part::sign(Callback<> done) const {
  record().appends.insert(fmt::format("{}/{}", application, number));
  attempt->use(
      *attempt->agent().find_local(application),
      [resource = own_register, tx = record().tx, number = number] { resource->sign(tx, number); },
      ignoring<std::exception_ptr>(std::move(done)));
}

}  // namespace assent::sim
