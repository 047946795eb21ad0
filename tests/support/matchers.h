#pragma once

#include <chrono>
#include <ostream>
#include <string>
#include <thread>

#include <boost/describe/enum_to_string.hpp>
#include <gmock/gmock.h>

#include <assent/errors.h>

namespace assent {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

// NOLINTBEGIN(readability-identifier-naming): these are GoogleTest's names and style.

inline void PrintTo(Outcome outcome, std::ostream* out) {
  *out << boost::describe::enum_to_string(outcome, "?");
}

inline void PrintTo(const Row& row, std::ostream* out) {
  *out << row.key << '=' << row.value;
}

inline void PrintTo(const Failure& failure, std::ostream* out) {
  *out << boost::describe::enum_to_string(failure.kind, "?") << ": " << failure.message;
}

template <class T>
void PrintTo(const Result<T>& result, std::ostream* out) {
  if (!result) return PrintTo(result.failure(), out);
  *out << testing::PrintToString(*result);
}

MATCHER_P2(Fails, kind, text, "") {
  return !arg && arg.failure().kind == kind && arg.failure().message.contains(text);
}

MATCHER(Succeeds, "") {
  return static_cast<bool>(arg);
}

template <class Exception>
auto ThrowsSaying(const std::string& text) {
  return testing::ThrowsMessage<Exception>(HasSubstr(text));
}

// NOLINTEND(readability-identifier-naming)

/// For what real threads and processes do in their own time.
template <class Condition>
bool eventually(Condition holds) {
  const auto give_up = std::chrono::steady_clock::now() + 60s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace assent
