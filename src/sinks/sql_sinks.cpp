#include "sinks/database_sink.hpp"
#include "sinks/sinks.hpp"
#include "store/complaints.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

Error with_advice(Error error) {
  const std::string& message = error.message;
  if (error.outcome != Outcome::fatal || message.contains(';') || message.contains(". ")) return error;  // It has some.
  const Complaint complaint = complaint_in(message);
  if (complaint == Complaint::no_table) error.message += "; create it in the sink's `setup`";
  if (complaint == Complaint::no_column) error.message += "; `batch` has the columns that `fields` declares";
  return error;
}

RowResult<RowList> concluded(RowResult<> written) {
  if (written) return RowList{};
  return std::unexpected{RowError{with_advice(std::move(written.error().error)), written.error().row}};
}

class SetSink final : public DatabaseSink {
 public:
  SetSink(Sql sql, const Relation& relation, Sql setup)
      : DatabaseSink{std::move(setup)}, sql_{std::move(sql)}, relation_{narrow(relation, "batch", sql_.text, true)} {}

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    PAWL_TRY(tx.connection().load(relation_, batch, rows));
    return concluded(tx.connection().script(sql_));
  }

 private:
  Sql sql_;
  Relation relation_;
};

class PerRecordSink final : public DatabaseSink {
 public:
  PerRecordSink(Sql sql, Relation relation, Sql setup)
      : DatabaseSink{std::move(setup)}, sql_{std::move(sql)}, relation_{std::move(relation)} {}

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    return concluded(tx.connection().each(sql_, relation_, batch, rows));
  }

 private:
  Sql sql_;
  Relation relation_;
};

}  // namespace

std::unique_ptr<Sink> make_sql_sink(SqlSink options, const Relation& relation, Sql setup) {
  return std::make_unique<SetSink>(std::move(options.sql), relation, std::move(setup));
}

std::unique_ptr<Sink> make_each_sink(EachSink options, const Relation& relation, Sql setup) {
  return std::make_unique<PerRecordSink>(std::move(options.each), relation, std::move(setup));
}

}  // namespace pawl::detail
