#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <assent/result.h>

namespace assent::client {

/// Work that its caller did not wait for. It is done just before the transaction's next operation,
/// or its commit, on the loop.
class Postponed {
 public:
  enum class Next : std::uint8_t { operation, commit };

  virtual ~Postponed() = default;

  /// A failure dooms the attempt, and so reaches the caller from whatever is next.
  virtual void run(Next next, Task done) = 0;
};

using Backlog = std::vector<std::unique_ptr<Postponed>>;

/// In order.
void work_off(Backlog backlog, Postponed::Next next, Task done);

}  // namespace assent::client
