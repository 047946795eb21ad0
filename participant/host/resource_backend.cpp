#include <algorithm>

#include <assent/errors.h>
#include <assent/host/resource_backend.h>
#include <assent/logging.h>
#include <assent/text.h>

namespace assent::host {
namespace {

using Method = Lane::Call::Method;

constexpr Duration first_retry = std::chrono::milliseconds{50};
constexpr Duration longest_retry = std::chrono::seconds{5};

struct Retry final : Workspace {
  Retry(io::Loop& loop, Task task) : timer{loop, std::move(task)} {}
  io::Timer timer;
  Duration delay{};
};

}  // namespace

Introduction Introduction::of(Resource& resource) {
  Introduction introduction;
  for (const TxId& tx : resource.recover())
    introduction.in_doubt.emplace_back(tx, resource.locks_of(tx));
  for (const Isolation level : all_levels) {
    if (resource.honours(level)) introduction.levels.push_back(level);
  }
  introduction.forced = resource.recover_forced();
  return introduction;
}

ResourceBackend::ResourceBackend(io::Loop& loop, std::string name,
                                 std::shared_ptr<Resource> resource, Introduction introduction,
                                 const HostOptions& options)
    : loop_{loop},
      name_{std::move(name)},
      resource_{std::move(resource)},
      introduction_{std::move(introduction)},
      traits_{.identity = options.identity,
              .replaces = options.replaces,
              .hides_gap = options.hides_gap,
              .levels = introduction_.levels} {
  for (int i = 0; i < options.threads; ++i)
    lanes_.push_back(std::make_unique<Lane>(loop, name_, *resource_));
}

void ResourceBackend::run(const TxId& tx, Task work,
                          std::move_only_function<void(std::exception_ptr)> done) {
  auto kept = std::make_unique<Task>(std::move(work));
  const Lane::Call call{Method::work, tx, kept.get()};
  lane_for(tx).call(call, [kept = std::move(kept), done = std::move(done)](
                              const Lane::Return& result) mutable { done(result.thrown); });
}

std::vector<std::unique_ptr<io::Worker>> ResourceBackend::shut_down() {
  std::vector<std::unique_ptr<io::Worker>> workers;
  workers.reserve(lanes_.size());
  for (const auto& lane : lanes_) workers.push_back(lane->take_worker());
  return workers;
}

void ResourceBackend::recover(Host& host) {
  host_ = &host;
  for (const auto& [tx, locks] : std::exchange(introduction_.in_doubt, {})) {
    Branch& branch = host.restore(tx, Branch::State::prepared);
    for (const Lock& lock : locks) {
      if (host.locks().restore(branch.locks, lock)) continue;
      logging::warn("\"{}\" says that two prepared transactions have {}", name_, to_string(lock));
    }
  }
  for (const Forced& forced : std::exchange(introduction_.forced, {})) host.restore_forced(forced);
}

void ResourceBackend::prepare(Branch& branch) {
  lane_for(branch.tx())
      .call({Method::prepare, branch.tx()}, [this, &branch](const Lane::Return& result) {
        if (!result.thrown) return host_->on_vote(branch, result.vote);
        host_->on_vote(branch,
                       Failure{ErrorKind::aborted, text::printable(message_of(result.thrown))});
      });
}

void ResourceBackend::commit(Branch& branch) {
  finish(branch);
}

void ResourceBackend::abort(Branch& branch) {
  finish(branch);
}

void ResourceBackend::remember_forced(const Forced& forced, Callback<> done) {
  change_forced(
      forced.tx, [&resource = *resource_, forced] { resource.remember_forced(forced); },
      std::move(done));
}

void ResourceBackend::forget_forced(const TxId& tx, Callback<> done) {
  change_forced(tx, [&resource = *resource_, tx] { resource.forget_forced(tx); }, std::move(done));
}

void ResourceBackend::change_forced(const TxId& tx, Task change, Callback<> done) {
  run(tx, std::move(change),
      [this, done = std::move(done)](const std::exception_ptr& thrown) mutable {
        if (!thrown) return done({});
        done(fail(ErrorKind::invalid, "\"{}\" cannot log what is forced: {}", name_,
                  text::printable(message_of(thrown))));
      });
}

void ResourceBackend::finish(Branch& branch) {
  const Method method = branch.state == Branch::State::committing ? Method::commit : Method::abort;
  lane_for(branch.tx()).call({method, branch.tx()}, [this, &branch](const Lane::Return& result) {
    if (result.thrown) return finish_later(branch, result.thrown);
    host_->on_finished(branch);
  });
}

/// The outcome is settled, so a method that throws is called until it does not.
void ResourceBackend::finish_later(Branch& branch, const std::exception_ptr& thrown) {
  if (!branch.workspace)
    branch.workspace = std::make_unique<Retry>(loop_, [this, &branch] { finish(branch); });
  auto& retry = static_cast<Retry&>(*branch.workspace);
  retry.delay = std::clamp(2 * retry.delay, first_retry, longest_retry);
  retry.timer.after(retry.delay);
  logging::warn("\"{}\" could not finish transaction {}: {}; trying again in {}", name_,
                branch.tx(), text::printable(message_of(thrown)), text::duration(retry.delay));
}

}  // namespace assent::host
