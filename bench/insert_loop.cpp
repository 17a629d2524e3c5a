// The peer for appends to SQLite: one prepared INSERT for each row, over values that are already in memory, in synced
// transactions of 10,000. Prints the seconds that the loop took. Usage: bench_insert_loop ROWS DATABASE

#include <sqlite3.h>

#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

struct Order {
  std::string event_id;
  std::string city;
  std::string status;
  std::int64_t amount = 0;
};

void bind(sqlite3_stmt* statement, int index, const std::string& text) {
  sqlite3_bind_text(statement, index, text.data(), static_cast<int>(text.size()), SQLITE_STATIC);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  std::vector<Order> orders;
  std::ifstream rows{arguments[1]};
  for (Order order; rows >> order.event_id >> order.city >> order.status >> order.amount;) orders.push_back(order);

  const auto begun = std::chrono::steady_clock::now();
  sqlite3* database = nullptr;
  sqlite3_stmt* insert = nullptr;
  const auto execute = [&database](const char* sql) {
    return sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK;
  };
  bool fine = sqlite3_open_v2(arguments[2], &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                              nullptr) == SQLITE_OK &&
              execute(
                  "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                  "CREATE TABLE orders (event_id text, city text, status text, amount int) STRICT; BEGIN") &&
              sqlite3_prepare_v2(database, "INSERT INTO orders VALUES (?, ?, ?, ?)", -1, &insert, nullptr) == SQLITE_OK;
  for (std::size_t i = 0; fine && i < orders.size(); ++i) {
    bind(insert, 1, orders[i].event_id);
    bind(insert, 2, orders[i].city);
    bind(insert, 3, orders[i].status);
    sqlite3_bind_int64(insert, 4, orders[i].amount);
    fine = sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK &&
           ((i + 1) % 10'000 != 0 || execute("COMMIT; BEGIN"));
  }
  if (!fine || !execute("COMMIT")) {
    std::cerr << sqlite3_errmsg(database) << '\n';
    return 1;
  }
  sqlite3_finalize(insert);
  sqlite3_close(database);
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count() << '\n';
}
