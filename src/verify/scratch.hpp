#pragma once

// An empty store that leaves no trace, and whose commits can crash.
//
// For SQLite it is in memory. For PostgreSQL it is a schema that exists only inside one transaction, which is never
// committed: what its user takes for transactions are savepoints. So not even SQL that names another schema, or a
// process that is killed, changes the database.

#include <memory>
#include <string>

#include "store/tx.hpp"

namespace pawl::detail {

enum class Crash : std::uint8_t { none, before_commit, after_commit };

class Scratch final : public Connection {
 public:
  // Of a SQLite address it takes only the dialect.
  [[nodiscard]] static Result<std::unique_ptr<Scratch>> open(const std::string& address);
  explicit Scratch(const std::string& address);

  // For plans, which must not use it.
  [[nodiscard]] Store& store() { return *store_; }
  // The next commit fails as `unavailable`.
  void plant(Crash crash) { planted_ = crash; }
  [[nodiscard]] bool take_crashed() { return std::exchange(crashed_, false); }

  [[nodiscard]] Result<Instant> begin(Access access) override;
  [[nodiscard]] Result<> commit() override;
  void rollback() override;
  void close() override;

  [[nodiscard]] Dialect dialect() const override { return real_->dialect(); }
  [[nodiscard]] bool in_transaction() const override { return real_->in_transaction(); }
  void interrupt() override { real_->interrupt(); }
  Result<Table> run(std::string_view sql, const Values& parameters) override { return real_->run(sql, parameters); }
  Result<std::vector<std::string>> await_news() override { return real_->await_news(); }
  Result<Table> query(const Sql& sql, const Values& parameters) override { return real_->query(sql, parameters); }
  Result<> script(const Sql& statements) override { return real_->script(statements); }
  RowResult<> each(const Sql& statements, const Relation& relation, const Batch& batch, Rows rows) override {
    return real_->each(statements, relation, batch, rows);
  }
  RowResult<> load(const Relation& relation, const Batch& batch, Rows rows) override {
    return real_->load(relation, batch, rows);
  }
  RowResult<> append(const std::string& table, const Relation& relation, const Batch& batch, Rows rows) override {
    return real_->append(table, relation, batch, rows);
  }

 private:
  std::unique_ptr<Store> store_;
  std::unique_ptr<Connection> real_;
  std::optional<Tx> outer_;
  bool nested_ = false;  // A savepoint is open.
  Crash planted_ = Crash::none;
  bool crashed_ = false;
};

}  // namespace pawl::detail
