#include "scripts.h"

#include <algorithm>
#include <utility>

namespace assent::kit {
namespace {

using Call = Step::Call;
using Plan = std::vector<Call>;

class Writer {
 public:
  Writer() { crash(); }

  /// Work that was not prepared is lost, and the library then never speaks of it but to abort.
  void crash() {
    std::ranges::replace(stages_, Stage::working, Stage::aborted);
    script_.push_back({{.stages = stages_}});
  }

  void call(Call call, int tx) {
    constexpr std::array after{Stage::untouched, Stage::working, Stage::prepared, Stage::committed,
                               Stage::aborted};
    Stage& stage = stages_.at(static_cast<std::size_t>(tx));
    if (stage == Stage::aborted) call = Call::abort;
    const Stage next = after.at(static_cast<std::size_t>(call));
    const bool is_repeat = std::exchange(stage, next) == next;
    script_.back().push_back({call, tx, is_repeat, stages_});
  }

  /// Each outcome is told again: at once, and after one more crash.
  Script finish() {
    for (int round = 0; round < 2; ++round) {
      for (int tx = 0; tx < transaction_count; ++tx) call(Call::commit, tx);
      crash();
    }
    script_.back().back().is_last = true;
    return script_;
  }

 private:
  std::array<Stage, transaction_count> stages_{};
  Script script_;
};

Script write_script(const std::array<Plan, transaction_count>& plans, const std::vector<int>& order,
                    std::size_t crash_after) {
  Writer writer;
  std::array<std::size_t, transaction_count> taken{};
  for (std::size_t step = 0; step < order.size(); ++step) {
    const auto tx = static_cast<std::size_t>(order[step]);
    writer.call(plans.at(tx)[taken.at(tx)++], order[step]);
    if (step + 1 == crash_after) writer.crash();
  }
  return writer.finish();
}

}  // namespace

std::vector<Script> all_scripts() {
  const Plan commits{Call::work, Call::prepare, Call::commit};
  std::vector<Script> scripts;
  for (const Plan& second :
       {commits, Plan{Call::work, Call::prepare, Call::abort}, Plan{Call::work, Call::abort}}) {
    std::vector<int> order(commits.size(), 0);
    order.resize(commits.size() + second.size(), 1);
    do {
      for (std::size_t crash_after = 0; crash_after <= order.size(); ++crash_after) {
        scripts.push_back(write_script({commits, second}, order, crash_after));
      }
    } while (std::ranges::next_permutation(order).found);
  }
  return scripts;
}

}  // namespace assent::kit
