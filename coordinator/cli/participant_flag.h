#pragma once

#include <optional>
#include <string>

#include "program.h"

namespace assent::cli {

/// --participant NAME=PLACE, which aims a tool at a store or a database, and not at the
/// coordinator.
class ParticipantFlag {
 public:
  void add_to(CLI::App& app, const char* help) {
    app.add_option("--participant", value_, help)->type_name("NAME=PLACE");
  }

  bool is_given() const { return !value_.empty(); }

  /// Nothing unless PLACE is a URL.
  std::optional<sql::Source> database() const;

  /// To the store, or else to the coordinator.
  Client connect(const ToolOptions& options) const;

 private:
  std::pair<std::string, std::string> name_and_place() const;

  std::string value_;
};

}  // namespace assent::cli
