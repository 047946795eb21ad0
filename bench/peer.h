#pragma once

#include <string>

#include <assent/local/process.h>

#include "load.h"

namespace assent::bench {

/// Bitronix, in a JVM that stays warm between rounds.
class Bitronix {
 public:
  static constexpr int most_clients = 64;

  /// Returns once it has warmed up.
  explicit Bitronix(const std::string& workload);
  Bitronix(const Bitronix&) = delete;
  Bitronix& operator=(const Bitronix&) = delete;
  ~Bitronix();

  Measurement measure(int clients, Duration time);

 private:
  local::Scratch scratch_;
  local::Process process_;
};

}  // namespace assent::bench
