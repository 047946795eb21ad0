#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <boost/intrusive/list.hpp>

#include <assent/sql/driver.h>

namespace assent::sql {

/// One process's connections to one database.
///
/// A wait for a connection is one that the deadlock detector cannot see. So transactions that have
/// nothing yet get only half of the connections, and the rest are there for those that others may
/// be waiting for.
class Pool {
 public:
  enum class Standing : std::uint8_t { newcomer, incumbent };

  /// A place in line, and then a connection until it is destroyed.
  class Claim : public boost::intrusive::list_base_hook<> {
   public:
    Claim(Pool& pool, Standing standing) : pool_{pool}, standing_{standing} {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// `done` may destroy the claim.
    void wait(Callback<> done);

    /// Null until it is granted.
    Connection* connection() const { return connection_.get(); }

    /// The connection has been idle, so the database may have closed it meanwhile.
    bool is_reused() const { return is_reused_; }

   private:
    friend class Pool;

    Pool& pool_;
    Standing standing_;
    std::uint64_t arrival_ = 0;
    std::uint64_t generation_ = 0;
    bool is_reused_ = false;
    Callback<> done_;
    std::unique_ptr<Connection> connection_;
  };

  /// Each new connection is used only if `check` passes it.
  using Check = std::function<void(const Whereabouts&, Callback<>)>;

  Pool(io::Loop& loop, std::shared_ptr<const Driver> driver, std::size_t size, Check check);

  /// None of the present connections will be given out again.
  void retire_all();

  /// For tasks that block.
  void run_aside(Task task);

  /// Destroying the thread, which waits for it, is left to the caller.
  std::unique_ptr<io::Worker> shut_down();

 private:
  using Queue = boost::intrusive::list<Claim>;

  Queue& queue_for(Standing standing) {
    return standing == Standing::newcomer ? newcomers_ : incumbents_;
  }
  Claim* next_in_line();
  void serve();
  void grant(Claim& claim, std::unique_ptr<Connection> connection);
  void refuse(Claim& claim, const Failure& why);
  void take_back(Claim& claim);
  void connect();
  void on_connected(Result<std::unique_ptr<Connection>> connection);
  void on_cannot_connect(const Failure& why);
  void on_stalled();
  void trim();

  io::Loop& loop_;
  std::shared_ptr<const Driver> driver_;
  std::size_t size_;
  Check check_;
  Queue newcomers_;
  Queue incumbents_;
  /// The latest to come back is last, and is given out first.
  std::vector<std::unique_ptr<Connection>> idle_;
  /// How many of those have not been needed since the last trim.
  std::size_t spare_ = 0;
  std::size_t in_use_ = 0;
  std::size_t used_by_newcomers_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t generation_ = 0;
  bool is_connecting_ = false;
  bool is_shut_down_ = false;
  io::Timer serve_;
  io::Timer pause_;
  io::Timer stall_;
  io::Timer trim_;
  io::Lifetime lifetime_;
  std::unique_ptr<io::Worker> worker_;
};

}  // namespace assent::sql
