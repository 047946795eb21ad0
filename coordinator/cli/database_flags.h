#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <assent/sql/source.h>

/// Databases on the command line, whose URLs may hold passwords.
namespace assent::cli {

struct DatabaseFlag {
  const char* name;
  const char* help;
  sql::Source (*source)(std::string, std::string_view);

  /// Reads NAME=URL. Throws `Error`.
  void add(std::string_view value, std::vector<sql::Source>& databases) const;
};

extern const std::array<DatabaseFlag, 2> database_flags;

/// For a message that quotes the command line: cuts each line short at anything like a URL.
std::string without_urls(const std::string& message);

/// Overwrites them in the process's arguments, which any user can list.
void hide_urls(std::span<char*> arguments);

}  // namespace assent::cli
