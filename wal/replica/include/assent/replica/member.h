#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <assent/limits.h>
#include <assent/replica/etcd.h>
#include <assent/wal/node.h>

/// One server on several machines. docs/design.md has the protocol.
namespace assent::replica {

struct Settings {
  std::string group;
  /// As for `wal::Log`.
  std::string owner;
  io::Address listen;
  /// What the other nodes dial, and call it, if not `listen`.
  std::optional<io::Address> advertise;
  /// The same on all nodes.
  std::string credential;
  io::ServerTls tls;
  io::ClientTls trust;
  /// How much of the log etcd keeps for a node that is absent, and four times that for a slow one.
  std::int64_t kept_bytes = 128 * limits::mib;
};

struct Station;
struct Term;
class Follower;
class Leader;
class Standby;

/// A node of a group. It keeps a copy of the leader's data, and when it is elected itself, runs the
/// server on that. Losing the lead is a crash to the server, which is destroyed.
class Member final : public wal::Daemon {
 public:
  /// Makes the server, listening at the address.
  using Build =
      std::function<std::unique_ptr<wal::Node>(std::unique_ptr<wal::Disk>, const io::Address&)>;

  /// Throws `Error` if it cannot listen, or the disk is another server's.
  Member(io::Loop& loop, std::unique_ptr<wal::Disk> disk, std::unique_ptr<Etcd> etcd,
         Settings settings, Build build);
  ~Member() override;

  /// A leader then resigns, so that its successor need not wait.
  void drain(Task done) override;

  /// To the server, on whichever node it is.
  rpc::Route route() const override;
  rpc::Route route_to_this_node() const;

  const io::Address& address() const;

  /// Null unless it leads.
  const wal::Node* server() const { return server_.get(); }

 private:
  void follow();
  void lead(const Term& term);
  void step_down(const std::string& why);
  void resign();
  rpc::Dial while_alive(std::function<rpc::Dial()> choose) const;

  std::unique_ptr<Station> station_;
  Build build_;
  std::unique_ptr<Standby> standby_;
  std::unique_ptr<Follower> follower_;
  std::unique_ptr<Leader> leader_;
  std::unique_ptr<wal::Node> server_;
  Task drained_;
  io::Timer resignation_;
  std::shared_ptr<Nothing> alive_ = std::make_shared<Nothing>();
};

}  // namespace assent::replica
