#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <assent/io/address.h>
#include <assent/io/stream.h>
#include <assent/io/timer.h>
#include <assent/result.h>
#include <assent/types.h>

namespace assent::io {

/// Accepts connections until it is destroyed.
class Listener {
 public:
  virtual ~Listener() = default;

  /// With the port that was chosen, if port 0 was asked for.
  virtual Address address() const = 0;
};

/// A thread for work that may block. Destroying it waits for the tasks that it was given.
class Worker {
 public:
  virtual ~Worker() = default;

  /// Runs `task` after the earlier ones.
  virtual void run(Task task) = 0;
};

/// Waits on a socket that another library reads and writes. Destroying it ends the waits.
class Watch {
 public:
  enum class Event : std::uint8_t { readable, writable };

  virtual ~Watch() = default;

  /// Runs `task` once, on the loop.
  virtual void when(Event event, Task task) = 0;
};

/// All that Assent's logic knows of the world: time, chance, the network and other threads. The
/// same logic runs on a real loop and on a simulated one.
///
/// One thread runs a loop and owns every object built on it, so none of them needs a mutex.
class Loop {
 public:
  using Acceptor = std::move_only_function<void(std::unique_ptr<Stream>)>;

  virtual ~Loop() = default;

  /// Runs `task` on the loop's thread, after earlier posts. Callable from any thread.
  virtual void post(Task task) = 0;

  /// Never goes back, whatever happens to the time of day. Callable from any thread.
  virtual Instant now() const = 0;

  /// Since 1970. It may jump either way, so nothing that must be right depends on it. Callable from
  /// any thread.
  virtual std::chrono::microseconds time_of_day() const = 0;

  /// How long it has had more to do than it could finish, as of this turn.
  virtual Duration time_behind() const = 0;

  virtual std::uint64_t random() = 0;

  /// Never calls `done` before returning.
  virtual void dial(const Address& address, Callback<std::unique_ptr<Stream>> done) = 0;

  /// Throws `Error` if the address cannot be had.
  virtual std::unique_ptr<Listener> listen(const Address& address, Acceptor accept) = 0;

  virtual std::unique_ptr<Worker> start_worker(const std::string& name) = 0;

  /// `socket` must stay open for as long as the watch exists.
  virtual std::unique_ptr<Watch> watch(int socket) = 0;

  Agenda& agenda() { return agenda_; }

 private:
  Agenda agenda_;
};

/// A member that stops callbacks from reaching its owner once the owner is destroyed.
class Lifetime {
 public:
  /// Returns a function that calls `function` only while this object exists.
  template <class Function>
  auto guard(Function function) const {
    return [alive = std::weak_ptr{alive_}, function = std::move(function)](auto&&... args) mutable {
      if (!alive.expired()) function(std::forward<decltype(args)>(args)...);
    };
  }

 private:
  std::shared_ptr<Nothing> alive_ = std::make_shared<Nothing>();
};

}  // namespace assent::io
