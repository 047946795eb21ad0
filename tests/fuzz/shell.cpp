// A line is refused, or its words come back the same from a line that quotes each of them.

#include <absl/strings/str_replace.h>

#include "fuzz.h"
#include "words.h"

void fuzz(std::string_view input) {
  const auto words = assent::cli::split_words(input);
  if (!words) return;
  std::string line;
  for (const std::string& word : *words) {
    line += fmt::format("'{}' ", absl::StrReplaceAll(word, {{"'", R"('\'')"}}));
    require(assent::cli::quote_word(word).find_first_of("\n\x1b") == std::string::npos);
  }
  require(*assent::cli::split_words(line) == *words);
}
