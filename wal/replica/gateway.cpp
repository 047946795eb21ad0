// etcd's JSON gateway. Bytes are in base64, 64-bit numbers are strings, and what is false, zero or
// empty may be left out.

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <boost/json.hpp>

#include <assent/errors.h>
#include <assent/io/private_file.h>
#include <assent/replica/etcd.h>
#include <assent/text.h>

#include "http_client.h"

namespace assent::replica {
namespace {

namespace json = boost::json;

HttpClient::Endpoint endpoint_at(const std::string& given, const EtcdOptions& options) {
  const std::string url = absl::AsciiStrToLower(std::string{text::trimmed(given)});
  const bool has_tls = url.starts_with("https://");
  std::string_view place = url;
  if (has_tls || url.starts_with("http://")) place.remove_prefix(url.find("//") + 2);
  if (place.ends_with('/')) place.remove_suffix(1);
  if (place.contains('@'))
    raise({ErrorKind::invalid,
           "etcd's URL takes no user or password (--etcd-user, --etcd-password-file)"});

  const Result<io::Address> address = io::parse_address(place);
  if (!address)
    raise(fail(ErrorKind::invalid, "{} is not a URL like https://etcd1:2379 (--etcd)",
               text::quoted(given)));
  if (has_tls) return {*address, io::ClientTls{options.tls, "--etcd"}};
  if (!options.tls.ca.empty() || !options.tls.certificate.empty())
    raise(fail(ErrorKind::invalid, "{} has no use for certificates; write https:// (--etcd)",
               text::quoted(given)));
  // Connections are checked too, so no name need be looked up here.
  if (address->host != "localhost" && address->host != "::1" && !address->host.starts_with("127."))
    raise(fail(ErrorKind::invalid,
               "{} is beyond loopback, and would be sent all the data; use https:// (--etcd)",
               text::quoted(given)));
  return {*address};
}

std::vector<HttpClient::Endpoint> endpoints_of(const EtcdOptions& options) {
  std::vector<HttpClient::Endpoint> endpoints;
  for (const std::string& url : std::vector<std::string>(absl::StrSplit(options.urls, ',')))
    endpoints.push_back(endpoint_at(url, options));
  return endpoints;
}

std::optional<json::object> login_of(const EtcdOptions& options) {
  if (options.user.empty() != options.password_file.empty())
    raise({ErrorKind::invalid,
           "etcd needs both a user and a password (--etcd-user, --etcd-password-file)"});
  if (options.user.empty()) return std::nullopt;
  return json::object{
      {"name", options.user},
      {"password",
       value_or_raise(io::read_secret(
           options.password_file, "name the file with etcd's password (--etcd-password-file)"))}};
}

// Requests

json::object to_json(const Etcd::Condition& condition) {
  json::object compare{{"key", absl::Base64Escape(condition.key)},
                       {"target", condition.value ? "VALUE" : "MOD"}};
  if (condition.value) compare["value"] = absl::Base64Escape(*condition.value);
  if (!condition.value)
    compare["mod_revision"] = std::to_string(std::to_underlying(condition.changed));
  return compare;
}

json::object to_json(const Etcd::Span& span) {
  json::object range{{"key", absl::Base64Escape(span.start)},
                     {"range_end", absl::Base64Escape(span.stop)}};
  if (span.limit > 0) range["limit"] = std::to_string(span.limit);
  if (span.keys_only) range["keys_only"] = true;
  return range;
}

json::object to_json(const Etcd::Step& step) {
  json::array conditions;
  json::array actions;
  json::array reads;
  const auto add = [](json::array& list, const char* kind, json::object request) {
    list.emplace_back(json::object{}).as_object()[kind] = std::move(request);
  };
  for (const Etcd::Condition& condition : step.conditions) conditions.push_back(to_json(condition));
  for (const Row& row : step.puts)
    add(actions, "request_put",
        {{"key", absl::Base64Escape(row.key)}, {"value", absl::Base64Escape(row.value)}});
  for (const Etcd::Span& span : step.erasures) add(actions, "request_delete_range", to_json(span));
  for (const Etcd::Span& span : step.reads) add(reads, "request_range", to_json(span));
  actions.insert(actions.end(), reads.begin(), reads.end());
  return {{"compare", std::move(conditions)},
          {"success", std::move(actions)},
          {"failure", std::move(reads)}};
}

// Replies. These throw if one is not as expected.

const json::value& field(const json::value& object, std::string_view name,
                         const json::value& otherwise) {
  const json::value* const found = object.as_object().if_contains(name);
  return found != nullptr ? *found : otherwise;
}

const json::value no_text = "";
const json::value no_items = json::array{};

std::string bytes_in(const json::value& object, std::string_view name) {
  const json::string& encoded = field(object, name, no_text).as_string();
  std::string bytes;
  if (!absl::Base64Unescape({encoded.data(), encoded.size()}, &bytes))
    throw std::runtime_error{"bad base64"};
  return bytes;
}

Revision revision_in(const json::value& object, std::string_view name) {
  return Revision{text::parse_integer<std::int64_t>(object.at(name).as_string()).value()};
}

Etcd::Answer answer_in(const json::value& reply, std::size_t reads) {
  Etcd::Answer answer{field(reply, "succeeded", no_text) == true,
                      revision_in(reply.at("header"), "revision")};
  for (const json::value& response : field(reply, "responses", no_items).as_array()) {
    if (!response.as_object().contains("response_range")) continue;
    std::vector<Etcd::Item>& items = answer.found.emplace_back();
    for (const json::value& item : field(response.at("response_range"), "kvs", no_items).as_array())
      items.push_back(
          {bytes_in(item, "key"), bytes_in(item, "value"), revision_in(item, "mod_revision")});
  }
  if (answer.found.size() != reads) throw std::runtime_error{"a read is missing"};
  return answer;
}

Failure refusal_in(const HttpClient::Response& response) {
  json::error_code error;
  const json::value body = json::parse(response.body, error);
  const json::value& message = body.is_object() ? field(body, "message", no_text) : no_text;
  const std::string said = text::printable(text::trimmed(message.is_string() && message != no_text
                                                             ? std::string_view{message.as_string()}
                                                             : response.body));
  const bool is_denial = response.status == 401 || response.status == 403 ||
                         absl::StrContains(said, "auth") || absl::StrContains(said, "user name");
  return fail(is_denial ? ErrorKind::denied : ErrorKind::unavailable, "etcd says: {}{}", said,
              is_denial ? " (--etcd-user, --etcd-password-file)" : "");
}

class Gateway final : public Etcd {
 public:
  Gateway(io::Loop& loop, const EtcdOptions& options)
      : login_{login_of(options)}, http_{loop, endpoints_of(options), patience} {}

