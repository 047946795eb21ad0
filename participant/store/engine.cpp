#include <assent/logging.h>
#include <assent/store/engine.h>
#include <assent/text.h>

namespace assent::store {
namespace {

using host::Branch;

constexpr std::size_t request_overhead = 512;
constexpr std::int64_t page_rows = 1000;
constexpr std::size_t page_bytes = limits::mib;

/// Weaker levels lock what they read only for the moment, which is enough to wait for writers.
Hold hold_for_reading(const Branch& branch) {
  return branch.isolation.value_or(Isolation::serializable) == Isolation::serializable
             ? Hold::to_the_end
             : Hold::briefly;
}

Result<std::int64_t> sum_of(const rpc::Add& add, const std::optional<std::string>& value) {
  const auto number = text::parse_integer<std::int64_t>(value.value_or("0"));
  if (!number) {
    return fail(ErrorKind::invalid,
                "cannot add to {}: its value {} is not a 64-bit decimal integer",
                text::quoted(add.key), text::quoted(value.value_or("")));
  }
  std::int64_t sum = 0;
  if (__builtin_add_overflow(*number, add.amount, &sum)) {
    return fail(ErrorKind::invalid, "cannot add {} to {}: the sum overflows 64 bits", add.amount,
                text::quoted(add.key));
  }
  return sum;
}

}  // namespace

Engine::Engine(io::Loop& loop, wal::Log& log, const std::string& name,
               const Table::Settings& settings)
    : table_{log, name, settings},
      host_{loop, name, table_, settings.max_open},
      gap_{loop, host_} {}

/// Replies with what `step` returns once the lock is had. A failure of either ends the branch.
template <class Reply, class Step>
void Engine::under_lock(Branch& branch, Lock lock, const LockTerms& terms, Callback<Reply> done,
                        Step step, std::size_t payload_bytes) {
  const std::size_t bytes = payload_bytes + 2 * lock.key.size() + request_overhead;
  waiting_bytes_ += bytes;
  auto finish = [this, bytes, tx = branch.tx(), done = std::move(done),
                 step = std::move(step)](const Result<>& granted) mutable {
    waiting_bytes_ -= bytes;
    Result<Reply> reply = granted ? step() : Result<Reply>{granted.failure()};
    if (!reply) host_.abandon(tx, reply.failure());
    done(std::move(reply));
  };
  if (waiting_bytes_ > limits::waiting_bytes) {
    return finish(fail(ErrorKind::overloaded,
                       "\"{}\" is at its limit of {} MiB of requests waiting for locks",
                       host_.name(), limits::waiting_bytes / limits::mib));
  }
  host_.locks().lock(branch.locks, std::move(lock), terms, std::move(finish));
}

void Engine::run(Branch& branch, rpc::Get get, Callback<rpc::Value> done) {
  Lock lock{get.key, get.for_update ? LockMode::update : LockMode::shared};
  const Hold hold = get.for_update ? Hold::to_the_end : hold_for_reading(branch);
  under_lock(branch, std::move(lock), host_.lock_terms(get.work, hold), std::move(done),
             [this, &branch, key = std::move(get.key)]() -> Result<rpc::Value> {
               rpc::Value reply{branch.id, table_.read(branch, key)};
               if (reply.value) keep_row_locked(branch, key);
               return reply;
             });
}

void Engine::run(Branch& branch, rpc::Put put, Callback<rpc::Value> done) {
  Lock lock{put.key, LockMode::exclusive};
  const std::size_t value_bytes = put.value.size();
  auto step = [this, &branch, key = std::move(put.key), value = std::move(put.value)]() mutable {
    return write(branch, key, std::move(value));
  };
  under_lock(branch, std::move(lock), host_.lock_terms(put.work), std::move(done), std::move(step),
             value_bytes);
}

void Engine::run(Branch& branch, rpc::Remove remove, Callback<rpc::Value> done) {
  Lock lock{remove.key, LockMode::exclusive};
  under_lock(
      branch, std::move(lock), host_.lock_terms(remove.work), std::move(done),
      [this, &branch, key = std::move(remove.key)] { return write(branch, key, std::nullopt); });
}

void Engine::run(Branch& branch, rpc::Add add, Callback<rpc::Value> done) {
  Lock lock{add.key, LockMode::exclusive};
  const LockTerms terms = host_.lock_terms(add.work);
  under_lock(branch, std::move(lock), terms, std::move(done),
             [this, &branch, add = std::move(add)]() -> Result<rpc::Value> {
               const Result<std::int64_t> sum = sum_of(add, table_.read(branch, add.key));
               if (!sum) return sum.failure();
               Result<rpc::Value> reply = write(branch, add.key, std::to_string(*sum));
               if (reply) reply->value = std::to_string(*sum);
               return reply;
             });
}

/// A first look, with no lock, finds how far the page reaches, so that no more than that is locked.
/// If the lock has to be waited for, the rows are read again.
void Engine::run(Branch& branch, rpc::Scan scan, Callback<rpc::Page> done) {
  rpc::Page first_look = read_page(branch, scan, scan.stop);
  if (scan.skip_locked) return done(std::move(first_look));

  std::string stop = first_look.resume.value_or(scan.stop);
  Lock lock{scan.start, LockMode::shared, stop};
  const LockTerms terms = host_.lock_terms(scan.work, hold_for_reading(branch));
  const auto until_this_returns = std::make_shared<rpc::Page>(std::move(first_look));
  under_lock(branch, std::move(lock), terms, std::move(done),
             [this, &branch, scan = std::move(scan), stop = std::move(stop),
              seen = std::weak_ptr{until_this_returns}]() -> Result<rpc::Page> {
               rpc::Page page =
                   seen.expired() ? read_page(branch, scan, stop) : std::move(*seen.lock());
               if (!page.resume && stop != scan.stop) page.resume = stop;
               for (const Row& row : page.rows) keep_row_locked(branch, row.key);
               return page;
             });
}

void Engine::run(Branch& branch, rpc::TakeLock call, Callback<rpc::Grant> done) {
  if (!call.guards_reads) Table::keep_to_the_end(branch);
  if (call.only_if_free)
    return done(rpc::Grant{branch.id, host_.locks().try_lock(branch.locks, call.lock)});
  under_lock(branch, std::move(call.lock), host_.lock_terms(call.work), std::move(done),
             [&branch]() -> Result<rpc::Grant> { return rpc::Grant{branch.id, true}; });
}

/// The brief lock that the row was read under makes way for this one.
void Engine::keep_row_locked(Branch& branch, std::string_view key) {
  if (branch.isolation != Isolation::repeatable_read) return;
  invariant(host_.locks().try_lock(branch.locks, key, LockMode::shared),
            "a row being read is free to keep");
}

Result<rpc::Value> Engine::write(Branch& branch, std::string_view key,
                                 std::optional<std::string> value) {
  const Result<> written = table_.write(branch, key, std::move(value));
  if (!written) return written.failure();
  return rpc::Value{branch.id};
}

rpc::Page Engine::read_page(Branch& branch, const rpc::Scan& scan, std::string_view stop) {
  rpc::Page page{branch.id};
  std::int64_t rows_seen = 0;
  std::size_t bytes = 0;
  table_.scan(branch, scan.start, stop, [&](std::string_view key, std::string_view value) {
    if (!scan.skip_locked || host_.locks().try_lock(branch.locks, key, LockMode::update)) {
      page.rows.push_back({std::string{key}, std::string{value}});
      bytes += key.size() + value.size();
    }
    const bool has_enough = scan.limit > 0 && std::ssize(page.rows) == scan.limit;
    if (!has_enough && ++rows_seen < page_rows && bytes < page_bytes) return true;
    page.resume = std::string{key} + '\0';
    return false;
  });
  return page;
}

}  // namespace assent::store
