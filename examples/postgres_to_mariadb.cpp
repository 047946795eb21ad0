// Moves money from an account in PostgreSQL to one in MariaDB, all or nothing.
// Usage: postgres_to_mariadb COORDINATOR POSTGRES_URL MARIADB_URL
// The coordinator must have been started with --postgres checking=URL --mariadb savings=URL.

#include <iostream>

#include <assent/mariadb.h>
#include <assent/postgres.h>

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument{"give the coordinator's address, and two URLs"};
  assent::Client client{argv[1]};
  const assent::Postgres checking{client, "checking", argv[2]};
  const assent::MariaDb savings{client, "savings", argv[3]};

  const auto save = [&](int amount) {
    return client.atomically([&](assent::Transaction& tx) {
      savings.execute(tx, "UPDATE accounts SET balance = balance + ? WHERE name = ?", amount,
                      "alice");
      return checking
          .execute(tx,
                   "UPDATE accounts SET balance = balance - $1 WHERE name = $2 RETURNING balance",
                   amount, "alice")
          .one<int>();
    });
  };

  for (const int amount : {30, 500}) {
    try {
      const int left = save(amount);
      std::cout << "saved " << amount << ", leaving " << left << '\n';
    } catch (const assent::sql::StatementError& error) {
      if (error.sqlstate() != "23514") throw;  // The table's CHECK (balance >= 0).
      std::cout << "cannot save " << amount << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
