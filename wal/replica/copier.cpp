#include "copier.h"

#include <assent/rpc/operator_messages.h>

namespace assent::replica {
namespace {

constexpr std::size_t erasures_at_a_time = 10'000;

}  // namespace

Copier::Copier(Station& station, const io::Address& leader, Callback<> done)
    : station_{station},
      done_{std::move(done)},
      link_{station.loop, station.route_to(leader)},
      end_{station.loop, [this] { std::exchange(done_, nullptr)(Result<>{result_}); }} {
  // What it has is given up only once there is something to take its place.
  link_.connect([this](const Result<>& connected) {
    if (!connected) return finish(connected);
    old_rows_ = station_.copy.disk().snapshot();
    erase_some();
  });
}

void Copier::erase_some() {
  wal::Changes erasures;
  while (old_rows_ && erasures.size() < erasures_at_a_time) {
    if (std::optional<Row> row = old_rows_->next()) {
      erasures.emplace_hint(erasures.end(), std::move(row->key), std::nullopt);
    } else {
      old_rows_.reset();
    }
  }
  station_.copy.write(std::move(erasures), incomplete(),
                      lifetime_.guard([this] { old_rows_ ? erase_some() : fetch(); }));
}

void Copier::fetch() {
  link_.call(rpc::Backup{received_}, [this](const Result<std::string>& piece) {
    if (!piece) return finish(piece.failure());
    store(*piece);
  });
}

void Copier::store(const std::string& piece) {
  received_ += std::ssize(piece);
  Result<std::vector<Row>> rows = parser_.add(piece);
  if (!rows) return finish(rows.failure());

  wal::Changes changes;
  for (Row& row : *rows) {
    if (row.key != wal::position_key) {
      changes.emplace_hint(changes.end(), std::move(row.key), std::move(row.value));
    } else if (const Result<Position> position = rpc::decode<Position>(row.value)) {
      position_ = *position;
    }
  }
  if (!parser_.has_ended()) {
    if (changes.empty()) return fetch();
    return station_.copy.write(std::move(changes), incomplete(),
                               lifetime_.guard([this] { fetch(); }));
  }
  if (!position_ || position_->group != incomplete().group)
    return finish(Failure{ErrorKind::invalid,
                          "the server at the leader's address is not of this group (--advertise)"});
  station_.copy.write(std::move(changes), position_, lifetime_.guard([this] { finish({}); }));
}

void Copier::finish(Result<> result) {
  result_ = std::move(result);
  end_.soon();
}

}  // namespace assent::replica
