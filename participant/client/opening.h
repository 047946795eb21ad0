#pragma once

#include <optional>
#include <string_view>

#include <assent/client/terms.h>
#include <assent/client/token.h>
#include <assent/io/blocking.h>
#include <assent/options.h>

namespace assent::client {

class Agent;

/// Begins each run of one scope, or joins the transaction of a token.
class Opening {
 public:
  /// Throws if the options or the token are malformed.
  Opening(Agent& agent, const ScopeOptions& options, std::optional<std::string_view> token);

  bool is_join() const { return terms_.joined; }

  /// The usual case: the client is connected, and beginning waits for nothing.
  std::optional<Terms> at_once();

  /// Otherwise.
  io::Operation<Terms> on_the_loop();

  Instant last_began() const { return terms_.began; }

  /// Counts the next run's timeout from then, if given, and not from its own start.
  void count_from(std::optional<Instant> start) { counted_from_ = start; }

 private:
  Terms terms_for(const TxId& id);

  Agent& agent_;
  Terms terms_;
  std::optional<Instant> counted_from_;
};

}  // namespace assent::client
