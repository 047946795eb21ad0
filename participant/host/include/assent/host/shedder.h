#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <assent/io/loop.h>

namespace assent::host {

/// Whether a transaction came to a resource first, or with work done elsewhere.
enum class Arrival : std::uint8_t { fresh, under_way };

/// Says when a resource should turn transactions away, to keep up with those that it has.
///
/// Under more load than a server can carry, commits queue behind the requests that begin more
/// transactions. The open ones pile up, and each takes longer and costs more. A burst looks the
/// same at first, so nothing is refused until the loop has been behind for some time. After that it
/// may hardly be behind at all, and keeps fewer open, until the refusals cease.
///
/// Each sort of arrival has a share that is admitted even then, so that neither the other sort nor
/// other work on the loop can starve it. To refuse one that is under way wastes its work, so their
/// share is the larger.
class Shedder {
 public:
  Shedder(io::Loop& loop, const std::string& resource, std::size_t max_open);

  void on_opened(Arrival arrival) { ++share_of(arrival).open; }
  void on_closed(Arrival arrival) { --share_of(arrival).open; }

  bool should_refuse(Arrival arrival);

  /// Notes that one was refused, and returns the reason to give it.
  const Failure& refuse(Arrival arrival);

 private:
  struct Share {
    std::size_t size = 0;
    std::size_t open = 0;
    Instant cut_until;

    bool is_overrun() const { return open > size; }
  };

  Share& share_of(Arrival arrival) { return arrival == Arrival::fresh ? fresh_ : under_way_; }

  io::Loop& loop_;
  Share fresh_;
  Share under_way_;
  Failure reason_;
  Instant overloaded_until_;
};

}  // namespace assent::host
