#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <assent/dialogs.h>
#include <assent/instances.h>
#include <assent/leases.h>
#include <assent/server.h>
#include <assent/store_server.h>

/// The subcommands of `assent`. Each returns its exit code, or throws.
namespace assent::cli {

/// What every tool needs to reach a coordinator and print its answers.
struct ToolOptions {
  std::string coordinator{default_coordinator};
  ClientOptions client;
  bool json = false;
};

struct ServeOptions {
  std::filesystem::path data = "assent-data";
  std::string http;
  ServerOptions server{.listen = "127.0.0.1:7460"};
};

struct LeaseFlags {
  std::string key;
  std::optional<std::string> owner;
  LeaseOptions options;
  std::vector<std::string> command;
  std::string reason;
};

struct QueueFlags {
  std::string queue;
  std::string group;
  bool all = false;
  Duration older_than = std::chrono::hours{24};
};

struct InstanceFlags {
  std::string orchestration;
  std::optional<std::string> id;
  /// The filters.
  bool all = false;
  std::optional<InstanceStatus> status;
  std::string at;
  std::string prefix;
  std::string reason = "by an operator";
};

int serve(const ServeOptions& options);
int store(StoreServerOptions options);
/// With no script, reads standard input.
int shell(const ToolOptions& options, const std::filesystem::path& script,
          const std::vector<sql::Source>& databases);
int list_transactions(const ToolOptions& options);
int forget_transaction(const ToolOptions& options, const std::string& id);
int list_leases(const ToolOptions& options);
int break_lease(const ToolOptions& options, const LeaseFlags& flags);
int run_under_lease(const ToolOptions& options, const LeaseFlags& flags);
int create_queue(const ToolOptions& options, const QueueFlags& flags);
int list_queues(const ToolOptions& options);
int list_parked(const ToolOptions& options, const QueueFlags& flags);
int unpark(const ToolOptions& options, const QueueFlags& flags, Discard discard);
int expire_half_ended(const ToolOptions& options, const QueueFlags& flags);
int list_instances(const ToolOptions& options, const InstanceFlags& flags);
int show_instance(const ToolOptions& options, const InstanceFlags& flags);
int resume_instances(const ToolOptions& options, const InstanceFlags& flags);
int terminate_instances(const ToolOptions& options, const InstanceFlags& flags);
int demo();

}  // namespace assent::cli
