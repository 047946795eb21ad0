#include <limits>
#include <ranges>

#include <assent/client/attempt.h>
#include <assent/store.h>
#include <assent/text.h>

namespace assent {

using client::Access;
using client::Attempt;

/// Each operation, written once, for either form of transaction to wait on.
class Store::Operations {
 public:
  Operations(std::shared_ptr<Attempt> attempt, const std::string& store)
      : attempt_{std::move(attempt)}, work_{.resource = store} {}

  io::Operation<Value> get(std::string_view key, LockMode mode) {
    return single<Value>(rpc::Get{work_, std::string{key}, mode == LockMode::update}, Access::read,
                         [](Value value) { return value; });
  }

  io::Operation<> put(std::string_view key, std::string_view value) {
    return single<Nothing>(rpc::Put{work_, std::string{key}, std::string{value}}, Access::write,
                           ignore);
  }

  io::Operation<> put_all(Entries entries) {
    return [load = std::make_shared<Load>(std::move(attempt_), work_, std::move(entries))](
               Callback<> done) {
      load->done = std::move(done);
      put_more(load);
    };
  }

  io::Operation<> remove(std::string_view key) {
    return single<Nothing>(rpc::Remove{work_, std::string{key}}, Access::write, ignore);
  }

  io::Operation<std::int64_t> add(std::string_view key, std::int64_t amount) {
    return single<std::int64_t>(
        rpc::Add{work_, std::string{key}, amount}, Access::write, [](const Value& sum) {
          return text::parse_integer<std::int64_t>(sum.value_or("")).value_or(0);
        });
  }

  io::Operation<Rows> scan(std::string_view start, std::string_view stop,
                           std::optional<std::size_t> limit, client::IfHeld if_held) {
    if (limit == 0U) return [](Callback<Rows> done) { done(Rows{}); };
    constexpr std::size_t most = std::numeric_limits<std::int64_t>::max();
    rpc::Scan request{work_, std::string{start}, std::string{stop},
                      static_cast<std::int64_t>(std::min(limit.value_or(most), most)),
                      if_held == client::IfHeld::give_up};
    return
        [attempt = std::move(attempt_), request = std::move(request)](Callback<Rows> done) mutable {
          read_pages(*attempt, std::move(request), {}, std::move(done));
        };
  }

 private:
  /// A `put_all` in progress.
  struct Load {
    std::shared_ptr<Attempt> attempt;
    rpc::Work work;
    Entries unsent;
    std::size_t unanswered = 0;
    Result<> result;
    Callback<> done;
  };

  static Nothing ignore(const Value& /*value*/) { return {}; }

  template <class T, class Request, class Convert>
  io::Operation<T> single(Request request, Access access, Convert convert) {
    return [attempt = std::move(attempt_), request = std::move(request), access,
            convert](Callback<T> done) mutable {
      attempt->call(std::move(request), access,
                    [convert, done = std::move(done)](Result<rpc::Value> reply) mutable {
                      if (!reply) return done(reply.failure());
                      done(convert(std::move(reply->value)));
                    });
    };
  }

  /// A burst at a time, so that little is ever waiting at the store.
  static void put_more(const std::shared_ptr<Load>& load) {
    if (!load->result || load->unsent.empty())
      return std::exchange(load->done, nullptr)(load->result);

    constexpr std::size_t most_in_a_burst = 256;
    std::vector<rpc::Put> burst;
    for (std::size_t bytes = 0;
         !load->unsent.empty() && burst.size() < most_in_a_burst && bytes < limits::mib;) {
      auto entry = load->unsent.extract(load->unsent.begin());
      bytes += entry.key().size() + entry.mapped().size();
      burst.push_back({load->work, std::move(entry.key()), std::move(entry.mapped())});
    }
    load->unanswered = burst.size();
    for (rpc::Put& put : burst) {
      load->attempt->call(std::move(put), Access::write, [load](const Result<rpc::Value>& reply) {
        if (!reply) load->result = reply.failure();
        if (--load->unanswered == 0) put_more(load);
      });
    }
  }

