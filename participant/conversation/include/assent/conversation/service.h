#pragma once

#include <memory>

#include <assent/host/host.h>
#include <assent/rpc/server.h>
#include <assent/wal/log.h>

namespace assent::conversation {

/// A coordinator's queues, on its log.
class Service {
 public:
  Service(io::Loop& loop, wal::Log& log, rpc::Server& server, std::size_t max_open);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  host::Host& host();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace assent::conversation
