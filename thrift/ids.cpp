#include <ostream>
#include <vector>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <assent/ids.h>
#include <assent/text.h>

namespace assent {

std::optional<TxId> TxId::parse(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string{text}, '-');
  if (parts.size() != 4) return std::nullopt;

  const auto log = text::parse_integer<std::uint64_t>(parts[0], 16);
  const auto epoch = text::parse_integer<std::int32_t>(parts[1]);
  const auto session = text::parse_integer<std::int64_t>(parts[2]);
  const auto sequence = text::parse_integer<std::int64_t>(parts[3]);
  if (!log || !epoch || !session || !sequence) return std::nullopt;
  return TxId{static_cast<LogId>(*log), Epoch{*epoch}, SessionId{*session}, *sequence};
}

std::string to_string(LogId log) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(log));
}

std::string to_string(const TxId& id) {
  return fmt::format("{}-{}-{}-{}", to_string(id.log), std::to_underlying(id.epoch),
                     std::to_underlying(id.session), id.sequence);
}

std::ostream& operator<<(std::ostream& out, const TxId& id) {
  return out << to_string(id);
}

}  // namespace assent
