#include <algorithm>

#include "options.h"
#include "output.h"
#include "program.h"

namespace assent::cli {
namespace {

struct InstanceFlags {
  std::string orchestration;
  std::optional<std::string> id;
  /// The filters.
  bool all = false;
  std::optional<InstanceStatus> status;
  std::string at;
  std::string prefix;
  std::string reason = "by an operator";
  std::string event_type;
  std::string event_key;
};

std::vector<ListedInstance> matching(const Orchestrations& flows, const InstanceFlags& flags,
                                     std::optional<InstanceStatus> status) {
  std::vector<ListedInstance> found;
  for (const std::string& name :
       flags.orchestration.empty() ? flows.names() : std::vector{flags.orchestration}) {
    flows.list(name, status, [&](const Instance& instance) {
      if (instance.id.starts_with(flags.prefix) &&
          (flags.at.empty() || std::ranges::contains(instance.position, flags.at)))
        found.push_back({name, instance});
    });
  }
  return found;
}

/// Does `change(id)` to the instance that is named, or else to all that match, and counts.
int change_instances(const ToolOptions& options, const InstanceFlags& flags, const char* verb,
                     std::optional<InstanceStatus> status,
                     absl::FunctionRef<bool(const Orchestrations&, const std::string&)> change) {
  const bool has_filter = flags.all || flags.status || !flags.at.empty() || !flags.prefix.empty();
  if (flags.id.has_value() == has_filter)
    refuse("give either an instance's id, or some of --all, --status, --at and --prefix");
  Client client = options.connect();
  const Orchestrations flows{client};
  std::int64_t count = 0;
  bool has_failed = false;
  if (flags.id) {
    if (!change(flows, *flags.id))
      refuse("the instance {} cannot be {}: it is {}", text::quoted(*flags.id), verb,
             name_of(flows.show(flags.orchestration, *flags.id).status));
    count = 1;
  } else {
    for (const ListedInstance& each : matching(flows, flags, status)) {
      try {
        count += !each.instance.has_ended() && change(flows, each.instance.id) ? 1 : 0;
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::unavailable) throw;
        fmt::print(stderr, "assent: {}: {}\n", text::quoted(each.instance.id), error.what());
        has_failed = true;
      }
    }
  }
  fmt::print(fmt::runtime(options.json ? "{{\"ok\":{2},\"{0}\":{1}}}\n" : "instances {0}: {1}\n"),
             verb, count, !has_failed);
  return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int list_instances(const ToolOptions& options, const InstanceFlags& flags) {
  Client client = options.connect();
  return print(matching(Orchestrations{client}, flags, flags.status), options.json);
}

int show_instance(const ToolOptions& options, const InstanceFlags& flags) {
  Client client = options.connect();
  return print(Answer{Orchestrations{client}.show(flags.orchestration, flags.id.value())},
               options.json);
}

int list_events(const ToolOptions& options, const InstanceFlags& flags) {
  Client client = options.connect();
  return print(Orchestrations{client}.events(flags.orchestration), options.json);
}

int drop_events(const ToolOptions& options, const InstanceFlags& flags) {
  Client client = options.connect();
  Orchestrations{client}.drop_events(flags.orchestration, flags.event_type, flags.event_key);
  return print(Answer{}, options.json);
}

int resume_instances(const ToolOptions& options, const InstanceFlags& flags) {
  return change_instances(options, flags, "resumed",
                          flags.status.value_or(InstanceStatus::suspended),
                          [&](const Orchestrations& flows, const std::string& id) {
                            return flows.resume(flags.orchestration, id);
                          });
}

int terminate_instances(const ToolOptions& options, const InstanceFlags& flags) {
  return change_instances(options, flags, "terminated", flags.status,
                          [&](const Orchestrations& flows, const std::string& id) {
                            return flows.terminate(flags.orchestration, id, flags.reason);
                          });
}

}  // namespace

json::object to_json(const ListedInstance& listed) {
  json::object object = console::to_json(listed.instance);
  object["orchestration"] = listed.orchestration;
  return object;
}

void add_instance(Program& program) {
  auto& flags = program.make<InstanceFlags>();
  CLI::App& group = program.group("instance", "Look after instances of orchestrations");
  const auto add = [&](const char* name, const char* help, decltype(&list_instances) action) {
    CLI::App& app = program.tool(group, name, help, [&flags, action](const ToolOptions& options) {
      return action(options, flags);
    });
    app.add_option("orchestration", flags.orchestration)
        ->type_name("ORCHESTRATION")
        ->required(action != list_instances);
    if (action == show_instance || action == list_events || action == drop_events) return &app;
    add_choice(app, "--status", flags.status, "running, suspended, finished or terminated")
        ->type_name("STATUS");
    app.add_option("--at", flags.at, "Only those that are in this shape")->type_name("SHAPE");
    app.add_option("--prefix", flags.prefix, "Only those whose ids start so");
    return &app;
  };
  add("list", "List instances", list_instances);
  add("show", "Show one's state, position, attempts and recent events", show_instance)
      ->add_option("id", flags.id)
      ->type_name("ID")
      ->required();
  add("events", "List the events that no instance has taken", list_events);
  CLI::App* const drop = add("drop-events", "Discard those of one type and key", drop_events);
  drop->add_option("type", flags.event_type)->type_name("TYPE")->required();
  drop->add_option("key", flags.event_key)->type_name("KEY")->required();
  CLI::App* const resume = add("resume", "Run suspended ones again", resume_instances);
  CLI::App* const terminate =
      add("terminate", "End them, and compensate nothing", terminate_instances);
  for (CLI::App* app : {resume, terminate}) {
    app->add_option("id", flags.id, "Or else give filters")->type_name("ID");
    app->add_flag("--all", flags.all, "With no other filter");
  }
  terminate->add_option("--reason", flags.reason, "To show with them");
}

}  // namespace assent::cli
