#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

#include <assent/errors.h>
#include <assent/kit/resource_check.h>
#include <assent/local/process.h>

#include "scripts.h"

namespace assent::kit {
namespace {

namespace fs = std::filesystem;
using Call = Step::Call;

constexpr unsigned seconds_to_answer = 30;

struct BrokenPromise : std::runtime_error {
  using runtime_error::runtime_error;
};

TxId id_of(int tx) {
  return {LogId{0xa55e}, Epoch{1}, SessionId{1}, tx + 1};
}

std::string describe(const Step& step) {
  constexpr std::array names{"recover", "work", "prepare", "commit", "abort"};
  const char* const name = names.at(static_cast<std::size_t>(step.call));
  return step.call == Call::recover ? name : fmt::format("{} {}", name, step.tx);
}

void check_recovery(Resource& resource, const Step& step) {
  const std::vector<TxId> listed = resource.recover();
  if (step.is_last && !listed.empty()) {
    throw BrokenPromise{fmt::format(
        "commit and abort must end a transaction, but recover still lists {}", listed.front())};
  }
  for (int tx = 0; tx < transaction_count; ++tx) {
    const Stage stage = step.stages.at(static_cast<std::size_t>(tx));
    const bool is_listed = std::ranges::contains(listed, id_of(tx));
    if (stage == Stage::prepared && !is_listed) {
      throw BrokenPromise{
          fmt::format("a yes must survive a crash, but recover does not list transaction {}", tx)};
    }
    // It may list one that it had finished, and is then told the outcome again.
    if (is_listed && stage == Stage::committed) resource.commit(id_of(tx));
    if (is_listed && stage == Stage::aborted) resource.abort(id_of(tx));
  }
}

void make_call(const Subject<Resource>& subject, Resource& resource, const Step& step) {
  const TxId tx = id_of(step.tx);
  if (step.call == Call::recover) check_recovery(resource, step);
  if (step.call == Call::work) subject.work(resource, tx, step.tx);
  if (step.call == Call::commit) resource.commit(tx);
  if (step.call == Call::abort) resource.abort(tx);
  if (step.call == Call::prepare && resource.prepare(tx) != Vote::yes) {
    throw BrokenPromise{"the check needs a yes for sound work, and did not get one"};
  }
}

std::string_view promise_for(const Step& step, int tx) {
  const Stage stage = step.stages.at(static_cast<std::size_t>(tx));
  if (stage == Stage::aborted) return "aborted work must leave no trace";
  if (stage != Stage::committed) return "work must have no effect until its commit";
  if (step.call == Call::recover) return "a commit must survive a crash, and take effect once";
  if (step.tx != tx) return "one transaction must not disturb another's work";
  return step.is_repeat ? "a repeated commit must change nothing"
                        : "a commit must apply the prepared work, once";
}

void take(const Subject<Resource>& subject, Resource& resource, const Step& step) {
  try {
    make_call(subject, resource, step);
  } catch (const BrokenPromise&) {
    throw;
  } catch (...) {
    throw BrokenPromise{fmt::format(
        "{}, but it threw: {}",
        step.is_repeat ? "a call for a transaction that is finished or lost must be harmless"
                       : "a sound call must succeed",
        message_of(std::current_exception()))};
  }
  for (int tx = 0; tx < transaction_count; ++tx) {
    const int count = subject.count(resource, tx);
    if (count == (step.stages.at(static_cast<std::size_t>(tx)) == Stage::committed ? 1 : 0))
      continue;
    throw BrokenPromise{
        fmt::format("{}, but the count of item {} is {}", promise_for(step, tx), tx, count)};
  }
}

/// In the child. What it has to say goes to a file as it goes, in case it dies.
[[noreturn]] void live(const Subject<Resource>& subject, const Life& life,
                       const local::Scratch& scratch) {
  alarm(seconds_to_answer);
  std::ofstream steps{scratch / "steps", std::ios::app};
  std::unique_ptr<Resource> resource;  // Never destroyed.
  try {
    resource = subject.open(scratch / "data");
    for (const Step& step : life) {
      steps << describe(step) << ", " << std::flush;
      take(subject, *resource, step);
    }
    steps << "crash, " << std::flush;
  } catch (...) {
    std::ofstream{scratch / "broken"} << message_of(std::current_exception());
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

std::string run_script(const Subject<Resource>& subject, const Script& script) {
  const local::Scratch scratch;
  fs::create_directory(scratch / "data");
  for (const Life& life : script) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) live(subject, life, scratch);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
      throw std::system_error{errno, std::generic_category(), "fork"};
    if (status == 0) continue;

    const std::string broken = local::read_file(scratch / "broken");
    const std::string steps = local::read_file(scratch / "steps");
    return fmt::format("{}; after: {}",
                       broken.empty() ? "the resource must not crash or hang, but it did" : broken,
                       steps.substr(0, steps.rfind(',')));
  }
  return "";
}

}  // namespace

std::string check_any_resource(const Subject<Resource>& subject) {
  for (const Script& script : all_scripts()) {
    if (std::string broken = run_script(subject, script); !broken.empty()) return broken;
  }
  return "";
}

}  // namespace assent::kit
