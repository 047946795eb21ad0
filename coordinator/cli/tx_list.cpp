#include "commands.h"
#include "output.h"

namespace assent::cli {

int list_transactions(const ToolOptions& options) {
  const std::vector<TxSummary> transactions =
      Client{options.coordinator, options.client}.transactions();
  fmt::print("{}\n", options.json ? as_json(transactions) : as_text(transactions));
  return EXIT_SUCCESS;
}

}  // namespace assent::cli
