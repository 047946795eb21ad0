#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <assent/result.h>

namespace assent::cli {

/// Splits a line as a Unix shell would: at blanks, with single quotes, double quotes, backslashes
/// and comments. Nothing is expanded. Whatever follows the first `most` words is one more, as it
/// is.
Result<std::vector<std::string>> split_words(std::string_view line, std::size_t most = SIZE_MAX);

/// The reverse, for one word; but one that cannot be printed as it is gets C's escapes.
std::string quote_word(std::string_view word);

}  // namespace assent::cli
