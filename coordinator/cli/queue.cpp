#include "commands.h"
#include "options.h"
#include "output.h"

namespace assent::cli {

int create_queue(const ToolOptions& options, const QueueFlags& flags) {
  Client client{options.coordinator, options.client};
  Conversations{client}.create_queue(flags.queue);
  return print(Answer{}, options.json);
}

int list_queues(const ToolOptions& options) {
  Client client{options.coordinator, options.client};
  return print(Conversations{client}.queues(), options.json);
}

int list_parked(const ToolOptions& options, const QueueFlags& flags) {
  Client client{options.coordinator, options.client};
  return print(Conversations{client}.parked(flags.queue), options.json);
}

int unpark(const ToolOptions& options, const QueueFlags& flags, Discard discard) {
  if (discard != Discard::nothing && flags.queue.starts_with(orchestration::queue_prefix))
    refuse(
        "an instance cannot go on without its messages; use assent instance resume, or terminate");
  Client client{options.coordinator, options.client};
  Conversations{client}.unpark(flags.queue, flags.group, discard);
  return print(Answer{}, options.json);
}

int expire_half_ended(const ToolOptions& options, const QueueFlags& flags) {
  Client client{options.coordinator, options.client};
  const std::int64_t count = Conversations{client}.expire_half_ended(flags.queue, flags.older_than);
  fmt::print(
      fmt::runtime(options.json ? "{{\"ok\":true,\"expired\":{}}}\n" : "dialogs cleaned up: {}\n"),
      count);
  return EXIT_SUCCESS;
}

}  // namespace assent::cli
