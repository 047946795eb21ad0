#pragma once

#include <memory>

#include <assent/client.h>
#include <assent/client/agent.h>

#include "nesting.h"

namespace assent {

struct Client::State {
  State(std::shared_ptr<io::Loop> loop, rpc::Route route);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  std::shared_ptr<io::Loop> loop;
  std::unique_ptr<client::Agent> agent;
  client::Scopes scopes;
};

}  // namespace assent
