#include "register.h"

namespace assent::sim {

Vote Register::prepare(TxId tx) {
  const auto signature = signed_.extract(tx);
  if (misbehaves()) return Vote::no;
  // It trusts the library to refuse for it if a restart has lost the work.
  if (!signature) return Vote::read_only;
  disk_.prepared[tx] = signature.mapped();
  return Vote::yes;
}

void Register::commit(TxId tx) {
  if (misbehaves() || stage_.plant == Plant::stuck_commit) {
    ++stage_.tally["path: a resource's commit threw"];
    throw std::runtime_error{"not now"};
  }
  auto signature = disk_.prepared.extract(tx);
  if (!signature) ++stage_.tally["path: a commit was repeated at a resource"];
  if (stage_.plant != Plant::dropped_commit) disk_.committed.insert(std::move(signature));
}

void Register::abort(TxId tx) {
  signed_.erase(tx);
  disk_.prepared.erase(tx);
}

std::vector<TxId> Register::recover() {
  std::vector<TxId> in_doubt;
  in_doubt.reserve(disk_.prepared.size());
  for (const auto& [tx, number] : disk_.prepared) in_doubt.push_back(tx);
  if (!in_doubt.empty()) ++stage_.tally["path: a resource restarted in doubt"];
  return in_doubt;
}

}  // namespace assent::sim
