#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace assent::io {

class Loop;

/// One end of a connection: bytes arrive in order, or it closes. Destroying it closes it, after a
/// bounded effort to deliver what was written. It belongs to its loop's thread.
class Stream {
 public:
  /// Never called from inside one of the stream's own methods. Only `on_closed` may destroy it.
  class Observer {
   public:
    virtual void on_bytes(std::string_view bytes) = 0;
    /// Some of the backlog has been sent.
    virtual void on_sent() = 0;
    virtual void on_closed(const std::string& why) = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~Stream() = default;

  virtual void start(Observer& observer) = 0;

  /// Sends `bytes`, and leaves the string empty.
  virtual void write(std::string& bytes) = 0;

  /// How much has been written that the other end could not take yet.
  virtual std::size_t backlog() const { return 0; }

  /// Asks for no more bytes, so that the other end's writes back up, until `resume`.
  virtual void pause() {}
  virtual void resume() {}

  /// Makes its destruction close it at once, with no effort to deliver anything.
  virtual void cut() {}

  /// Whether its bytes stay on this machine.
  virtual bool is_loopback() const { return true; }

  /// Whether it closed because the two ends could not agree to trust each other.
  virtual bool is_distrusted() const { return false; }
};

/// The two ends of a connection inside one loop.
std::pair<std::unique_ptr<Stream>, std::unique_ptr<Stream>> make_pipe(Loop& loop);

}  // namespace assent::io
