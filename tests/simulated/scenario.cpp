#include "simulated/scenario.h"

namespace assent::sim {
namespace {

class NotebookResource final : public Resource {
 public:
  explicit NotebookResource(Notebook& notebook) : notebook_{notebook} {}

  Vote prepare(TxId tx) override {
    notebook_.calls.emplace_back("prepare");
    notebook_.working.erase(tx);
    if (notebook_.vote == Vote::yes) {
      notebook_.prepared.insert(tx);
      ++notebook_.syncs;
    }
    return notebook_.vote;
  }

  void commit(TxId tx) override {
    notebook_.calls.emplace_back("commit");
    if (notebook_.commits_to_refuse-- > 0) throw std::runtime_error{"not now"};
    EXPECT_TRUE(notebook_.prepared.erase(tx) == 1 || notebook_.committed.contains(tx))
        << "never prepared";
    notebook_.committed.insert(tx);
  }

  void abort(TxId tx) override {
    notebook_.calls.emplace_back("abort");
    notebook_.working.erase(tx);
    notebook_.prepared.erase(tx);
  }

  std::vector<TxId> recover() override {
    return {notebook_.prepared.begin(), notebook_.prepared.end()};
  }

 private:
  Notebook& notebook_;
};

client::Terms begin(Simulation& sim, const std::string& application, Duration timeout,
                    std::optional<Isolation> isolation) {
  const auto mint = [&](Callback<TxId> done) { sim.agent(application).mint(std::move(done)); };
  const TxId id = value_or_raise(sim.await(sim.start<TxId>(application, mint)));
  const Instant now = sim.world().now();
  return {
      id, now, timeout, isolation, std::chrono::floor<rpc::microseconds>(now.time_since_epoch()),
      30s};
}

}  // namespace

void Notebook::host(client::Agent& agent, const std::string& name) {
  working.clear();
  const auto resource = std::make_shared<NotebookResource>(*this);
  agent.host(std::make_unique<client::LocalResource>(
                 agent.loop(), name, resource, host::Introduction::of(*resource), HostOptions{}),
             [](const Result<client::LocalResource*>&) {});
}

Tx::Tx(Simulation& sim, const std::string& application, Duration timeout,
       std::optional<Isolation> isolation)
    : Tx{sim, application, begin(sim, application, timeout, isolation)} {}

Tx::Tx(Simulation& sim, std::string application, const client::Terms& terms)
    : sim_{&sim},
      application_{std::move(application)},
      terms_{terms},
      attempt_{std::make_shared<client::Attempt>(sim.agent(application_), terms)} {}

Result<Tx> Tx::invite(const std::string& service) {
  ending_.is_shared = true;
  const Result<> joined =
      sim_->ask(service, rpc::Join{id(), terms_.time_left(sim_->world().now()), terms_.isolation});
  if (!joined) return joined.failure();
  client::Terms terms = terms_;
  terms.joined = true;
  return Tx{*sim_, service, terms};
}

Future<rpc::Value> Tx::start_add(const std::string& store, const std::string& key,
                                 std::int64_t amount) {
  return start(rpc::Add{{.resource = store}, key, amount}, client::Access::write);
}

Future<rpc::Value> Tx::start_get(const std::string& store, const std::string& key) {
  return start(rpc::Get{{.resource = store}, key}, client::Access::read);
}

Future<std::exception_ptr> Tx::start_write(const std::string& resource, Notebook& notebook) {
  return sim_->start<std::exception_ptr>(
      application_,
      [attempt = attempt_, resource, &notebook, tx = id()](Callback<std::exception_ptr> done) {
        const auto work = [&notebook, tx] {
          notebook.calls.emplace_back("work");
          notebook.working.insert(tx);
        };
        attempt->use(*attempt->agent().find_local(resource), work, std::move(done));
      });
}

Future<bool> Tx::start_lock(const std::string& resource, const std::string& key) {
  return sim_->start<bool>(application_, [attempt = attempt_, resource, key](Callback<bool> done) {
    attempt->lock(*attempt->agent().find_local(resource), {key}, client::IfHeld::wait,
                  std::move(done));
  });
}

Future<rpc::Verdict> Tx::start_commit() {
  return sim_->start<rpc::Verdict>(
      application_, [attempt = attempt_, ending = ending_](Callback<rpc::Verdict> done) {
        attempt->commit(ending, std::move(done));
      });
}

void Tx::abort() {
  std::ignore = sim_->await(sim_->start<Nothing>(application_, [this](Callback<> done) {
    attempt_->abort({ErrorKind::aborted, "it changed its mind"});
    done({});
  }));
}

void Tx::add_to_each(const std::vector<std::string>& stores) {
  for (const std::string& store : stores) EXPECT_THAT(add(store, "n"), Succeeds());
}

Scenario::Scenario(const std::vector<std::string>& stores, Settings settings)
    : Simulation{stores, std::move(settings)}, stores_{stores} {
  add_application("app");
  add_application("onlooker");
}

std::int64_t Scenario::value(const std::string& store, const std::string& key) {
  Tx tx{*this, "onlooker", 2s};
  const Result<rpc::Value> read = tx.get(store, key);
  EXPECT_THAT(read, Succeeds());
  EXPECT_THAT(tx.commit(), IsCommitted());
  return read ? std::stoll(read->value.value_or("0")) : -1;
}

void Scenario::run_until_prepared(const std::string& store) {
  const std::size_t before = storage(store).bytes_under("j");
  run_until([&] { return storage(store).bytes_under("j") > before; });
}

void Scenario::expect_nothing_left() {
  run_for(2s);
  EXPECT_THAT(unfinished(), IsEmpty());
  EXPECT_EQ(open_branches(), 0);
  for (const std::string& node : leaders()) EXPECT_EQ(storage(node).bytes_under("j"), 0) << node;
  for (const std::string& store : stores_) EXPECT_EQ(storage(store).bytes_under("j"), 0) << store;
}

}  // namespace assent::sim
