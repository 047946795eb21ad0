#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <assent/ids.h>
#include <assent/trace.h>

/// Diagnostics go to the spdlog logger named "assent". Unless the program registered one before
/// its first use of the library, that logger writes to standard error.
namespace assent::logging {

enum class Level : std::uint8_t { debug, info, warning, error, off };

void set_level(Level level);
bool is_enabled(Level level);

/// From now on each line is a JSON object.
void use_json();

/// The transaction that a line is about.
struct Subject {
  std::optional<TxId> tx;
  std::optional<Trace> trace;
};

void write(Level level, std::string_view message, const Subject& subject = {});

/// Ends the process at once, with no clean-up, and leaves the rest to recovery.
[[noreturn]] void stop_process(std::string_view why);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace assent::logging

namespace assent {

/// Checks a fact that only a bug in Assent could break, in every kind of build.
inline void invariant(bool holds, std::string_view fact) {
  if (holds) return;
  logging::write(logging::Level::error, fmt::format("stopping: broken invariant: {}", fact));
  std::abort();
}

}  // namespace assent
