// Who is let in to what. Tokens travel only in a header that the page sets itself, never in a
// cookie, so a browser cannot be made to send one by another site.

#include <array>

#include <absl/strings/match.h>

#include <assent/admin.h>
#include <assent/console/console.h>
#include <assent/console/json.h>
#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>
#include <assent/rpc/access.h>
#include <assent/text.h>

#include "routes.h"

namespace assent::console {
namespace {

/// For each thread.
constexpr int most_queued = 64;

Response refusal(unsigned status, ErrorKind kind, std::string_view why) {
  return {status, "application/json",
          json::serialize(json::object{
              {"ok", false}, {"error", name_of(kind)}, {"message", text::printable(why)}})};
}

bool is_cross_site(const Request& request) {
  const std::string site = request.header("sec-fetch-site");
  if (!site.empty()) return site != "same-origin" && site != "none";
  const std::string origin = request.header("origin");
  return !origin.empty() && !origin.ends_with("://" + request.header("host"));
}

/// Otherwise another site may have pointed a name of its own at this machine.
bool names_loopback(const std::string& host) {
  const Result<io::Address> address = io::parse_address(host);
  const std::string name = address && !host.ends_with(']') ? address->host : host;
  return name.empty() || name == "localhost" || name == "::1" || name == "[::1]" ||
         (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace

class Console::Site {
 public:
  Site(Client client, const io::Address& listen, const TlsOptions& options)
      : client_{std::move(client)}, is_on_loopback_{io::is_loopback(listen)} {
    const io::ServerTls tls{listen, options};
    io::run_on(*loop_, [&] {
      http_.emplace(*loop_, listen, tls, std::bind_front(&Site::route, this));
      url = fmt::format("http{}://{}/", tls.is_on() ? "s" : "", to_string(http_->address()));
    });
  }

  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;

  ~Site() {
    io::run_on(*loop_, [this] { http_.reset(); });
    for (Lane& lane : lanes_) lane.thread.reset();
    io::run_on(*loop_, [] {});  // Their last answers refer to the lanes.
  }

  std::string url;

 private:
  using Done = std::move_only_function<void(Response)>;

  struct Lane {
    std::unique_ptr<io::Worker> thread;
    int queued = 0;
  };

  void route(Request request, Done done) {
    const bool is_action = request.method == "POST" && request.path.starts_with("/api/");
    if (!is_action && request.method != "GET" && request.method != "HEAD")
      return done(refusal(405, ErrorKind::invalid, "use GET"));
    if (request.path == "/healthz") return done({.body = "ok\n"});
    if (std::optional<Response> file = page_file(request.path)) return done(std::move(*file));

    // So that a long listing or a slow action holds up no probe.
    const bool is_probe = request.path == "/readyz" || request.path == "/metrics";
    if (!is_probe && !request.path.starts_with("/api/"))
      return done(refusal(404, ErrorKind::invalid, "there is no such page"));
    auto& [probes, looks, actions] = lanes_;
    hand_over(is_probe ? probes : is_action ? actions : looks, std::move(request), std::move(done));
  }

  void hand_over(Lane& lane, Request request, Done done) {
    if (lane.queued == most_queued)
      return done(refusal(503, ErrorKind::overloaded, "too many requests are waiting"));
    if (!lane.thread) lane.thread = loop_->start_worker("assent-console");
    ++lane.queued;
    lane.thread->run([this, &lane, request = std::move(request), done = std::move(done)]() mutable {
      loop_->post([&lane, response = answer(request), done = std::move(done)]() mutable {
        --lane.queued;
        done(std::move(response));
      });
    });
  }

  /// On a lane's thread.
  Response answer(const Request& request) {
    try {
      if (request.path != "/readyz") return admit(request);
      return Admin{client_}.status().is_ready ? Response{.body = "ready\n"}
                                              : Response{.status = 503, .body = "not ready\n"};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::denied) return refusal(401, error.kind(), error.what());
      return refusal(error.kind() == ErrorKind::invalid ? 400 : 503, error.kind(), error.what());
    }
  }

  Response admit(const Request& request) {
    if (is_cross_site(request))
      return refusal(403, ErrorKind::denied, "other sites may not use the console");
    const bool wants_metrics = request.path == "/metrics";
    if (wants_metrics && is_on_loopback_ && names_loopback(request.header("host")))
      return metrics(client_);

    constexpr std::string_view scheme = "Bearer ";
    const std::string authorization = request.header("authorization");
    if (!absl::StartsWithIgnoreCase(authorization, std::string{scheme}))
      return refusal(401, ErrorKind::denied, "send a token, as Authorization: Bearer TOKEN");
    const Credential caller = Admin{client_}.identify(authorization.substr(scheme.size()));
    const rpc::Need need = request.method == "POST" ? rpc::Need::operating : rpc::Need::looking;
    if (const Result<> may = rpc::check_role(caller, need, request.path); !may)
      return refusal(403, ErrorKind::denied, may.failure().message);
    return wants_metrics ? metrics(client_) : call_api(client_, request, caller);
  }

  Client client_;
  bool is_on_loopback_;
  std::shared_ptr<io::Loop> loop_ = io::start_loop("assent-http");
  std::array<Lane, 3> lanes_;
  std::optional<HttpServer> http_;
};

Console::Console(Client client, std::string_view listen, const TlsOptions& tls)
    : site_{std::make_unique<Site>(std::move(client), value_or_raise(io::parse_address(listen)),
                                   tls)} {}

Console::~Console() = default;

const std::string& Console::url() const {
  return site_->url;
}

}  // namespace assent::console
