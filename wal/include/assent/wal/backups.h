#pragma once

#include <map>
#include <memory>
#include <string>

#include <assent/rpc/server.h>
#include <assent/wal/log.h>

namespace assent::wal {

/// Serves the call `backup`: the log as a crash at one moment would leave it, a piece at a time.
class Backups {
 public:
  Backups(io::Loop& loop, Log& log, rpc::Server& server);

 private:
  struct Copy {
    std::unique_ptr<Cursor> rows;
    std::chrono::microseconds taken_at{};
    std::int64_t blocks = 0;
    std::int64_t sent = 0;
    std::string unsent;
    std::size_t unsent_from = 0;
  };

  void begin(SessionId from, Callback<std::string> done);
  Result<std::string> next_piece(SessionId from, std::int64_t offset);
  static void add_block(Copy& copy);

  io::Loop& loop_;
  Log& log_;
  std::map<SessionId, Copy> copies_;
};

}  // namespace assent::wal
