#include <boost/endian/conversion.hpp>

#include <assent/rpc/channel.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

constexpr std::size_t length_bytes = 4;
/// A server stops reading from a client that has this much waiting for it.
constexpr std::size_t backlog_bytes = 4 * limits::mib;
/// A buffer that one large message grew past this size is given back.
constexpr std::size_t kept_bytes = limits::mib;
/// Silence is counted in checks, not read off the clock, so that a process that was itself paused
/// does not blame its peers.
constexpr int checks_per_patience = 5;

void shrink_if_empty(std::string& buffer) {
  if (buffer.empty() && buffer.capacity() > kept_bytes) buffer.shrink_to_fit();
}

}  // namespace

Channel::Channel(io::Loop& loop, std::unique_ptr<io::Stream> stream, Side side,
                 Channel::Observer& observer)
    : stream_{std::move(stream)},
      side_{side},
      observer_{observer},
      max_frame_bytes_{limits::hello_frame_bytes},
      turn_{loop, [this] { end_turn(); }},
      silence_{loop, [this] { check_silence(); }} {
  stream_->start(*this);
}

Channel::~Channel() {
  if (!output_.empty()) stream_->write(output_);
}

void Channel::send_protocol_error(const Header& header, std::string_view why) {
  send(header.method, TMessageType::T_EXCEPTION, header.sequence, [&](Encoder& out) {
    constexpr std::int32_t protocol_error = 7;  // TApplicationException::PROTOCOL_ERROR
    out.field(1, std::string{why});
    out.field(2, protocol_error);
    out.stop();
  });
}

void Channel::set_patience(Duration patience) {
  patience_ = patience;
  silent_checks_ = 0;
  if (patience > Duration::zero()) silence_.after(patience / checks_per_patience);
}

void Channel::close(std::string why) {
  if (!closing_) closing_ = std::move(why);
  turn_.soon();
}

void Channel::on_bytes(std::string_view bytes) {
  silent_checks_ = 0;
  if (input_.empty()) {
    input_ = deliver_frames(bytes);
  } else {
    input_ += bytes;
    deliver_buffered();
  }
}

void Channel::on_sent() {
  silent_checks_ = 0;
  if (paused_) turn_.soon();
}

/// Returns what is left over.
std::string_view Channel::deliver_frames(std::string_view bytes) {
  while (!closing_ && bytes.size() >= length_bytes) {
    if (is_backed_up()) {
      paused_ = true;
      stream_->pause();
      turn_.soon();
      break;
    }
    const std::size_t length =
        boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
    if (length > max_frame_bytes_) {
      refuse(fmt::format(
          "a frame of {} bytes is over the limit of {}; use Thrift's framed transport and binary "
          "protocol, and call hello first",
          length, max_frame_bytes_));
    } else if (bytes.size() - length_bytes >= length) {
      deliver(bytes.substr(length_bytes, length));
      bytes.remove_prefix(length_bytes + length);
    } else {
      break;
    }
  }
  return closing_ ? "" : bytes;
}

void Channel::deliver_buffered() {
  input_.erase(0, input_.size() - deliver_frames(input_).size());
  shrink_if_empty(input_);
}

void Channel::deliver(std::string_view frame) {
  Header header;
  try {
    Decoder decoder{frame, 0};
    header = decoder.header();
    frame = decoder.rest();
  } catch (const std::exception& error) {
    return refuse(fmt::format("a frame is not in Thrift's binary protocol: {}", error.what()));
  }
  observer_.on_message(header, frame);
}

void Channel::refuse(const std::string& why) {
  if (side_ == Side::server) send_protocol_error({}, why);
  close(why);
}

void Channel::finish_frame(std::size_t start) {
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&output_[start]),
                               static_cast<std::uint32_t>(output_.size() - start - length_bytes));
  turn_.soon();
}

void Channel::end_turn() {
  const bool has_output = !output_.empty();
  if (has_output) stream_->write(output_);
  shrink_if_empty(output_);
  if (closing_) return observer_.on_closed(std::string{*closing_});
  if (!paused_ || is_backed_up()) return;

  // Not until the next turn, or a client that reads as fast as it is answered would keep the loop
  // from every other connection.
  if (has_output) return turn_.after(Duration{1});
  paused_ = false;
  stream_->resume();
  deliver_buffered();
}

void Channel::check_silence() {
  if (++silent_checks_ > checks_per_patience) {
    return close(fmt::format("it was silent for {}", text::duration(patience_)));
  }
  silence_.after(patience_ / checks_per_patience);
}

bool Channel::is_backed_up() const {
  return side_ == Side::server && output_.size() + stream_->backlog() > backlog_bytes;
}

}  // namespace assent::rpc
