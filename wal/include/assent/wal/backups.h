#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <assent/rpc/server.h>
#include <assent/wal/log.h>

namespace assent::wal {

/// Serves the call `backup`: the log as a crash at one moment would leave it, a piece at a time.
class Backups {
 public:
  using Source = std::function<void(Callback<std::unique_ptr<Cursor>>)>;

  Backups(io::Loop& loop, rpc::Server& server, Source source);
  Backups(io::Loop& loop, rpc::Server& server, Log& log);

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
  Source source_;
  std::map<SessionId, Copy> copies_;
};

/// Reads a backup as its pieces come.
class BackupParser {
 public:
  /// Gives the rows of the blocks that `piece` completes, in order.
  Result<std::vector<Row>> add(std::string_view piece);

  bool has_ended() const { return has_ended_; }
  std::chrono::microseconds taken_at() const { return taken_at_; }

 private:
  std::string unread_;
  bool has_begun_ = false;
  bool has_ended_ = false;
  std::int64_t blocks_ = 0;
  std::chrono::microseconds taken_at_{};
};

}  // namespace assent::wal
