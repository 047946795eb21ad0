#include <array>
#include <cstdlib>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <assent/logging.h>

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

}  // namespace

void set_level(Level level) {
  logger().set_level(translate(level));
}

void write(Level level, std::string_view message) {
  logger().log(translate(level), spdlog::string_view_t{message.data(), message.size()});
}

void stop_process(std::string_view why) {
  set_level(Level::error);
  write(Level::error, fmt::format("stopping: {}", why));
  logger().flush();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace assent::logging