  void run(const Step& step, Callback<Answer> done) override {
    call(
        "/v3/kv/txn", to_json(step),
        [reads = step.reads.size()](const json::value& reply) { return answer_in(reply, reads); },
        std::move(done));
  }

  void compact(Revision revision, Callback<> done) override {
    call(
        "/v3/kv/compaction", {{"revision", std::to_string(std::to_underlying(revision))}},
        [](const json::value&) { return Nothing{}; }, std::move(done));
  }

 private:
  template <class T, class Read>
  void call(const char* path, json::object request, Read read, Callback<T> done) {
    if (!login_ || !token_.empty()) return post(path, request, read, std::move(done));
    const auto token_in = [](const json::value& reply) {
      return text::printable(reply.at("token").as_string());
    };
    post<std::string>("/v3/auth/authenticate", *login_, token_in,
                      [this, path, request = std::move(request), read,
                       done = std::move(done)](Result<std::string> token) mutable {
                        if (!token) return done(token.failure());
                        token_ = std::move(*token);
                        post(path, request, read, std::move(done));
                      });
  }

  template <class T, class Read>
  void post(const char* path, const json::object& request, Read read, Callback<T> done) {
    http_.post(
        path, token_, json::serialize(request),
        [this, read, done = std::move(done)](const Result<HttpClient::Response>& response) mutable {
          Result<T> result = interpret<T>(response, read);
          if (!result && result.failure().kind == ErrorKind::denied) token_.clear();
          done(std::move(result));
        });
  }

  template <class T, class Read>
  static Result<T> interpret(const Result<HttpClient::Response>& response, Read read) {
    if (!response)
      return fail(ErrorKind::unavailable, "cannot reach etcd at {}", response.failure().message);
    if (response->status != 200) return refusal_in(*response);
    try {
      return read(json::parse(response->body));
    } catch (const std::exception& error) {
      return fail(ErrorKind::unavailable, "etcd's answer is unreadable: {}", error.what());
    }
  }

  std::optional<json::object> login_;
  std::string token_;
  HttpClient http_;
};

}  // namespace

std::unique_ptr<Etcd> open_gateway(io::Loop& loop, const EtcdOptions& options) {
  return std::make_unique<Gateway>(loop, options);
}

}  // namespace assent::replica
