#include "core/user_code.hpp"
#include "sinks/batch_record.hpp"
#include "sinks/database_sink.hpp"
#include "sinks/sinks.hpp"

namespace pawl {
namespace detail {
namespace {

class UserTransaction final : public Transaction {
 public:
  explicit UserTransaction(Tx& tx) : tx_{tx} {}

  Result<Table> query(std::string_view sql, const Values& parameters) override {
    used = true;
    if (error) return Failure{*error};
    Result<Table> result = tx_.connection().query(std::string{sql}, parameters);
    if (!result) error = result.error();
    return result;
  }

  bool used = false;
  std::optional<Error> error;  // The first. On PostgreSQL nothing works after it, so neither does it on SQLite.

 private:
  Tx& tx_;
};

class UserSink final : public DatabaseSink {
 public:
  UserSink(std::shared_ptr<pawl::Sink> sink, Relation relation, Sql setup)
      : DatabaseSink{std::move(setup)}, sink_{std::move(sink)}, relation_{std::move(relation)} {}

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    RowList ignored;
    for (const Row row : rows) {
      UserTransaction transaction{tx};
      const BatchRecord record{relation_, batch, row};
      Result<> written = record.verdict(call_user_code([&] { return sink_->write(transaction, record); }));
      // The user's code may class a failure of its data anew, but not an outage or wrong SQL.
      if (transaction.error && (written || transaction.error->outcome != Outcome::reject))
        written = Failure{*transaction.error};
      if (written) continue;
      if (written.error().outcome != Outcome::ignored || transaction.used)
        return blame(row, std::move(written).error());
      ignored.push_back(row);
    }
    return ignored;
  }

 private:
  std::shared_ptr<pawl::Sink> sink_;
  Relation relation_;
};

class FunctionSink final : public pawl::Sink {
 public:
  explicit FunctionSink(std::function<Result<>(Transaction&, const Record&)> write) : write_{std::move(write)} {}
  Result<> write(Transaction& tx, const Record& record) override { return write_(tx, record); }

 private:
  std::function<Result<>(Transaction&, const Record&)> write_;
};

}  // namespace

std::unique_ptr<Sink> adapt_sink(std::shared_ptr<pawl::Sink> sink, const Relation& relation, Sql setup) {
  return std::make_unique<UserSink>(std::move(sink), relation, std::move(setup));
}

}  // namespace detail

std::shared_ptr<Sink> make_sink(std::function<Result<>(Transaction&, const Record&)> write) {
  return std::make_shared<detail::FunctionSink>(std::move(write));
}

}  // namespace pawl
