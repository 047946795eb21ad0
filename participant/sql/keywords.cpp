#include <algorithm>
#include <initializer_list>

#include <absl/strings/ascii.h>

#include <assent/sql/keywords.h>

namespace assent::sql {
namespace {

void skip(std::string_view& text, std::size_t count) {
  text.remove_prefix(std::min(count, text.size()));
}

/// Block comments nest, as PostgreSQL's do. It is the one that would obey a hidden COMMIT.
void skip_block_comment(std::string_view& text) {
  int depth = 0;
  do {
    const int change = text.starts_with("/*") ? 1 : text.starts_with("*/") ? -1 : 0;
    depth += change;
    skip(text, change == 0 ? 1 : 2);
  } while (depth > 0 && !text.empty());
}

void skip_to_word(std::string_view& text) {
  while (true) {
    skip(text, text.find_first_not_of(" \t\n\r\f\v;("));
    if (text.starts_with("--")) {
      skip(text, text.find_first_of("\n\r"));
    } else if (text.starts_with("/*")) {
      skip_block_comment(text);
    } else {
      return;
    }
  }
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

}  // namespace

Keywords::Keywords(std::string_view statement) : statement_{statement} {
  for (std::string& word : words_) {
    skip_to_word(statement);
    for (; !statement.empty(); skip(statement, 1)) {
      const auto next = static_cast<unsigned char>(statement.front());
      if (!absl::ascii_isalnum(next) && next != '_') break;
      word += absl::ascii_toupper(next);
    }
  }
}

bool Keywords::controls_the_transaction() const {
  if (first() == "ROLLBACK")
    return second() != "TO" && !(is_one_of(second(), {"WORK", "TRANSACTION"}) && words_[2] == "TO");
  if (first() == "BEGIN") return second() != "NOT";  // MariaDB's BEGIN NOT ATOMIC is a block.
  if (is_one_of(first(), {"PREPARE", "START"})) return second() == "TRANSACTION";
  return is_one_of(first(), {"COMMIT", "END", "ABORT", "XA"});
}

bool Keywords::mentions(std::string_view text) const {
  const auto lower = [](char letter) {
    return absl::ascii_tolower(static_cast<unsigned char>(letter));
  };
  return !std::ranges::search(statement_, text, {}, lower).empty();
}

bool Keywords::sets_the_level() const {
  return is_one_of(first(), {"SET", "RESET"}) && mentions("transaction") && mentions("isolation");
}

bool Keywords::is_ordinary() const {
  return is_one_of(first(),
                   {"SELECT", "UPDATE", "INSERT", "DELETE", "WITH", "MERGE", "REPLACE", "VALUES",
                    "TABLE", "CALL", "SAVEPOINT", "RELEASE", "ROLLBACK", "LOCK", "SHOW", "NOTIFY"});
}

}  // namespace assent::sql
