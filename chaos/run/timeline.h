#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assent::chaos {

/// What happened when. Times are in seconds from the start.
struct Timeline {
  struct Fault {
    double start = 0;
    double end = 0;
    std::string_view kind;
    std::string member;
  };
  struct Commit {
    double end = 0;
    /// With its retries.
    double latency_ms = 0;
  };

  double length = 0;
  std::vector<Fault> faults;
  std::vector<Commit> commits;
};

/// One page that needs nothing else. `summary` is plain text, a line an item.
std::string to_html(const Timeline& timeline, const std::vector<std::string>& summary);

}  // namespace assent::chaos
