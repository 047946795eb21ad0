#include <assent/text.h>

#include "commands.h"
#include "output.h"

namespace assent::cli {

int list_transactions(const ToolOptions& options) {
  const std::vector<TxSummary> transactions =
      Client{options.coordinator, options.client}.transactions();
  return print(transactions, options.json);
}

int forget_transaction(const ToolOptions& options, const std::string& id) {
  const std::optional<TxId> tx = TxId::parse(id);
  if (!tx) raise(fail(ErrorKind::invalid, "{} is not a transaction id", text::quoted(id)));
  Client{options.coordinator, options.client}.forget(*tx);
  return print(Answer{}, options.json);
}

}  // namespace assent::cli
