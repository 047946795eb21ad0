#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/client/retry.h>

#include "player.h"
#include "register.h"

namespace assent::sim {

/// The registers that are running, by their application's name.
using Registers = std::map<std::string, std::shared_ptr<Register>>;

/// Runs random atomic scopes, one after another.
class Actor final : public Player {
 public:
  struct Step {
    enum class Kind : std::uint8_t { get, scan, append, count, sign, named_lock };

    Kind kind = Kind::get;
    std::string store;
    int key = 0;
    /// The service does it, having joined.
    bool is_delegated = false;
  };

  Actor(Stage& stage, const Registers& registers, const std::string& application, int scopes);

 private:
  void begin_scope();
  void begin_attempt();
  void take_step();
  void delegate(const Step& step);
  void commit();
  void on_verdict(rpc::Verdict verdict);
  void on_abort(const Failure& cause);

  const Registers& registers_;

  int scope_ = 0;
  std::vector<Step> plan_;
  std::optional<client::RetryPolicy> policy_;
  client::Terms terms_;

  check::Number number_ = 0;
  std::size_t next_step_ = 0;
  client::Ending ending_;
  std::shared_ptr<client::Attempt> attempt_;
};

}  // namespace assent::sim
