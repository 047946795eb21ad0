#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <assent/client.h>

#include "http.h"

/// What the console serves, once a request has been let in. All but `page_file` may block and
/// throw.
namespace assent::console {

std::optional<Response> page_file(std::string_view path);

/// In Prometheus's text format.
Response metrics(Client& client);

/// A GET looks, and a POST acts.
Response call_api(Client& client, const Request& request, const Credential& caller);

}  // namespace assent::console
