#pragma once

#include <string>
#include <vector>

#include "interpreter.h"

/// The tools' answers, for people and for programs. None ends with a newline.
namespace assent::cli {

std::string as_text(const Answer& answer);
std::string as_text(const Failure& failure);
std::string as_text(const std::vector<TxSummary>& transactions);

std::string as_json(const Result<Answer>& answer);
std::string as_json(const std::vector<TxSummary>& transactions);

std::string as_text(const std::vector<LeaseClaim>& claims);
std::string as_json(const std::vector<LeaseClaim>& claims);

std::string as_text(const std::vector<QueueSummary>& queues);
std::string as_json(const std::vector<QueueSummary>& queues);

std::string as_text(const std::vector<ParkedGroup>& groups);
std::string as_json(const std::vector<ParkedGroup>& groups);

struct ListedInstance {
  std::string orchestration;
  Instance instance;
};
std::string as_text(const std::vector<ListedInstance>& instances);
std::string as_json(const std::vector<ListedInstance>& instances);
std::string as_text(const Instance& instance);

/// A tool's last word. Returns its exit code.
template <class T>
int print(const T& answer, bool as_one_json_line) {
  fmt::print("{}\n", as_one_json_line ? as_json(answer) : as_text(answer));
  return EXIT_SUCCESS;
}

/// For a request for a lease that has run out of attempts.
Failure not_granted(std::string_view key, const LeaseOptions& options);

}  // namespace assent::cli
