#include "../wire.h"
#include "../workload.h"

namespace assent::bench {
namespace {

constexpr const char* take_next = R"(
  WITH next AS (
    SELECT messages.id, grp, state FROM messages JOIN groups ON groups.id = grp
    ORDER BY messages.id LIMIT 1 FOR UPDATE OF groups, messages SKIP LOCKED)
  DELETE FROM messages USING next WHERE messages.id = next.id RETURNING next.grp, state, body)";

/// The `conversation` workload on tables, in two round trips with prepared statements.
class PostgresQueue final : public Workload {
 public:
  explicit PostgresQueue(int clients) {
    server_.create("queue");
    server_.connect("queue")->query(fmt::format(R"(
      CREATE TABLE groups (id int PRIMARY KEY, state bigint) WITH (fillfactor = 50);
      CREATE TABLE messages (id bigserial PRIMARY KEY, grp int, body text);
      INSERT INTO groups SELECT generate_series(0, {0} - 1), 0;
      INSERT INTO messages (grp, body) SELECT n % {0}, repeat('x', {1}) FROM generate_series(0, 2 * {0} - 1) n;
      ANALYZE)",
                                                conversation_groups, conversation_bytes));
    const std::vector statements{"BEGIN", take_next, "UPDATE groups SET state = $2 WHERE id = $1",
                                 "INSERT INTO messages (grp, body) VALUES ($1::int # 1, $2)",
                                 "COMMIT"};
    for (int client = 0; client < clients; ++client) wires_.put({server_.url("queue"), statements});
  }

  void run(Random& /*random*/) override {
    Wire wire = wires_.take();
    const Wire::Answer next = wire.pipeline({{0}, {1}});
    if (PQntuples(next.get()) != 1) throw std::runtime_error{"the peer's queue ran dry"};
    const char* const group = PQgetvalue(next.get(), 0, 0);
    const std::string state = std::to_string(std::stoll(PQgetvalue(next.get(), 0, 1)) + 1);
    wire.pipeline({{2, {group, state.c_str()}}, {3, {group, PQgetvalue(next.get(), 0, 2)}}, {4}});
    wires_.put(std::move(wire));
  }

 private:
  /// A queue's table fills with dead rows, so it is vacuumed as often as can be, and never scanned.
  local::DatabaseServer server_{
      local::DatabaseServer::Kind::postgres,
      {"shared_buffers=512MB", "autovacuum_naptime=1", "enable_seqscan=off", "jit=off"}};
  Rack<Wire> wires_;
};

}  // namespace

std::unique_ptr<Workload> make_postgres_queue(int clients) {
  return std::make_unique<PostgresQueue>(clients);
}

}  // namespace assent::bench
