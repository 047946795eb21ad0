#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <type_traits>

#include <assent/types.h>

namespace assent {

struct ScopeOptions {
  /// With none, each resource uses its default: serializable for stores.
  std::optional<Isolation> isolation;

  /// For each run, from its start to the decision.
  Duration timeout = std::chrono::seconds{60};

  /// Runs after the first. With zero, a failure propagates as it is.
  int retries = 21;
  Duration retry_delay = std::chrono::seconds{2};

  /// How long to keep asking about a commit whose reply was lost, before `OutcomeUnknown`.
  Duration resolve_timeout = std::chrono::seconds{30};
};

// g++ 12 destroys other aggregates twice when they are written inside a co_await expression.
static_assert(std::is_trivially_destructible_v<ScopeOptions>);

struct ClientOptions {
  /// By default $ASSENT_TOKEN_FILE, or else assent/token in the user's config folder.
  std::filesystem::path token_file;
};

}  // namespace assent
