#include "http_client.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <assent/limits.h>
#include <assent/text.h>

namespace assent::replica {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t most_response_bytes = 256 * limits::mib;
constexpr unsigned first_server_error = 500;

}  // namespace

class HttpClient::Connection final : private io::Stream::Observer {
 public:
  Connection(HttpClient& client, std::size_t endpoint)
      : client_{client}, endpoint_{endpoint}, end_{client.loop_, [this] { end(); }} {
    client.loop_.dial(place().address,
                      lifetime_.guard([this](auto stream) { on_dialed(std::move(stream)); }));
  }

  bool is_free_for(std::size_t endpoint) const {
    return endpoint == endpoint_ && !done_ && !end_.is_set();
  }

  void send(std::string request, Callback<Response> done) {
    unsent_ = std::move(request);
    done_ = std::move(done);
    parser_.emplace().body_limit(most_response_bytes);
    parser_->eager(true);
    end_.after(client_.patience_);
    if (stream_) stream_->write(unsent_);
  }

  void close_if_free() {
    if (!done_) end_.soon();
  }

 private:
  const Endpoint& place() const { return client_.endpoints_[endpoint_]; }

  void on_dialed(Result<std::unique_ptr<io::Stream>> stream) {
    if (!stream) return on_closed(stream.failure().message);
    if (!place().tls && !(*stream)->is_loopback())
      return on_closed("it is beyond loopback, so it needs https");
    stream_ = place().tls
                  ? place().tls->connect(client_.loop_, std::move(*stream), place().address.host)
                  : std::move(*stream);
    stream_->start(*this);
    stream_->write(unsent_);
  }

  void on_bytes(std::string_view bytes) override {
    if (!done_ || failure_) return close_if_free();
    unparsed_ += bytes;
    boost::beast::error_code error;
    unparsed_.erase(0, parser_->put(boost::asio::buffer(unparsed_), error));
    if (error && error != http::error::need_more) return on_closed("it does not answer in HTTP");
    if (!parser_->is_done()) return;

    Response response{parser_->get().result_int(), std::move(parser_->get().body())};
    parser_->keep_alive() ? end_.cancel() : end_.soon();
    Callback<Response> done = std::exchange(done_, nullptr);
    if (response.status >= first_server_error) client_.move_on_from(endpoint_);
    done(std::move(response));
  }

  void on_sent() override {}

  void on_closed(const std::string& why) override {
    failure_ = why;
    end_.soon();
  }

  void end() {
    HttpClient& client = client_;
    Callback<Response> done = std::exchange(done_, nullptr);
    const Failure why =
        fail(ErrorKind::unavailable, "{}: {}", to_string(place().address),
             failure_.value_or("no answer within " + text::duration(client.patience_)));
    if (stream_) stream_->cut();
    if (done) client.move_on_from(endpoint_);
    client.connections_.remove_if([this](const Connection& other) { return &other == this; });
    if (done) done(why);
  }

  HttpClient& client_;
  std::size_t endpoint_;
  std::unique_ptr<io::Stream> stream_;
  std::string unsent_;
  std::string unparsed_;
  std::optional<http::response_parser<http::string_body>> parser_;
  Callback<Response> done_;
  std::optional<std::string> failure_;
  io::Timer end_;
  io::Lifetime lifetime_;
};

HttpClient::HttpClient(io::Loop& loop, std::vector<Endpoint> endpoints, Duration patience)
    : loop_{loop}, endpoints_{std::move(endpoints)}, patience_{patience} {}

HttpClient::~HttpClient() = default;

void HttpClient::post(std::string_view path, std::string_view authorization, std::string_view json,
                      Callback<Response> done) {
  const auto free = std::ranges::find_if(
      connections_, [&](const Connection& each) { return each.is_free_for(current_); });
  Connection& connection =
      free != connections_.end() ? *free : connections_.emplace_back(*this, current_);
  connection.send(
      fmt::format("POST {} HTTP/1.1\r\nHost: {}\r\nContent-Type: "
                  "application/json\r\nContent-Length: {}\r\n{}\r\n{}",
                  path, to_string(endpoints_[current_].address), json.size(),
                  authorization.empty() ? "" : fmt::format("Authorization: {}\r\n", authorization),
                  json),
      std::move(done));
}

void HttpClient::move_on_from(std::size_t endpoint) {
  if (endpoint != current_) return;
  current_ = (current_ + 1) % endpoints_.size();
  for (Connection& connection : connections_) connection.close_if_free();
}

}  // namespace assent::replica
