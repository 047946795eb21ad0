#pragma once

#include <memory>
#include <optional>
#include <string>

#include <assent/rpc/link.h>
#include <assent/wal/backups.h>

#include "station.h"

namespace assent::replica {

/// Replaces a node's copy with a checkpoint of the leader's, which comes as a backup does. Until
/// the last write, the copy is marked as incomplete.
class Copier {
 public:
  /// `done` may destroy it.
  Copier(Station& station, const io::Address& leader, Callback<> done);

 private:
  void erase_some();
  void fetch();
  void store(const std::string& piece);
  void finish(Result<> result);
  Position incomplete() const { return {station_.charter.trimmed.group, Copy::incomplete}; }

  Station& station_;
  Callback<> done_;
  Result<> result_;
  rpc::Link link_;
  std::unique_ptr<wal::Cursor> old_rows_;
  wal::BackupParser parser_;
  std::int64_t received_ = 0;
  std::optional<Position> position_;
  io::Timer end_;
  io::Lifetime lifetime_;
};

}  // namespace assent::replica
