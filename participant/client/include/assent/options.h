#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <type_traits>

#include <assent/trace.h>
#include <assent/types.h>

namespace assent {

struct ScopeOptions {
  /// For the whole transaction, and every resource must honour it. With none, each resource uses
  /// its default, which for a store is serializable.
  std::optional<Isolation> isolation;

  /// For each run, from its start to the decision.
  Duration timeout = std::chrono::seconds{60};

  /// Runs after the first. With zero, a failure propagates as it is.
  int retries = 21;
  Duration retry_delay = std::chrono::seconds{2};

  /// How long to keep asking about a commit whose reply was lost, before `OutcomeUnknown`.
  Duration resolve_timeout = std::chrono::seconds{30};

  /// How long one operation may wait for a lock before `TimeoutException`. Zero is no wait at all.
  std::optional<Duration> lock_timeout;

  /// Goes with the transaction's token, and into logs and listings.
  std::optional<Trace> trace;
};

struct JoinOptions {
  /// The level that this service's work needs. To join a transaction at any other is an error.
  std::optional<Isolation> isolation;
  std::optional<Duration> lock_timeout;
};

struct ClientOptions {
  /// By default $ASSENT_TOKEN_FILE, or else assent/token in the user's config folder.
  std::filesystem::path token_file;

  /// The authority that signed the servers' certificates, in PEM; by default $ASSENT_TLS_CA. With
  /// one, every connection uses TLS. With none, those beyond loopback do, and trust the system's.
  std::filesystem::path tls_ca;
};

}  // namespace assent
