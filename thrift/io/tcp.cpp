#include "tcp.h"

#include <array>
#include <atomic>
#include <fcntl.h>
#include <netinet/tcp.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <assent/errors.h>
#include <assent/limits.h>
#include <assent/logging.h>

namespace assent::io::tcp {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<Tcp, Executor>;
using namespace std::chrono_literals;

constexpr auto dial_timeout = 3s;
constexpr auto accept_retry = 100ms;
/// How long a closed stream goes on sending its last words.
constexpr auto farewell_timeout = 2s;
constexpr std::size_t read_bytes = 64 * limits::kib;

/// How many closed streams are doing that. Past a limit, one with nothing left to send does not
/// wait.
std::atomic<std::size_t> farewells = 0;

/// A child process that kept a socket open would keep a dead client's locks alive.
void close_on_exec(int descriptor) {
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

bool is_on_loopback(const asio::ip::address& address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    return make_address_v4(asio::ip::v4_mapped, address.to_v6()).is_loopback();
  return address.is_loopback();
}

Failure cannot_listen(const Address& address, const boost::system::system_error& error) {
  return fail(ErrorKind::invalid, "cannot listen on {}: {}; choose another address",
              to_string(address), error.code().message());
}

Tcp::endpoint resolve(asio::io_context& context, const Address& address) {
  return *Tcp::resolver{context}
              .resolve(address.host, std::to_string(address.port), Tcp::resolver::numeric_service)
              .begin();
}

/// Outlives its stream until Asio has finished with it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Socket socket)
      : socket_{std::move(socket)},
        next_read_{loop, [this] { read(); }},
        farewell_{loop, [this] { close(); }} {
    error_code ignored;  // A socket that is already broken fails its first read.
    socket_.non_blocking(true, ignored);
    socket_.set_option(Tcp::no_delay{true}, ignored);
    // For clients that send no heartbeats: a vanished machine is noticed in about a minute.
    socket_.set_option(Socket::keep_alive{true}, ignored);
    for (const auto& [option, value] : {std::pair{TCP_KEEPIDLE, 15}, {TCP_KEEPINTVL, 5}}) {
      setsockopt(socket_.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
    }
    close_on_exec(socket_.native_handle());
  }

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { --farewells; }

  void start(Stream::Observer& observer) {
    observer_ = &observer;
    read();
  }

  void write(std::string& bytes) {
    const bool is_idle = backlog() == 0;
    std::size_t sent = 0;
    if (is_idle) {
      error_code ignored;  // It comes again from the asynchronous write.
      sent = socket_.write_some(asio::buffer(bytes), ignored);
    }
    queued_.append(bytes, sent);
    bytes.clear();
    if (is_idle) write_backlog();
  }

  std::size_t backlog() const { return queued_.size() + writing_.size() - written_; }
  void pause() { paused_ = true; }

  void resume() {
    paused_ = false;
    next_read_.soon();
  }

  bool is_loopback() const {
    error_code error;
    const Tcp::endpoint peer = socket_.remote_endpoint(error);
    // If it has closed already, nothing can be sent on it.
    return error || is_on_loopback(peer.address());
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

  /// Closing with input unread would reset the connection, and the peer might never see the error
  /// that was its last reply. So send the rest, and discard input until the peer closes too.
  void release() {
    observer_ = nullptr;
    paused_ = false;
    if (++farewells > limits::strangers && backlog() == 0) return close();
    farewell_.after(farewell_timeout);
    if (backlog() == 0) write_backlog();
    read();
  }

 private:
  void read() {
    if (reading_ || paused_ || !socket_.is_open()) return;
    reading_ = true;
    socket_.async_read_some(asio::buffer(*buffer_),
                            [self = shared_from_this()](error_code error, std::size_t size) {
                              self->reading_ = false;
                              if (error) return self->fail(error);
                              if (self->observer_ == nullptr) return self->read();
                              self->observer_->on_bytes({self->buffer_->data(), size});
                              // One read a turn, so that a flood on one connection delays no one
                              // else's replies.
                              self->next_read_.soon();
                            });
  }

  void write_backlog() {
    if (written_ == writing_.size()) {
      writing_ = std::exchange(queued_, {});
      written_ = 0;
    }
    if (writing_.empty()) {
      error_code ignored;
      if (observer_ == nullptr) socket_.shutdown(Socket::shutdown_send, ignored);
      return;
    }
    socket_.async_write_some(asio::buffer(writing_) + written_,
                             [self = shared_from_this()](error_code error, std::size_t size) {
                               if (error) return self->fail(error);
                               self->written_ += size;
                               self->write_backlog();
                               if (self->observer_ != nullptr) self->observer_->on_sent();
                             });
  }

  void fail(error_code error) {
    if (observer_ == nullptr) return close();
    std::exchange(observer_, nullptr)
        ->on_closed(error == asio::error::eof ? "it closed the connection" : error.message());
  }

  using Buffer = std::array<char, read_bytes>;

  Socket socket_;
  Stream::Observer* observer_ = nullptr;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  bool reading_ = false;
  bool paused_ = false;
  std::string writing_;
  std::size_t written_ = 0;
  std::string queued_;
  Timer next_read_;
  Timer farewell_;
};

class TcpStream final : public Stream {
 public:
  TcpStream(Loop& loop, Socket socket)
      : connection_{std::make_shared<Connection>(loop, std::move(socket))} {}
  TcpStream(const TcpStream&) = delete;
  TcpStream& operator=(const TcpStream&) = delete;
  ~TcpStream() override { connection_->release(); }

  void start(Observer& observer) override { connection_->start(observer); }
  void write(std::string& bytes) override { connection_->write(bytes); }
  std::size_t backlog() const override { return connection_->backlog(); }
  void pause() override { connection_->pause(); }
  void resume() override { connection_->resume(); }
  void cut() override { connection_->close(); }
  bool is_loopback() const override { return connection_->is_loopback(); }

 private:
  std::shared_ptr<Connection> connection_;
};

class Dialing : public std::enable_shared_from_this<Dialing> {
 public:
  Dialing(Loop& loop, asio::io_context& context, Callback<std::unique_ptr<Stream>> done)
      : loop_{loop},
        resolver_{context},
        socket_{context},
        done_{std::move(done)},
        deadline_{loop, [this] { finish(asio::error::timed_out); }} {}

  void start(const Address& address) {
    deadline_.after(dial_timeout);
    resolver_.async_resolve(
        address.host, std::to_string(address.port), Tcp::resolver::numeric_service,
        [self = shared_from_this()](error_code error, const Tcp::resolver::results_type& found) {
          if (error || !self->done_) return self->finish(error);
          asio::async_connect(self->socket_, found,
                              [self](error_code error, const auto&) { self->finish(error); });
        });
  }

 private:
  void finish(error_code error) {
    auto done = std::exchange(done_, nullptr);
    if (!done) return;
    Socket socket = std::move(socket_);
    // Dialing an unused local port can, rarely, connect a socket to itself and so occupy the port.
    error_code ignored;
    if (!error && socket.local_endpoint(ignored) == socket.remote_endpoint(ignored)) {
      socket.set_option(Socket::linger{true, 0}, ignored);
      error = asio::error::connection_refused;
    }
    if (error) return done(Failure{ErrorKind::unavailable, error.message()});
    done(std::unique_ptr<Stream>{std::make_unique<TcpStream>(loop_, std::move(socket))});
  }

  Loop& loop_;
  Tcp::resolver resolver_;
  Socket socket_;
  Callback<std::unique_ptr<Stream>> done_;
  Timer deadline_;
};

class TcpListener final : public Listener {
 public:
  TcpListener(Loop& loop, asio::io_context& context, const Address& address, Loop::Acceptor accept)
      : loop_{loop},
        host_{address.host},
        acceptor_{context, resolve(context, address)},
        accept_{std::move(accept)},
        retry_{loop, [this] { accept_next(); }} {
    close_on_exec(acceptor_.native_handle());
    accept_next();
  }

  Address address() const override { return {host_, acceptor_.local_endpoint().port()}; }

 private:
  void accept_next() {
    acceptor_.async_accept(lifetime_.guard([this](error_code error, Socket socket) {
      if (error) {
        logging::warn("cannot accept a connection: {}", error.message());
        return retry_.after(accept_retry);
      }
      accept_(std::make_unique<TcpStream>(loop_, std::move(socket)));
      accept_next();
    }));
  }

  Loop& loop_;
  std::string host_;
  asio::basic_socket_acceptor<Tcp, Executor> acceptor_;
  Loop::Acceptor accept_;
  Timer retry_;
  Lifetime lifetime_;
};

}  // namespace

void dial(Loop& loop, asio::io_context& context, const Address& address,
          Callback<std::unique_ptr<Stream>> done) {
  std::make_shared<Dialing>(loop, context, std::move(done))->start(address);
}

std::unique_ptr<Listener> listen(Loop& loop, asio::io_context& context, const Address& address,
                                 Loop::Acceptor accept) {
  try {
    return std::make_unique<TcpListener>(loop, context, address, std::move(accept));
  } catch (const boost::system::system_error& error) {
    raise(cannot_listen(address, error));
  }
}

}  // namespace assent::io::tcp

bool assent::io::is_loopback(const Address& listen) {
  try {
    boost::asio::io_context context;
    return tcp::is_on_loopback(tcp::resolve(context, listen).address());
  } catch (const boost::system::system_error& error) {
    raise(tcp::cannot_listen(listen, error));
  }
}
