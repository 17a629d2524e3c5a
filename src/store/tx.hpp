#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/check.hpp"
#include "store/store.hpp"

namespace pawl::detail {

struct ColumnInfo {
  std::string name;
  std::string type;  // As SQL would spell it.
};

// By its exact name if one has that, and else whatever its letter case. Null if there is none.
[[nodiscard]] const ColumnInfo* find_column(const std::vector<ColumnInfo>& columns, const std::string& name);

// A transaction. It rolls back unless committed.
class Tx {
 public:
  [[nodiscard]] static Result<Tx> begin(Connection& connection, Access access = Access::write);
  Tx(Tx&& other) noexcept;
  Tx& operator=(Tx&&) = delete;
  ~Tx();

  [[nodiscard]] Result<> commit();

  // For the user's SQL, and for loading batches.
  [[nodiscard]] Connection& connection() const { return *connection_; }
  [[nodiscard]] Dialect dialect() const { return connection_->dialect(); }
  [[nodiscard]] Instant now() const { return now_; }
  // No two transactions of a process have the same.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  [[nodiscard]] Result<Table> query(std::string_view sql, const Values& parameters = {}) {
    return connection_->run(sql, parameters);
  }
  [[nodiscard]] Result<Table> indexed(std::string_view sql, const Values& parameters = {}) {
    return connection_->run_indexed(sql, parameters);
  }
  // Adds rows of one width to `target`, which is a table's name and its columns in brackets. `ending` may be an ON
  // CONFLICT clause.
  [[nodiscard]] Result<> insert(std::string_view target, std::span<const Values> rows, std::string_view ending = {});
  // Returns how many rows it changed.
  [[nodiscard]] Result<std::int64_t> execute(std::string_view sql, const Values& parameters = {});
  // The first value of the first row, or NULL.
  [[nodiscard]] Result<Value> value(std::string_view sql, const Values& parameters = {});
  // The first value of each row.
  [[nodiscard]] Result<std::vector<std::string>> texts(std::string_view sql, const Values& parameters = {});
  // Of `rows`, those whose `_seq` the statement returns.
  [[nodiscard]] Result<RowList> select_rows(const Sql& statement, const Batch& batch, Rows rows);

  // Waits until no other transaction holds `name`. On SQLite a writer is alone already.
  [[nodiscard]] Result<> lock(std::string_view name);
  // The same, but the wait may come only with the next statement, and failing to get it ends the transaction.
  [[nodiscard]] Result<> lock_before_next(std::string_view name);
  // As `lock` without waiting. Returns whether it is held now.
  [[nodiscard]] Result<bool> try_lock(std::string_view name);
  // The same beside others that share it.
  [[nodiscard]] Result<bool> try_share(std::string_view name);
  // Once this commits, `await_news` gives `queue` on every connection. SQLite's do so after any change.
  [[nodiscard]] Result<> announce(std::string_view queue);
  // None if there is no such table.
  [[nodiscard]] Result<std::vector<ColumnInfo>> columns_of(const std::string& table);
  [[nodiscard]] Result<std::vector<std::string>> primary_key_of(const std::string& table);

  // Runs `work`, and undoes it if it fails or is only a trial.
  template <class Work>
  [[nodiscard]] std::invoke_result_t<Work> savepoint(const Work& work, bool trial = false) {
    PAWL_TRY(connection_->defer("SAVEPOINT pawl"));
    auto result = work();
    if (!result && !connection_->in_transaction()) return result;
    if (!result || trial) PAWL_TRY(execute("ROLLBACK TO pawl"));
    PAWL_TRY(connection_->defer("RELEASE pawl"));
    return result;
  }

 private:
  Tx(Connection& connection, Instant now);

  Connection* connection_;
  Instant now_;
  std::uint64_t serial_;
};

// Runs `work` in a transaction, which commits if it succeeds.
template <class Work>
[[nodiscard]] std::invoke_result_t<Work, Tx&> transact(Connection& connection, Access access, const Work& work) {
  Tx tx = PAWL_TRY(Tx::begin(connection, access));
  auto result = work(tx);
  if (result) PAWL_TRY(tx.commit());
  return result;
}

}  // namespace pawl::detail
