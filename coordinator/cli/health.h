#pragma once

#include <list>
#include <memory>

#include <assent/io/loop.h>

namespace assent::cli {

/// Answers GET /healthz with 200 for as long as it exists.
class HealthServer {
 public:
  explicit HealthServer(const io::Address& address);
  HealthServer(const HealthServer&) = delete;
  HealthServer& operator=(const HealthServer&) = delete;
  ~HealthServer();

 private:
  class Exchange;

  std::shared_ptr<io::Loop> loop_;
  std::unique_ptr<io::Listener> listener_;
  std::list<Exchange> exchanges_;
};

}  // namespace assent::cli
