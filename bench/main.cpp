#include <CLI/CLI.hpp>

#include "peer.h"
#include "workload.h"

namespace assent::bench {
int run(int argc, char** argv) {
  CLI::App app;
  std::string workload, name, coordinator; ClientOptions client; int clients = 1, in_flight = 0; bool embedded = false, peer=false; double seconds = 3;
  app.add_option("workload", workload); app.add_option("--name", name); app.add_option("--coordinator", coordinator); app.add_option("--token-file", client.token_file);
  app.add_option("--clients", clients); app.add_option("--in-flight", in_flight); app.add_flag("--embedded", embedded); app.add_flag("--peer", peer); app.add_option("--seconds", seconds);
  CLI11_PARSE(app, argc, argv);
  if (workload == "participant") return run_participant(name, coordinator, client);
  auto time = std::chrono::milliseconds{int(seconds*1000)};
  if (peer) { Bitronix b{workload}; for (int c : {1,1,4,16,16,64,64}) { auto m = b.measure(c, time); fmt::print("{} {:.0f}/s p50 {:.0f} p99 {:.0f}\n", c, m.per_second, m.p50_us, m.p99_us);} return 0; }
  auto pl = embedded ? Placement::embedded : Placement::separate_processes;
  auto w = workload == "commit" ? make_commit(pl) : make_transfer(pl, 100000);
  auto m = measure(*w, in_flight ? Load{Load::Style::in_flight, in_flight} : Load{Load::Style::clients, clients}, time);
  w->verify(m.operations);
  fmt::print("{:.0f}/s p50 {:.0f} p99 {:.0f}\n", m.per_second, m.p50_us, m.p99_us);
  return 0;
}
}
int main(int argc, char** argv) { try { return assent::bench::run(argc, argv);} catch (const std::exception& e) { puts(e.what()); return 1; } }
