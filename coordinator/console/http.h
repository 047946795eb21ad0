#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include <assent/io/tls.h>

namespace assent::console {

struct Request {
  std::string method;
  /// These two are decoded.
  std::string path;
  std::map<std::string, std::string> parameters;
  /// By names in lower case.
  std::map<std::string, std::string> headers;

  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

struct Response {
  unsigned status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
};

/// Takes one request, with no body, on each connection. It belongs to its loop's thread.
class HttpServer {
 public:
  /// Its answer may come at any later time.
  using Handler = std::function<void(Request, std::move_only_function<void(Response)>)>;

  HttpServer(io::Loop& loop, const io::Address& address, const io::ServerTls& tls, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  io::Address address() const { return listener_->address(); }

 private:
  class Exchange;

  void make_room();

  io::Loop& loop_;
  Handler handler_;
  /// The oldest first.
  std::list<Exchange> exchanges_;
  std::unique_ptr<io::Listener> listener_;
};

}  // namespace assent::console
