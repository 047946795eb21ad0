// Whatever a log's records hold, the coordinator starts, or refuses with an error.

#include <assent/errors.h>
#include <assent/sim/simulation.h>

#include "fuzz.h"

void fuzz(std::string_view input) {
  using namespace assent;
  if (input.empty()) return;
  sim::Simulation sim{{}};
  sim.crash(sim::Simulation::coordinator);

  // The first byte says whether the rest is a whole pack, one record's body, or one of the rows.
  const std::size_t choice = static_cast<unsigned char>(input[0]) % 6;
  std::string bytes{input.substr(1)};
  if (choice == 1 || choice == 2) {
    const wal::Record record{wal::RecordId{1}, choice == 1 ? "d" : "smain/", bytes};
    bytes.clear();
    rpc::Encoder pack{bytes};
    pack.field(1, std::vector{record});
    pack.stop();
  }
  const std::string pack_key = 'j' + wal::ordered(0);
  const std::array<std::string, 6> keys{pack_key, pack_key, pack_key, "header", "epoch", "rmain"};
  sim.storage(sim::Simulation::coordinator).rows[keys.at(choice)] = bytes;

  try {
    sim.restart(sim::Simulation::coordinator);
  } catch (const Error&) {
    return;
  }
  sim.run_for(std::chrono::seconds{2});
}
