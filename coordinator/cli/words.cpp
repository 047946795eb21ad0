#include "words.h"

#include <algorithm>
#include <utility>

#include <assent/text.h>

namespace assent::cli {
namespace {

constexpr std::string_view blanks = " \t";

char take(std::string_view& text) {
  const char first = text.front();
  text.remove_prefix(1);
  return first;
}

/// Moves characters from `line` to `word`, up to one that may mean more than itself.
void take_plain(std::string_view& line, std::string& word) {
  const auto is_special = [](char next) { return next <= '\'' || next == '\\'; };
  const auto count =
      static_cast<std::size_t>(std::ranges::find_if(line, is_special) - line.begin());
  word += line.substr(0, count);
  line.remove_prefix(count);
}

/// Takes the rest of a quotation, and its closing mark, from `line`.
Result<> read_quotation(std::string_view& line, char mark, std::string& word) {
  constexpr std::string_view escapable = "\"\\$`";
  while (!line.empty()) {
    const char next = take(line);
    if (next == mark) return {};
    const bool escapes =
        mark == '"' && next == '\\' && !line.empty() && escapable.contains(line.front());
    word += escapes ? take(line) : next;
    take_plain(line, word);
  }
  return fail(ErrorKind::invalid, "a {} quote is not closed on its line",
              mark == '"' ? "double" : "single");
}

Result<std::string> read_word(std::string_view& line) {
  std::string word;
  while (!line.empty() && !blanks.contains(line.front())) {
    const char next = take(line);
    if (next == '\'' || next == '"') {
      if (const Result<> closed = read_quotation(line, next, word); !closed)
        return closed.failure();
    } else if (next == '\\' && line.empty()) {
      return Failure{ErrorKind::invalid,
                     "the line ends in a backslash; a command must be on one line"};
    } else {
      word += next == '\\' ? take(line) : next;
    }
    take_plain(line, word);
  }
  return word;
}

}  // namespace

Result<std::vector<std::string>> split_words(std::string_view line, std::size_t most) {
  if (line.contains('\0')) {
    return Failure{ErrorKind::invalid,
                   "the line has a zero byte; save the script as UTF-8, not UTF-16"};
  }
  if (line.contains('\r')) {
    return Failure{ErrorKind::invalid,
                   "the line has a carriage return inside it; end lines with LF or CRLF"};
  }
  std::vector<std::string> words;
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    if (line.empty() || line.front() == '#') return words;
    Result<std::string> word =
        words.size() < most ? read_word(line) : std::string{std::exchange(line, {})};
    if (!word) return word.failure();
    words.push_back(std::move(*word));
  }
}

std::string quote_word(std::string_view word) {
  const std::string escaped = text::escaped(word);
  const bool is_plain =
      escaped == word && !word.empty() && word.find_first_of(" '#(") == std::string_view::npos;
  return is_plain ? escaped : '"' + escaped + '"';
}

}  // namespace assent::cli
