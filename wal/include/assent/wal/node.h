#pragma once

#include <memory>
#include <string>

#include <assent/rpc/route.h>
#include <assent/rpc/server.h>
#include <assent/wal/log.h>

namespace assent::wal {

/// What runs on a data directory. Destroying one is as safe as a crash, and no tidier.
class Daemon {
 public:
  Daemon() = default;
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  virtual ~Daemon() = default;

  /// Refuses new work, gives the rest a few seconds to finish, and syncs the log.
  virtual void drain(Task done) = 0;

  /// For a client on the same loop.
  virtual rpc::Route route() const = 0;
};

/// A server that is built on a log.
class Node : public Daemon {
 public:
  void drain(Task done) final;

 protected:
  Node(io::Loop& loop, std::unique_ptr<Disk> disk, const std::string& owner);

  Log& log() { return log_; }

  /// The part that is the same for every kind of server.
  Status basic_status(const rpc::Server& server) const;

 private:
  virtual void stop_admitting() = 0;
  virtual bool is_drained() const = 0;
  /// The last chance to write something.
  virtual void close() {}

  void check_drained();

  io::Loop& loop_;
  std::string owner_;
  Instant started_;
  Log log_;
  bool is_draining_ = false;
  int checks_left_ = 0;
  Task drained_;
  io::Timer check_;
};

}  // namespace assent::wal
