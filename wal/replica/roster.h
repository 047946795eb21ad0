#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "layout.h"

namespace assent::replica {

/// The other nodes, by their reports. It does no I/O.
class Roster {
 public:
  /// `prefix` is what comes before the address in a report's key.
  void update(const std::vector<Etcd::Item>& reports, const std::string& prefix,
              const std::string& own_address, Instant now);

  /// How far the log may be trimmed, if that is beyond `trimmed`. A batch is kept until every node
  /// has it, and two at least, unless that would take more than `kept_bytes`.
  std::optional<Position> may_trim_to(const Position& trimmed, const Position& head,
                                      std::int64_t kept_bytes, Instant now) const;

  /// One that has been away for so long that it is not coming back.
  std::optional<std::string> departed(Instant now) const;

  /// The furthest that any has got.
  Position head(const Position& own) const;
  std::vector<NodeSummary> summarize(const Position& head, const std::string& leader,
                                     Instant now) const;

 private:
  struct Other {
    Report report;
    Revision changed{};
    Instant heard;

    bool is_present(Instant now) const;
  };

  std::map<std::string, Other> others_;
};

NodeSummary summary_of(const std::string& address, const Report& report, const Position& head);

}  // namespace assent::replica
