#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include <assent/io/tls.h>

namespace assent::replica {

/// Posts to one of several servers that are as good as each other, and moves on from one that
/// fails. Each request in flight has a connection, which is kept for the next.
class HttpClient {
 public:
  struct Endpoint {
    io::Address address;
    std::optional<io::ClientTls> tls;
  };

  struct Response {
    unsigned status = 0;
    std::string body;
  };

  HttpClient(io::Loop& loop, std::vector<Endpoint> endpoints, Duration patience);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Never calls `done` before it returns.
  void post(std::string_view path, std::string_view authorization, std::string_view json,
            Callback<Response> done);

 private:
  class Connection;

  void move_on_from(std::size_t endpoint);

  io::Loop& loop_;
  std::vector<Endpoint> endpoints_;
  Duration patience_;
  std::size_t current_ = 0;
  std::list<Connection> connections_;
};

}  // namespace assent::replica
