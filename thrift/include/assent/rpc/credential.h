#pragma once

#include <filesystem>
#include <string>

#include <assent/result.h>

/// The shared secret that a connection shows in its first call. In each function, an empty path
/// means $ASSENT_TOKEN_FILE, or else assent/token in the user's config folder.
namespace assent::rpc {

Result<std::string> read_credential(const std::filesystem::path& file);

/// First makes the file, random and for its owner only, if there is none. Throws `Error`.
std::string read_or_create_credential(const std::filesystem::path& file);

}  // namespace assent::rpc
