#pragma once

#include <map>
#include <string>

#include <assent/resource.h>

#include "stage.h"

namespace assent::sim {

/// A user's resource that records which attempts committed, and now and then votes no or throws.
class Register final : public Resource {
 public:
  Register(Stage& stage, const std::string& name) : stage_{stage}, disk_{stage.registers[name]} {}

  void sign(const TxId& tx, check::Number number) { signed_[tx] = number; }

  Vote prepare(TxId tx) override;
  void commit(TxId tx) override;
  void abort(TxId tx) override;
  std::vector<TxId> recover() override;

  /// It is never read, so it can be in no anomaly.
  bool honours(Isolation /*level*/) const override { return true; }

  bool has_unfinished_work() const { return !signed_.empty() || !disk_.prepared.empty(); }

 private:
  bool misbehaves() { return stage_.are_faults_on && stage_.one_in(stage_.register_faults); }

  Stage& stage_;
  RegisterDisk& disk_;
  std::map<TxId, check::Number> signed_;
};

}  // namespace assent::sim
