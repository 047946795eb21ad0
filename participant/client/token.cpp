#include <vector>

#include <absl/strings/str_split.h>
#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>

#include <assent/client/token.h>
#include <assent/rpc/messages.h>
#include <assent/text.h>

namespace assent::client {
namespace {

constexpr std::string_view format_name = "assent1";
constexpr std::string_view no_level = "default";

}  // namespace

Result<Token> Token::parse(std::string_view text) {
  const auto malformed = [&] {
    return fail(ErrorKind::invalid,
                "{} is not a transaction token; pass on what tx.token() returned",
                text::quoted(text));
  };
  const std::vector<std::string> parts =
      absl::StrSplit(std::string{text::trimmed(text)}, absl::MaxSplits('.', 6));
  if (parts.size() < 6 || parts[0] != format_name) return malformed();

  const auto tx = TxId::parse(parts[1]);
  const auto timeout = text::parse_integer<std::int64_t>(parts[2]);
  Isolation level{};
  const bool has_level = boost::describe::enum_from_string(parts[3].c_str(), level);
  const auto born = text::parse_integer<std::int64_t>(parts[4]);
  const auto seal = text::parse_integer<std::int64_t>(parts[5]);
  const auto trace = parts.size() > 6 ? Trace::parse(parts[6]) : std::nullopt;
  if (!tx || !timeout || !born || !seal || (parts.size() > 6 && !trace) ||
      (!has_level && parts[3] != no_level) || !rpc::check_timeout(rpc::milliseconds{*timeout})) {
    return malformed();
  }
  return Token{*tx,
               rpc::milliseconds{*timeout},
               has_level ? std::optional{level} : std::nullopt,
               rpc::microseconds{*born},
               *seal,
               trace};
}

std::string to_string(const Token& token) {
  return fmt::format(
      "{}.{}.{}.{}.{}.{}{}", format_name, token.tx, token.timeout.count(),
      token.isolation ? boost::describe::enum_to_string(*token.isolation, "") : no_level,
      token.born.count(), token.seal, token.trace ? '.' + token.trace->traceparent() : "");
}

}  // namespace assent::client
