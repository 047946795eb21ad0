#include <algorithm>

#include <assent/errors.h>
#include <assent/host/resource_backend.h>
#include <assent/logging.h>
#include <assent/text.h>

namespace assent::host {
namespace {

constexpr Duration first_retry = std::chrono::milliseconds{50};
constexpr Duration longest_retry = std::chrono::seconds{5};

struct Retry final : Workspace {
  Retry(io::Loop& loop, Task task) : timer{loop, std::move(task)} {}
  io::Timer timer;
};

}  // namespace

ResourceBackend::ResourceBackend(io::Loop& loop, std::string name,
                                 std::shared_ptr<Resource> resource, std::vector<TxId> in_doubt,
                                 const HostOptions& options)
    : loop_{loop},
      name_{std::move(name)},
      resource_{std::move(resource)},
      in_doubt_{std::move(in_doubt)},
      hides_gap_{options.hides_gap} {
  for (int i = 0; i < options.threads; ++i) workers_.push_back(loop.start_worker(name_));
}

void ResourceBackend::recover(Host& host) {
  for (const TxId& tx : std::exchange(in_doubt_, {})) host.restore(tx, Branch::State::prepared);
}

void ResourceBackend::prepare(Branch& branch, Callback<Vote> done) {
  auto vote = std::make_unique<Vote>();
  auto ask = [this, tx = branch.tx(), vote = vote.get()] { *vote = resource_->prepare(tx); };
  run(branch.tx(), ask,
      [vote = std::move(vote), done = std::move(done)](const std::exception_ptr& thrown) mutable {
        if (thrown) return done(Failure{ErrorKind::aborted, text::printable(message_of(thrown))});
        done(*vote);
      });
}

void ResourceBackend::commit(Branch& branch, Task done) {
  insist(branch, &Resource::commit, first_retry, std::move(done));
}

void ResourceBackend::abort(Branch& branch, Task done) {
  insist(branch, &Resource::abort, first_retry, std::move(done));
}

/// The outcome is settled, so a method that throws is called until it does not.
void ResourceBackend::insist(Branch& branch, Method method, Duration delay, Task done) {
  const auto call = [this, method, tx = branch.tx()] { (*resource_.*method)(tx); };
  run(branch.tx(), call,
      [this, &branch, method, delay, done = std::move(done)](const std::exception_ptr& thrown) mutable {
        if (!thrown) return done();
        logging::warn("\"{}\" could not finish transaction {}: {}; trying again in {}", name_,
                      branch.tx(), text::printable(message_of(thrown)), text::duration(delay));
        auto retry = std::make_unique<Retry>(
            loop_, [this, &branch, method, delay, done = std::move(done)]() mutable {
              insist(branch, method, std::min(2 * delay, longest_retry), std::move(done));
            });
        retry->timer.after(delay);
        branch.workspace = std::move(retry);
      });
}

}  // namespace assent::host
