#include <array>
#include <list>
#include <thread>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <assent/local/proxy.h>

namespace assent::local {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

struct Relay {
  tcp::socket client;
  tcp::socket server;

  /// With a shutdown too, since a process that was started meanwhile may share the descriptors.
  void close() {
    boost::system::error_code ignored;
    for (tcp::socket* socket : {&client, &server}) {
      socket->shutdown(tcp::socket::shutdown_both, ignored);
      socket->close(ignored);
    }
  }
};

}  // namespace

struct Proxy::State {
  asio::awaitable<void> accept() {
    while (true) {
      tcp::socket client = co_await acceptor.async_accept(asio::use_awaitable);
      const auto relay = std::make_shared<Relay>(Relay{std::move(client), tcp::socket{context}});
      boost::system::error_code error;
      relay->server.connect(target, error);
      if (error) {
        relay->close();
        continue;
      }
      relays.remove_if([](const auto& other) { return other.expired(); });
      relays.push_back(relay);
      co_spawn(context, forward(relay, relay->client, relay->server), asio::detached);
      co_spawn(context, forward(relay, relay->server, relay->client), asio::detached);
    }
  }

  asio::awaitable<void> forward(std::shared_ptr<Relay> relay, tcp::socket& source,
                                tcp::socket& sink) {
    boost::system::error_code error;
    auto keep_error = asio::redirect_error(asio::use_awaitable, error);
    sink.set_option(tcp::no_delay{true}, error);
    std::array<char, 16384> bytes{};
    while (true) {
      const std::size_t size = co_await source.async_read_some(asio::buffer(bytes), keep_error);
      if (error) break;
      if (std::chrono::steady_clock::now() < stalled_until) {
        asio::steady_timer stall{context, stalled_until};
        co_await stall.async_wait(keep_error);
      }
      // After a half-close this fails, and the bytes are lost with no sign to their sender.
      co_await async_write(sink, asio::buffer(bytes.data(), size), keep_error);
    }
    relay->close();
  }

  template <class Action>
  void to_each_relay(Action action) {
    asio::post(context, [this, action] {
      for (const auto& weak : relays) {
        if (const auto relay = weak.lock()) action(*relay);
      }
    });
  }

  tcp::endpoint target;
  asio::io_context context;
  tcp::acceptor acceptor{context, {asio::ip::address_v4::loopback(), 0}};
  std::uint16_t port = acceptor.local_endpoint().port();
  std::list<std::weak_ptr<Relay>> relays;
  Instant stalled_until;
  std::jthread thread;
};

Proxy::Proxy(std::uint16_t target_port) : state_{std::make_unique<State>()} {
  state_->target = {asio::ip::address_v4::loopback(), target_port};
  co_spawn(state_->context, state_->accept(), asio::detached);
  state_->thread = std::jthread{[this] { state_->context.run(); }};
}

Proxy::~Proxy() {
  state_->context.stop();
  state_->thread.join();
}

std::uint16_t Proxy::port() const {
  return state_->port;
}

std::string Proxy::address() const {
  return "127.0.0.1:" + std::to_string(state_->port);
}

void Proxy::cut() {
  state_->to_each_relay([](Relay& relay) { relay.close(); });
}

void Proxy::stall(Duration time) {
  asio::post(state_->context,
             [this, time] { state_->stalled_until = std::chrono::steady_clock::now() + time; });
}

void Proxy::half_close(Direction direction) {
  state_->to_each_relay([direction](Relay& relay) {
    boost::system::error_code ignored;
    (direction == Direction::to_server ? relay.server : relay.client)
        .shutdown(tcp::socket::shutdown_send, ignored);
  });
}

}  // namespace assent::local
