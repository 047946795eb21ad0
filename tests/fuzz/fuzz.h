#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <assent/logging.h>

/// Each fuzzer defines this.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// libFuzzer's entry point.
// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  assent::logging::set_level(assent::logging::Level::off);
  fuzz({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
