#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/etcd_options.h>
#include <assent/io/loop.h>

namespace assent::replica {

/// etcd counts its changes. A key that does not exist last changed at zero.
enum class Revision : std::int64_t {};

/// All that a group asks of etcd. Each call ends within `patience`, and never before it returns.
/// One that fails may have taken effect, or may yet.
class Etcd {
 public:
  static constexpr std::chrono::seconds patience{1};

  /// That the key has this value; or with none, that it last changed then.
  struct Condition {
    std::string key;
    std::optional<std::string> value;
    Revision changed{};
    BOOST_DESCRIBE_CLASS(Condition, (), (key, value, changed), (), ())
  };

  /// With no `stop`, one key.
  struct Span {
    std::string start;
    std::string stop;
    /// Zero is none.
    std::int64_t limit = 0;
    bool keys_only = false;
    BOOST_DESCRIBE_CLASS(Span, (), (start, stop, limit, keys_only), (), ())
  };

  /// One atomic step. It writes only if the conditions hold, and then reads either way.
  struct Step {
    std::vector<Condition> conditions;
    std::vector<Row> puts;
    std::vector<Span> erasures;
    std::vector<Span> reads;
    BOOST_DESCRIBE_CLASS(Step, (), (conditions, puts, erasures, reads), (), ())
  };

  struct Item {
    std::string key;
    std::string value;
    Revision changed{};
    BOOST_DESCRIBE_CLASS(Item, (), (key, value, changed), (), ())
  };

  struct Answer {
    bool held = false;
    Revision revision{};
    /// For each of the reads.
    std::vector<std::vector<Item>> found;
    BOOST_DESCRIBE_CLASS(Answer, (), (held, revision, found), (), ())
  };

  virtual ~Etcd() = default;

  virtual void run(const Step& step, Callback<Answer> done) = 0;

  /// Lets go of whatever had been overwritten or erased by then.
  virtual void compact(Revision revision, Callback<> done) = 0;
};

/// A real one, through its JSON gateway. It connects when it is first used. Throws `Error`.
std::unique_ptr<Etcd> open_gateway(io::Loop& loop, const EtcdOptions& options);

}  // namespace assent::replica
