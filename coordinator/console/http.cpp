#include "http.h"

#include <absl/strings/ascii.h>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/url/parse.hpp>

#include <assent/limits.h>

namespace assent::console {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t most_header_bytes = 16 * limits::kib;
/// An instance can be resumed only between its turns.
constexpr std::chrono::minutes time_to_answer{2};

/// The page may load only its own files, and no other site may frame or read anything here.
std::string serialize(const Response& response) {
  return fmt::format(
      "HTTP/1.1 {} {}\r\n"
      "Content-Type: {}\r\n"
      "Content-Length: {}\r\n"
      "Connection: close\r\n"
      "Cache-Control: no-store\r\n"
      "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; "
      "frame-ancestors 'none'\r\n"
      "Cross-Origin-Resource-Policy: same-origin\r\n"
      "Referrer-Policy: same-origin\r\n"
      "X-Content-Type-Options: nosniff\r\n"
      "{}\r\n{}",
      response.status, std::string{http::obsolete_reason(http::int_to_status(response.status))},
      response.type, response.body.size(),
      response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "", response.body);
}

std::optional<Request> read_request(const http::request<http::empty_body>& message) {
  const auto url = boost::urls::parse_origin_form(message.target());
  if (!url) return std::nullopt;
  Request request{std::string{message.method_string()}, url->path()};
  for (const auto& parameter : url->params()) request.parameters[parameter.key] = parameter.value;
  for (const auto& field : message)
    request.headers[absl::AsciiStrToLower(std::string{field.name_string()})] =
        std::string{field.value()};
  return request;
}

}  // namespace

class HttpServer::Exchange final : private io::Stream::Observer {
 public:
  Exchange(HttpServer& server, std::unique_ptr<io::Stream> stream)
      : server_{server}, stream_{std::move(stream)}, end_{server.loop_, [this] { end(); }} {
    parser_.header_limit(most_header_bytes);
    end_.after(limits::time_to_authenticate);
    stream_->start(*this);
  }

  bool is_being_handled() const { return stage_ == Stage::handling; }
  void cut() { stream_->cut(); }

 private:
  enum class Stage : std::uint8_t { reading, handling, writing };

  void on_bytes(std::string_view bytes) override {
    if (stage_ != Stage::reading) return;
    unparsed_ += bytes;
    boost::beast::error_code error;
    unparsed_.erase(0, parser_.put(boost::asio::buffer(unparsed_), error));
    if (error == http::error::need_more) return;

    std::optional<Request> request = error ? std::nullopt : read_request(parser_.get());
    if (!request) return answer({.status = 400, .body = "the request is malformed, or too long\n"});
    stage_ = Stage::handling;
    end_.after(time_to_answer);
    server_.handler_(std::move(*request),
                     lifetime_.guard([this](const Response& response) { answer(response); }));
  }

  void answer(const Response& response) {
    stage_ = Stage::writing;
    std::string bytes = serialize(response);
    if (parser_.get().method() == http::verb::head)
      bytes.resize(bytes.size() - response.body.size());
    stream_->write(bytes);
    on_sent();
  }

  void on_sent() override {
    if (stage_ == Stage::writing && stream_->backlog() == 0) end_.soon();
  }

  /// One that has only stopped writing may still be waiting for its answer.
  void on_closed(const std::string& /*why*/) override {
    if (stage_ != Stage::handling) end_.soon();
  }

  void end() {
    server_.exchanges_.remove_if([this](const Exchange& other) { return &other == this; });
  }

  HttpServer& server_;
  std::unique_ptr<io::Stream> stream_;
  Stage stage_ = Stage::reading;
  std::string unparsed_;
  http::request_parser<http::empty_body> parser_;
  io::Timer end_;
  io::Lifetime lifetime_;
};

HttpServer::HttpServer(io::Loop& loop, const io::Address& address, const io::ServerTls& tls,
                       Handler handler)
    : loop_{loop}, handler_{std::move(handler)} {
  const std::string refusal = serialize({.status = 400, .body = "this port speaks only HTTPS\n"});
  listener_ = loop.listen(address, [this, tls, refusal](std::unique_ptr<io::Stream> stream) {
    make_room();
    exchanges_.emplace_back(*this, tls.accept(loop_, std::move(stream), refusal));
  });
}

HttpServer::~HttpServer() = default;

/// The handler bounds those that it has.
void HttpServer::make_room() {
  if (exchanges_.size() < limits::strangers) return;
  const auto oldest = std::ranges::find(exchanges_, false, &Exchange::is_being_handled);
  if (oldest == exchanges_.end()) return;
  oldest->cut();
  exchanges_.erase(oldest);
}

}  // namespace assent::console