  static void read_pages(Attempt& attempt, rpc::Scan request, Rows rows, Callback<Rows> done) {
    attempt.call(request, Access::read,
                 [&attempt, request, rows = std::move(rows),
                  done = std::move(done)](Result<rpc::Page> page) mutable {
                   if (!page) return done(page.failure());
                   request.limit -= std::ssize(page->rows);
                   rows.append_range(page->rows | std::views::as_rvalue);
                   if (!page->resume || request.limit <= 0) return done(std::move(rows));
                   request.start = std::move(*page->resume);
                   read_pages(attempt, std::move(request), std::move(rows), std::move(done));
                 });
  }

  std::shared_ptr<Attempt> attempt_;
  rpc::Work work_;
};

Store::Store(Client& client, std::string name) : agent_{&client.agent()}, name_{std::move(name)} {
  value_or_raise(rpc::check_name(name_));
}

Store::Operations Store::in(TransactionBase& tx) const {
  return {tx.attempt_for(*agent_, name_), name_};
}

Store::Value Store::get(Transaction& tx, std::string_view key) const {
  return tx.run(in(tx).get(key, LockMode::shared));
}

Awaitable<Store::Value> Store::get(AsyncTransaction& tx, std::string_view key) const {
  return tx.run(in(tx).get(key, LockMode::shared));
}

Store::Value Store::get_for_update(Transaction& tx, std::string_view key) const {
  return tx.run(in(tx).get(key, LockMode::update));
}

Awaitable<Store::Value> Store::get_for_update(AsyncTransaction& tx, std::string_view key) const {
  return tx.run(in(tx).get(key, LockMode::update));
}

void Store::put(Transaction& tx, std::string_view key, std::string_view value) const {
  tx.run(in(tx).put(key, value));
}

Awaitable<> Store::put(AsyncTransaction& tx, std::string_view key, std::string_view value) const {
  return tx.run<Nothing, void>(in(tx).put(key, value));
}

void Store::put_all(Transaction& tx, Entries entries) const {
  tx.run(in(tx).put_all(std::move(entries)));
}

Awaitable<> Store::put_all(AsyncTransaction& tx, Entries entries) const {
  return tx.run<Nothing, void>(in(tx).put_all(std::move(entries)));
}

void Store::remove(Transaction& tx, std::string_view key) const {
  tx.run(in(tx).remove(key));
}

Awaitable<> Store::remove(AsyncTransaction& tx, std::string_view key) const {
  return tx.run<Nothing, void>(in(tx).remove(key));
}

std::int64_t Store::add(Transaction& tx, std::string_view key, std::int64_t amount) const {
  return tx.run(in(tx).add(key, amount));
}

Awaitable<std::int64_t> Store::add(AsyncTransaction& tx, std::string_view key,
                                   std::int64_t amount) const {
  return tx.run(in(tx).add(key, amount));
}

Store::Rows Store::scan(Transaction& tx, std::string_view start, std::string_view stop,
                        std::optional<std::size_t> limit) const {
  return tx.run(in(tx).scan(start, stop, limit, client::IfHeld::wait));
}

Awaitable<Store::Rows> Store::scan(AsyncTransaction& tx, std::string_view start,
                                   std::string_view stop, std::optional<std::size_t> limit) const {
  return tx.run(in(tx).scan(start, stop, limit, client::IfHeld::wait));
}

Store::Rows Store::scan_skip_locked(Transaction& tx, std::string_view start, std::string_view stop,
                                    std::size_t limit) const {
  return tx.run(in(tx).scan(start, stop, limit, client::IfHeld::give_up));
}

Awaitable<Store::Rows> Store::scan_skip_locked(AsyncTransaction& tx, std::string_view start,
                                               std::string_view stop, std::size_t limit) const {
  return tx.run(in(tx).scan(start, stop, limit, client::IfHeld::give_up));
}

}  // namespace assent
