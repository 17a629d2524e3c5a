#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "store/store.hpp"

namespace pawl::test {

using namespace detail;

// A real connection, any of whose calls can be lost on the way there or back.
class FaultyConnection final : public Connection {
 public:
  // Asked before and after each call, with a name such as "after commit". True cuts the connection.
  using Cutter = std::function<bool(const std::string& point)>;

  FaultyConnection(std::unique_ptr<Connection> real, Cutter cuts) : real_{std::move(real)}, cuts_{std::move(cuts)} {}

  template <class Call>
  auto risk(const std::string& name, const Call& call) -> decltype(call()) {
    if (!cuts_("before " + name)) {
      auto result = call();
      if (!cuts_("after " + name)) return result;
    }
    real_->rollback();
    return store_down("the connection was cut");
  }

  [[nodiscard]] Dialect dialect() const override { return real_->dialect(); }
  [[nodiscard]] bool in_transaction() const override { return real_->in_transaction(); }
  void rollback() override { real_->rollback(); }
  void interrupt() override { real_->interrupt(); }
  void close() override { real_->close(); }

  Result<Instant> begin(Access access) override {
    return risk("begin", [&] { return real_->begin(access); });
  }
  Result<> commit() override {
    return risk("commit", [&] { return real_->commit(); });
  }
  Result<Table> run(std::string_view sql, const Values& parameters) override {
    return risk(name_of(sql, "other"), [&] { return real_->run(sql, parameters); });
  }
  Result<Table> run_indexed(std::string_view sql, const Values& parameters) override {
    return risk(name_of(sql, "work"), [&] { return real_->run_indexed(sql, parameters); });
  }
  Result<> defer(std::string_view sql) override {
    return risk("other", [&] { return real_->defer(sql); });
  }
  Result<std::vector<std::string>> await_news() override { return real_->await_news(); }
  Result<Table> query(const Sql& statement, const Values& parameters) override {
    return risk("other", [&] { return real_->query(statement, parameters); });
  }
  Result<> script(const Sql& statements) override {
    return risk("write", [&] { return real_->script(statements); });
  }
  RowResult<> each(const Sql& statements, const Relation& relation, const Batch& batch, Rows rows) override {
    return risk("write", [&] { return real_->each(statements, relation, batch, rows); });
  }
  RowResult<> load(const Relation& relation, const Batch& batch, Rows rows) override {
    return risk("other", [&] { return real_->load(relation, batch, rows); });
  }
  RowResult<> append(const std::string& table, const Relation& relation, const Batch& batch, Rows rows) override {
    return risk("write", [&] { return real_->append(table, relation, batch, rows); });
  }

 private:
  static const char* name_of(std::string_view sql, const char* otherwise) {
    return sql.contains("pawl_revisions")                    ? "fence"
           : sql.contains("pawl_checkpoints")                ? "checkpoint"
           : sql.contains("pawl_inbox")                      ? "inbox"
           : sql.contains("pawl_work (job, pipeline, state") ? "dead letters"
                                                             : otherwise;
  }

  std::unique_ptr<Connection> real_;
  Cutter cuts_;
};

}  // namespace pawl::test
