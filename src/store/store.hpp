#pragma once

// A database, behind one interface. Features write their own SQL, with parameters $1, $2 and so on.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <pawl/clock.hpp>
#include <pawl/pipeline.hpp>
#include <pawl/value.hpp>

#include "core/errors.hpp"
#include "core/relation.hpp"

namespace pawl::detail {

enum class Dialect : std::uint8_t { sqlite, postgres };

enum class Access : std::uint8_t {
  write,
  read,       // Keeps no writer waiting. It may still `load`.
  read_only,  // The database itself refuses every change.
  snapshot,   // Every statement reads the same state, and may sort more than fits into memory.
};

// Errors are classed by their code: `reject` if the data may be the cause, `unavailable` if waiting may help, and
// otherwise `fatal`. One thread uses a connection at a time, through a Tx.
class Connection {
 public:
  virtual ~Connection() = default;

  [[nodiscard]] virtual Dialect dialect() const = 0;
  // Connects if need be, and returns the store's time.
  [[nodiscard]] virtual Result<Instant> begin(Access access) = 0;
  // After `unavailable`, nobody knows whether it committed.
  [[nodiscard]] virtual Result<> commit() = 0;
  virtual void rollback() = 0;
  // False once a failure has taken the whole transaction with it.
  [[nodiscard]] virtual bool in_transaction() const = 0;
  // Makes the call under way, and all later ones, fail soon. Any thread may call it.
  virtual void interrupt() = 0;
  // Between transactions: ends the session, with its temporary tables. The next `begin` connects anew.
  virtual void close() = 0;

  // One statement of Pawl's.
  [[nodiscard]] virtual Result<Table> run(std::string_view sql, const Values& parameters) = 0;

  // The same for one that is run often and must keep to its indexes, however empty its tables once were.
  [[nodiscard]] virtual Result<Table> run_indexed(std::string_view sql, const Values& parameters) {
    return run(sql, parameters);
  }

  // The same for one whose result is of no use, and whose failure may end the transaction. It may wait, to share a
  // round trip with the next call, which then reports that failure.
  [[nodiscard]] virtual Result<> defer(std::string_view sql) {
    const Result<Table> ran = run(sql, {});
    return ran ? Result<>{} : Failure{ran.error()};
  }

  // Outside a transaction: waits a while for a sign of new jobs, and returns the queues that may have some. An empty
  // name stands for all. Signs can be lost, so they only save waiting for the next look.
  [[nodiscard]] virtual Result<std::vector<std::string>> await_news() = 0;

  // The user's SQL, which cannot end the transaction, and whose errors name its line.
  [[nodiscard]] virtual Result<Table> query(const Sql& statement, const Values& parameters) = 0;
  [[nodiscard]] virtual Result<> script(const Sql& statements) = 0;
  // Runs them for each row, with `:name` for the relation's columns. With no rows it only compiles them.
  [[nodiscard]] virtual RowResult<> each(const Sql& statements, const Relation& relation, const Batch& batch,
                                         Rows rows) = 0;

  // Lets SQL read `rows` as the relation, in the order given, until the next `load` of it or the next rollback.
  // `relation` and `batch` are borrowed until then.
  [[nodiscard]] virtual RowResult<> load(const Relation& relation, const Batch& batch, Rows rows) = 0;
  // Inserts `rows` into the columns of `table` that are named as the relation's, in the fastest way.
  [[nodiscard]] virtual RowResult<> append(const std::string& table, const Relation& relation, const Batch& batch,
                                           Rows rows) = 0;
};

class Store {
 public:
  virtual ~Store() = default;
  // Never fails: the connection is made when it is used. The store must outlive it.
  [[nodiscard]] virtual std::unique_ptr<Connection> connect() = 0;
};

struct StoreOptions {
  std::string address{};
  Clock* clock = nullptr;                       // By default PostgreSQL's own, and the system's for SQLite.
  Duration patience = std::chrono::seconds{2};  // How long to wait for a lock before answering `unavailable`.
  bool shares_sqlite = false;
  bool foreign = false;  // A SQLite file that is only read, and so is neither made nor changed to WAL mode.
};

[[nodiscard]] bool is_postgres(std::string_view address);
// Without its password.
[[nodiscard]] std::string masked(std::string address);
[[nodiscard]] std::unique_ptr<Store> open_store(const StoreOptions& options);

}  // namespace pawl::detail
