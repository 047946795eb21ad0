#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include <assent/ids.h>
#include <assent/result.h>

/// Tokens: the secrets that connections show in their first call. Where a function takes a file, an
/// empty path means $ASSENT_TOKEN_FILE, or else assent/token in the user's config folder.
namespace assent::rpc {

std::string new_token();

Result<std::string> read_token(const std::filesystem::path& file);

/// First makes the file if there is none. Throws `Error`.
std::string read_or_create_token(const std::filesystem::path& file);

std::string sha256(std::string_view bytes);

/// The digest of a token, which is all that a server keeps of it. With it the token's holder and
/// the coordinator can each make proofs, for third parties that must not learn the token.
struct Secret {
  static Secret of(std::string_view token);

  /// Lets another credential take part in one transaction.
  std::int64_t seal(const TxId& tx) const;

  /// Stands for the token at one store, and nowhere else.
  std::string pass(std::string_view store) const;

  /// The first digits of the digest of the token that `shown` is, or is a pass of.
  static std::string hint_in(std::string_view shown);

  /// Whether `shown` is the token, or its pass for `store`.
  bool is_proved_by(std::string_view shown, std::string_view store = {}) const;

  /// SHA-256, in hexadecimal.
  std::string digest;
};
BOOST_DESCRIBE_STRUCT(Secret, (), (digest))

}  // namespace assent::rpc
