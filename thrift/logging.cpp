#include <array>
#include <atomic>
#include <cstdlib>

#include <absl/time/clock.h>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <assent/logging.h>
#include <assent/text.h>

namespace assent::logging {
namespace {

spdlog::logger& logger() {
  // Never destroyed, since a loop may still be logging while the program exits.
  static const auto* const instance = [] {
    auto registered = spdlog::get("assent");
    return new std::shared_ptr{registered ? registered : spdlog::stderr_color_mt("assent")};
  }();
  return **instance;
}

spdlog::level::level_enum translate(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err, spdlog::level::off};
  return levels.at(static_cast<std::size_t>(level));
}

std::atomic<bool> is_json = false;

std::string as_json(Level level, std::string_view message, const Subject& subject) {
  constexpr std::array names{"debug", "info", "warning", "error"};
  boost::json::object line{
      {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
      {"level", names.at(static_cast<std::size_t>(level))},
      {"message", text::is_utf8(message) ? std::string{message} : text::printable(message)}};
  if (subject.tx) line["tx"] = to_string(*subject.tx);
  if (subject.trace) {
    line["trace_id"] = subject.trace->trace_id();
    line["traceparent"] = subject.trace->traceparent();
  }
  return boost::json::serialize(line);
}

std::string as_text(std::string_view message, const Subject& subject) {
  if (!subject.trace) return std::string{message};
  return fmt::format("{} (trace {})", message, subject.trace->trace_id());
}

}  // namespace

void set_level(Level level) {
  logger().set_level(translate(level));
}

bool is_enabled(Level level) {
  return logger().should_log(translate(level));
}

void use_json() {
  logger().set_pattern("%v");
  is_json = true;
}

void write(Level level, std::string_view message, const Subject& subject) {
  if (!is_enabled(level)) return;
  const std::string line = is_json ? as_json(level, message, subject) : as_text(message, subject);
  logger().log(translate(level), spdlog::string_view_t{line.data(), line.size()});
}

void stop_process(std::string_view why) {
  set_level(Level::error);
  write(Level::error, fmt::format("stopping: {}", why));
  logger().flush();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace assent::logging
