// The calls that the page makes. Each list is cut short, so that no request is long.

#include <assent/admin.h>
#include <assent/client/asking.h>
#include <assent/console/json.h>
#include <assent/conversations.h>
#include <assent/logging.h>
#include <assent/orchestrations.h>
#include <assent/rpc/operator_messages.h>
#include <assent/text.h>

#include "routes.h"

namespace assent::console {
namespace {

constexpr std::size_t most_rows = 200;
constexpr int most_instance_pages = 25;

class Api {
 public:
  Api(Client& client, const Request& request) : client_{client}, request_{request} {}

  json::value look(const std::string& name) const {
    if (name == "status") return to_json(admin_.status());
    if (name == "transactions") return transactions();
    if (name == "transaction") return to_json(admin_.show(parse_id(given("id"))));
    if (name == "leases") return some_of(ask(rpc::ListLeases{}));
    if (name == "queues") return some_of(ask(rpc::ListQueues{}));
    if (name == "parked") return some_of(ask(rpc::ListParked{given("queue")}));
    if (name == "orchestrations") return json::value_from(flows_.names());
    if (name == "outline") return to_json(flows_.outline(given("orchestration")));
    if (name == "instances") return instances();
    if (name == "instance") return to_full_json(flows_.show(given("orchestration"), given("id")));
    refuse("there is nothing of that name to GET");
  }

  void act(const std::string& name) const {
    if (name == "resolve") {
      return admin_.resolve(parse_id(given("id")),
                            parse_enum<Outcome>(given("outcome")).value_or(Outcome::unknown));
    }
    if (name == "forget") return admin_.forget(parse_id(given("id")));
    if (name == "retry")
      return Conversations{client_}.unpark(given("queue"), given("group"), Discard::nothing);
    if (name != "resume") refuse("there is nothing of that name to POST");
    if (!flows_.resume(given("orchestration"), given("id"))) refuse("it is not suspended");
  }

 private:
  [[noreturn]] static void refuse(std::string why) { raise({ErrorKind::invalid, std::move(why)}); }

  const std::string& given(const std::string& parameter) const {
    if (!request_.parameters.contains(parameter)) refuse("the request lacks " + parameter);
    return request_.parameters.at(parameter);
  }

  template <class Call>
  typename Call::Reply ask(const Call& call) const {
    return client::ask_and_wait(client_.agent(), call);
  }

  template <class Item>
  static json::value some_of(std::vector<Item> items, bool has_more = false) {
    has_more = has_more || items.size() > most_rows;
    items.resize(std::min(items.size(), most_rows));
    return json::object{{"items", to_json(items)}, {"more", has_more}};
  }

  /// The oldest of the first page, which has those of the oldest connections.
  json::value transactions() const {
    std::vector<TxSummary> page = ask(rpc::ListTransactions{.with_work = true});
    std::ranges::sort(page, {}, [](const TxSummary& tx) { return std::pair{-tx.age, tx.tx}; });
    return some_of(std::move(page));
  }

  json::value instances() const {
    rpc::ListInstances call{given("orchestration"), parse_enum<InstanceStatus>(given("status"))};
    std::vector<Instance> found;
    for (int pages = 0; pages < most_instance_pages && found.size() <= most_rows; ++pages) {
      rpc::InstancePage page = ask(call);
      std::ranges::move(page.instances, std::back_inserter(found));
      if (!page.resume) return some_of(std::move(found));
      call.resume = *page.resume;
    }
    return some_of(std::move(found), true);
  }

  Client& client_;
  const Request& request_;
  Admin admin_{client_};
  Orchestrations flows_{client_};
};

}  // namespace

Response call_api(Client& client, const Request& request, const Credential& caller) {
  const auto reply = [](const json::value& body) {
    return Response{200, "application/json", json::serialize(body)};
  };
  const std::string name = request.path.substr(std::string_view{"/api/"}.size());
  if (request.method != "POST")
    return reply(name == "credential" ? to_json(caller) : Api{client, request}.look(name));

  Api{client, request}.act(name);
  std::string what;
  for (const auto& [key, value] : request.parameters)
    what += fmt::format(" {}={}", text::quoted(key), text::quoted(value));
  logging::info("\"{}\" used the console to {}{}", caller.name, name, what);
  return reply(json::object{{"ok", true}});
}

}  // namespace assent::console
