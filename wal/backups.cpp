#include <algorithm>

#include <assent/logging.h>
#include <assent/rpc/operator_messages.h>
#include <assent/wal/backups.h>

#include "backup_format.h"

namespace assent::wal {
namespace {

/// Reading so much holds up commits for about a millisecond.
constexpr std::size_t piece_bytes = 128 * limits::kib;
constexpr std::size_t row_overhead = 64;

}  // namespace

Backups::Backups(io::Loop& loop, rpc::Server& server, Log& log)
    : Backups{loop, server, [&log](Callback<std::unique_ptr<Cursor>> done) {
                log.force([&log, done = std::move(done)]() mutable { done(log.snapshot()); });
              }} {}

Backups::Backups(io::Loop& loop, rpc::Server& server, Source source)
    : loop_{loop}, source_{std::move(source)} {
  server.on<rpc::Backup>(
      [this](SessionId from, const rpc::Backup& call, Callback<std::string> done) {
        if (call.offset == 0) return begin(from, std::move(done));
        done(next_piece(from, call.offset));
      });
  server.on_close([this](SessionId closed) { copies_.erase(closed); });
}

void Backups::begin(SessionId from, Callback<std::string> done) {
  copies_[from] = {};
  source_([this, from, done = std::move(done)](Result<std::unique_ptr<Cursor>> rows) mutable {
    if (!rows) return done(rows.failure());
    if (!copies_.contains(from)) return;
    copies_[from] = {.rows = std::move(*rows),
                     .taken_at = loop_.time_of_day(),
                     .unsent = std::string{backup_first_line}};
    done(next_piece(from, 0));
  });
}

Result<std::string> Backups::next_piece(SessionId from, std::int64_t offset) {
  const auto found = copies_.find(from);
  if (found == copies_.end() || found->second.sent != offset)
    return Failure{ErrorKind::unavailable, "the backup was interrupted; take it again"};

  Copy& copy = found->second;
  if (copy.unsent_from == copy.unsent.size() && copy.rows) add_block(copy);
  std::string piece = copy.unsent.substr(copy.unsent_from, piece_bytes);
  copy.unsent_from += piece.size();
  copy.sent += std::ssize(piece);
  if (piece.empty()) {
    logging::info("gave an operator a backup of {} bytes", copy.sent);
    copies_.erase(found);
  }
  return piece;
}

void Backups::add_block(Copy& copy) {
  BackupBlock block{copy.blocks++, copy.taken_at};
  for (std::size_t bytes = 0; bytes < piece_bytes;) {
    std::optional<Row> row = copy.rows->next();
    block.is_last = !row;
    if (!row) break;
    bytes += row->key.size() + row->value.size() + row_overhead;
    block.rows.push_back(std::move(*row));
  }
  if (block.is_last) copy.rows.reset();
  const std::string bytes = rpc::encode(block);
  copy.unsent = ordered(bytes.size()) + bytes + rpc::sha256(bytes);
  copy.unsent_from = 0;
}

Result<std::vector<Row>> BackupParser::add(std::string_view piece) {
  unread_ += piece;
  std::string_view rest = unread_;
  if (!std::exchange(has_begun_, true)) {
    if (!rest.starts_with(backup_first_line))
      return Failure{ErrorKind::invalid, "it is not a backup that this release can read"};
    rest.remove_prefix(backup_first_line.size());
  }

  constexpr std::size_t length_bytes = 8;
  constexpr std::size_t sum_bytes = 32;
  std::vector<Row> rows;
  while (!has_ended_ && rest.size() >= length_bytes + sum_bytes &&
         read_ordered(rest) <= rest.size() - length_bytes - sum_bytes) {
    const std::string_view bytes = rest.substr(length_bytes, read_ordered(rest));
    rest.remove_prefix(length_bytes + bytes.size());
    Result<BackupBlock> block =
        rest.starts_with(rpc::sha256(bytes)) ? rpc::decode<BackupBlock>(bytes) : Failure{};
    if (!block || block->number != blocks_)
      return fail(ErrorKind::invalid, "block {} is damaged", blocks_);
    rest.remove_prefix(sum_bytes);
    ++blocks_;
    has_ended_ = block->is_last;
    taken_at_ = block->taken_at;
    std::ranges::move(block->rows, std::back_inserter(rows));
  }
  if (has_ended_ && !rest.empty()) return Failure{ErrorKind::invalid, "something follows its end"};
  unread_.erase(0, unread_.size() - rest.size());
  return rows;
}

}  // namespace assent::wal
