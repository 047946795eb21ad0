#pragma once

#include <array>
#include <string>
#include <string_view>

namespace assent::sql {

/// What a statement's first words say of it.
class Keywords {
 public:
  explicit Keywords(std::string_view statement);

  /// In upper case. Empty past the last, or past anything that is not a word.
  const std::string& first() const { return words_[0]; }
  const std::string& second() const { return words_[1]; }

  /// It would begin or end a transaction.
  bool controls_the_transaction() const;

  /// It works on rows, and so leaves the connection as it was for the next transaction.
  bool is_ordinary() const;

 private:
  std::array<std::string, 3> words_;
};

}  // namespace assent::sql
