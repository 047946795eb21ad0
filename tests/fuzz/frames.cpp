// Whatever one connection sends, the coordinator goes on serving another.

#include <absl/strings/str_split.h>

#include <assent/sim/simulation.h>

#include "../support/calls.h"
#include "fuzz.h"

namespace {

using namespace assent;
using namespace std::chrono_literals;

std::string frame(std::string_view method, std::string_view arguments) {
  std::string header;
  rpc::Encoder{header}.header(method, rpc::TMessageType::T_CALL, 0);
  return rpc::encode(header.append(arguments));
}

/// The first byte says whether the rest is raw bytes, follows a hello, or is the arguments of
/// calls, each led by a byte that picks the method.
std::string bytes_to_send(std::string_view input) {
  std::vector<std::string_view> methods;
  boost::mp11::mp_for_each<rpc::AllCalls>(
      [&](const auto& call) { methods.push_back(call.method); });
  const int mode = input.empty() ? 0 : static_cast<unsigned char>(input[0]) % 4;
  const std::string rest{input.substr(input.empty() ? 0 : 1)};
  std::string bytes =
      mode == 0 ? "" : frame("hello", rpc::encode(rpc::Hello{1, sim::Simulation::credential}));
  if (mode < 2) return bytes + rest;
  const std::vector<std::string> calls = absl::StrSplit(rest, '\xfe', absl::SkipEmpty{});
  for (const std::string& call : calls)
    bytes +=
        frame(methods.at(static_cast<unsigned char>(call[0]) % methods.size()), call.substr(1));
  return bytes;
}

}  // namespace

void fuzz(std::string_view input) {
  sim::Simulation sim{{}};
  sim.add_application("app");
  std::unique_ptr<io::Stream> connection;
  sim.machine("app").dial({sim::Simulation::coordinator, sim::Simulation::port},
                          [&](Result<std::unique_ptr<io::Stream>> stream) {
                            std::string bytes = bytes_to_send(input);
                            connection = std::move(*stream);
                            connection->write(bytes);
                          });
  sim.run_for(2s);
  connection.reset();
  sim.run_for(2s);
  require(sim.ask("app", rpc::Commit{sim.agent("app").try_mint().value()})->outcome ==
          Outcome::committed);
}
