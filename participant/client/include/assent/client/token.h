#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <assent/result.h>
#include <assent/trace.h>
#include <assent/types.h>

namespace assent::client {

/// What another service needs to join a transaction. As text it is
/// "assent1.ID.TIMEOUT_MS.ISOLATION.BORN_US.SEAL[.TRACEPARENT]", which is safe in a URL or a
/// header.
struct Token {
  TxId tx;
  /// What was left when the token was made. A span and not a time, since clocks differ.
  std::chrono::milliseconds timeout{};
  std::optional<Isolation> isolation;
  std::chrono::microseconds born{};
  /// Proves that its owner made it.
  std::int64_t seal = 0;
  std::optional<Trace> trace;

  static Result<Token> parse(std::string_view text);
};

std::string to_string(const Token& token);

}  // namespace assent::client
