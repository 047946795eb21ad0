#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <assent/io/loop.h>
#include <assent/limits.h>
#include <assent/rpc/codec.h>

namespace assent::rpc {

/// Thrift messages in frames over a stream. One read yields many messages, and all that are sent
/// in one turn of the loop leave in one write.
class Channel final : private io::Stream::Observer {
 public:
  class Observer {
   public:
    /// May close the channel, but not destroy it.
    virtual void on_message(const Header& header, std::string_view body) = 0;
    /// The last call, made from the top of the loop. May destroy the channel.
    virtual void on_closed(const std::string& why) = 0;

   protected:
    ~Observer() = default;
  };

  /// A server stops reading while its replies go unread. A client always reads, or the two could
  /// wait for each other.
  enum class Side : std::uint8_t { client, server };

  Channel(io::Loop& loop, std::unique_ptr<io::Stream> stream, Side side, Observer& observer);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Sends a message whose body is written by `write(Encoder&)`.
  template <class Write>
  void send(std::string_view method, TMessageType type, std::int32_t sequence, Write write) {
    const std::size_t start = output_.size();
    {
      Encoder encoder{output_};
      encoder.write(std::int32_t{0});  // Room for the length.
      encoder.header(method, type, sequence);
      write(encoder);
    }
    finish_frame(start);
  }

  /// Answers a message that could not be understood, in the form that every Thrift client knows.
  void send_protocol_error(const Header& header, std::string_view why);

  /// Until this is called, only frames large enough for a `hello` are taken.
  void trust() { max_frame_bytes_ = limits::frame_bytes; }

  /// Closes the channel after so long with no sign of the other end. Zero is for ever.
  void set_patience(Duration patience);

  /// Sends what is waiting, takes no more input, and soon calls `on_closed`.
  void close(std::string why);

  void drop_unsent() { output_.clear(); }

  io::Stream& stream() { return *stream_; }

 private:
  void on_bytes(std::string_view bytes) override;
  void on_sent() override;
  void on_closed(const std::string& why) override { close(why); }

  std::string_view deliver_frames(std::string_view bytes);
  void deliver_buffered();
  void deliver(std::string_view frame);
  void refuse(const std::string& why);
  void finish_frame(std::size_t start);
  void end_turn();
  void check_silence();
  bool is_backed_up() const;

  std::unique_ptr<io::Stream> stream_;
  Side side_;
  Observer& observer_;
  std::size_t max_frame_bytes_;
  std::string input_;
  std::string output_;
  bool paused_ = false;
  std::optional<std::string> closing_;
  Duration patience_{};
  int silent_checks_ = 0;
  io::Timer turn_;
  io::Timer silence_;
};

}  // namespace assent::rpc
