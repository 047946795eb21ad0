#include "health.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>

namespace assent::cli {

namespace http = boost::beast::http;

/// One request and its answer.
class HealthServer::Exchange final : private io::Stream::Observer {
 public:
  Exchange(HealthServer& server, std::unique_ptr<io::Stream> stream)
      : stream_{std::move(stream)},
        end_{
            *server.loop_, [this, &server] {
              server.exchanges_.remove_if([this](const Exchange& other) { return &other == this; });
            }} {
    end_.after(std::chrono::seconds{5});
    stream_->start(*this);
  }

 private:
  void on_bytes(std::string_view bytes) override {
    request_ += bytes;
    boost::beast::error_code error;
    parser_.put(boost::asio::buffer(request_), error);
    if (error == http::error::need_more) return;

    std::string_view status = parser_.get().target() == "/healthz" ? "200 OK" : "404 Not Found";
    if (error) status = "400 Bad Request";
    std::string response =
        fmt::format("HTTP/1.1 {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status);
    stream_->write(response);
    end_.soon();
  }

  void on_sent() override {}
  void on_closed(const std::string& /*why*/) override { end_.soon(); }

  std::unique_ptr<io::Stream> stream_;
  std::string request_;
  http::request_parser<http::empty_body> parser_;
  io::Timer end_;
};

HealthServer::HealthServer(const io::Address& address) : loop_{io::start_loop("assent-http")} {
  io::run_on(*loop_, [&] {
    listener_ = loop_->listen(
        address, [this](auto stream) { exchanges_.emplace_back(*this, std::move(stream)); });
  });
}

HealthServer::~HealthServer() {
  io::run_on(*loop_, [this] {
    listener_.reset();
    exchanges_.clear();
  });
}

}  // namespace assent::cli
