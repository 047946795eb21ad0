#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <assent/commit/coordinator.h>
#include <assent/rpc/server.h>
#include <assent/sql/source.h>

namespace assent::keeper {

class Keeper;

/// A keeper for each of a server's databases, and the calls that deputies make to them.
class Service {
 public:
  /// Those that are `replaced` may be other databases than had their names before. Throws `Error`.
  Service(io::Loop& loop, commit::Coordinator& coordinator, rpc::Server& server,
          const std::vector<sql::Source>& databases, const std::vector<std::string>& replaced);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

 private:
  std::map<std::string, std::unique_ptr<Keeper>> keepers_;
};

}  // namespace assent::keeper
