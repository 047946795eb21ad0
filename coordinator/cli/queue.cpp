#include "options.h"
#include "output.h"
#include "program.h"

namespace assent::cli {
namespace {

struct QueueFlags {
  std::string queue;
  std::string group;
  bool all = false;
  Duration older_than = std::chrono::hours{24};
};

int create_queue(const ToolOptions& options, const QueueFlags& flags) {
  Client client = options.connect();
  Conversations{client}.create_queue(flags.queue);
  return print(Answer{}, options.json);
}

int list_queues(const ToolOptions& options) {
  Client client = options.connect();
  return print(Conversations{client}.queues(), options.json);
}

int list_parked(const ToolOptions& options, const QueueFlags& flags) {
  Client client = options.connect();
  return print(Conversations{client}.parked(flags.queue), options.json);
}

int retry_parked(const ToolOptions& options, const QueueFlags& flags) {
  Client client = options.connect();
  Conversations{client}.unpark(flags.queue, flags.group, Discard::nothing);
  return print(Answer{}, options.json);
}

int discard_parked(const ToolOptions& options, const QueueFlags& flags) {
  Client client = options.connect();
  Conversations{client}.unpark(flags.queue, flags.group,
                               flags.all ? Discard::all_messages : Discard::first_message);
  return print(Answer{}, options.json);
}

int expire_half_ended(const ToolOptions& options, const QueueFlags& flags) {
  Client client = options.connect();
  const std::int64_t count = Conversations{client}.expire_half_ended(flags.queue, flags.older_than);
  fmt::print(
      fmt::runtime(options.json ? "{{\"ok\":true,\"expired\":{}}}\n" : "dialogs cleaned up: {}\n"),
      count);
  return EXIT_SUCCESS;
}

}  // namespace

void add_queue(Program& program) {
  auto& flags = program.make<QueueFlags>();
  CLI::App& group = program.group("queue", "Look after queues");
  program.tool(group, "list", "List queues, with their depths", list_queues);
  const auto add = [&](const char* name, const char* help, decltype(&create_queue) action) {
    CLI::App& app = program.tool(group, name, help, [&flags, action](const ToolOptions& options) {
      return action(options, flags);
    });
    app.add_option("queue", flags.queue)->type_name("QUEUE")->required();
    return &app;
  };
  add("create", "Make a queue", create_queue);
  add("parked", "List the groups that are parked, and why", list_parked);
  CLI::App* const retry = add("retry", "Put a parked group back to work", retry_parked);
  CLI::App* const discard =
      add("discard", "The same, without the message that failed", discard_parked);
  for (CLI::App* app : {retry, discard})
    app->add_option("group", flags.group)->type_name("GROUP")->required();
  discard->add_flag("--all", flags.all, "Without any of its messages");
  add_duration(
      *add("expire", "Clean up half-ended dialogs that have no data left", expire_half_ended),
      "--older-than", flags.older_than, "How long they must have been so");
}

}  // namespace assent::cli
