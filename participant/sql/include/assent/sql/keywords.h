#pragma once

#include <array>
#include <string>
#include <string_view>

namespace assent::sql {

/// What a statement's words say of it. The statement must outlive this.
class Keywords {
 public:
  explicit Keywords(std::string_view statement);

  /// In upper case. Empty past the last, or past anything that is not a word.
  const std::string& first() const { return words_[0]; }
  const std::string& second() const { return words_[1]; }

  /// It would begin or end a transaction.
  bool controls_the_transaction() const;

  /// It works on rows, and so cannot change what a cached statement means.
  bool is_ordinary() const;

  /// Anywhere in it, even in a string. `text` is in lower case.
  bool mentions(std::string_view text) const;

  /// It would change the transaction's isolation level.
  bool sets_the_level() const;

 private:
  std::string_view statement_;
  std::array<std::string, 3> words_;
};

}  // namespace assent::sql
