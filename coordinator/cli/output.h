#pragma once

#include <string>
#include <vector>

#include <assent/console/json.h>

#include "interpreter.h"

/// The tools' answers, for people and for programs. None ends with a newline.
namespace assent::cli {

namespace json = boost::json;
using console::from_bytes;
using console::name_of;

struct ListedInstance {
  std::string orchestration;
  Instance instance;
};
json::object to_json(const ListedInstance& listed);

std::string as_text(const Answer& answer);
std::string as_text(const Failure& failure);
std::string as_json(const Result<Answer>& answer);

// details.cpp
std::string as_text(const Status& status);
std::string as_text(const TxDetail& detail);
std::string as_text(const Wait& wait);
std::string as_text(const Instance& instance);

// listings.cpp
std::string as_text(const std::vector<TxSummary>& transactions);
std::string as_text(const std::vector<ParticipantSummary>& participants);
std::string as_text(const std::vector<NodeSummary>& nodes);
std::string as_text(const std::vector<Credential>& credentials);
std::string as_text(const std::vector<LeaseClaim>& claims);
std::string as_text(const std::vector<QueueSummary>& queues);
std::string as_text(const std::vector<ParkedGroup>& groups);
std::string as_text(const std::vector<ListedInstance>& instances);
std::string as_text(const std::vector<UnclaimedEvents>& events);

/// A tool's last word. Returns its exit code.
template <class T>
int print(const T& answer, bool as_one_json_line) {
  if (!as_one_json_line) {
    fmt::print("{}\n", as_text(answer));
  } else if constexpr (std::is_same_v<T, Answer>) {
    fmt::print("{}\n", as_json(answer));
  } else {
    fmt::print("{}\n", json::serialize(console::to_json(answer)));
  }
  return EXIT_SUCCESS;
}

/// For a request for a lease that has run out of attempts.
Failure not_granted(std::string_view key, const LeaseOptions& options);

}  // namespace assent::cli
