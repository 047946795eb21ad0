#include "opening.h"

#include <assent/client/agent.h>
#include <assent/client/retry.h>
#include <assent/errors.h>

namespace assent::client {

Opening::Opening(Agent& agent, const ScopeOptions& options, std::optional<std::string_view> token)
    : agent_{agent} {
  check(options);
  const Token given = token ? value_or_raise(Token::parse(*token))
                            : Token{.isolation = options.isolation,
                                    .born = agent.loop().time_of_day(),
                                    .trace = options.trace};
  terms_ = {.id = given.tx,
            .timeout = token ? given.timeout : options.timeout,
            .isolation = given.isolation,
            .born = given.born,
            .resolve_timeout = options.resolve_timeout,
            .joined = token.has_value(),
            .seal = token ? std::optional{given.seal} : std::nullopt,
            .trace = given.trace};
  if (options.lock_timeout)
    terms_.lock_timeout = std::chrono::ceil<rpc::milliseconds>(*options.lock_timeout);
  if (options.isolation) value_or_raise(rpc::check_same_level(options.isolation, given.isolation));
}

std::optional<Terms> Opening::at_once() {
  const std::optional<TxId> id = is_join() ? std::nullopt : agent_.try_mint();
  if (!id) return std::nullopt;
  return terms_for(*id);
}

io::Operation<Terms> Opening::on_the_loop() {
  return [this](Callback<Terms> done) {
    if (!is_join()) {
      return agent_.mint([this, done = std::move(done)](const Result<TxId>& id) mutable {
        done(id ? Result{terms_for(*id)} : id.failure());
      });
    }
    const Terms terms = terms_for(terms_.id);
    agent_.ask(rpc::Join{terms.id, terms.time_left(terms.began), terms.isolation, terms.seal,
                         traceparent_of(terms.trace)},
               [terms, done = std::move(done)](const Result<>& joined) mutable {
                 if (joined) return done(terms);
                 done(fail(joined.failure().kind, "cannot join transaction {}: {}", terms.id,
                           joined.failure().message));
               });
  };
}

Terms Opening::terms_for(const TxId& id) {
  terms_.id = id;
  terms_.began = counted_from_ ? *counted_from_ : agent_.loop().now();
  return terms_;
}

}  // namespace assent::client
