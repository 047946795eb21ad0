// A token is refused, or reads back as it was read.

#include <assent/client/token.h>

#include "fuzz.h"

void fuzz(std::string_view input) {
  using assent::client::Token;
  for (const char* start : {"", "assent1.1-1-1-"}) {
    const assent::Result<Token> token = Token::parse(start + std::string{input});
    if (token) require(to_string(*Token::parse(to_string(*token))) == to_string(*token));
  }
}
