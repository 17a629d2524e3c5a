#include "store/postgres/postgres.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "core/units.hpp"
#include "store/postgres/copier.hpp"
#include "store/postgres/round_trip.hpp"
#include "store/postgres/session.hpp"
#include "store/postgres/stalls.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t rows_per_round_trip = 500;

class PostgresConnection final : public Connection {
 public:
  PostgresConnection(const StoreOptions& options, StallPatrol& patrol) : options_{options}, patrol_{patrol} {}

  [[nodiscard]] Dialect dialect() const override { return Dialect::postgres; }

  Result<Instant> begin(Access access) override {
    // Fences and locks rely on each statement seeing what has committed before it.
    const std::string sql =
        fmt::format("BEGIN ISOLATION LEVEL {} {}; SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
                    access == Access::snapshot ? "REPEATABLE READ" : "READ COMMITTED",
                    access == Access::read_only ? "READ ONLY" : "");
    session_.expect_read_only(access == Access::read_only);
    while (true) {
      const bool reused = session_.is_open();
      PAWL_TRY(session_.open());
      if (patrol_.take_turn()) static_cast<void>(session_.execute(end_stalled_sessions));
      const Result<Table> time = session_.execute(sql);
      if (time) return options_.clock != nullptr ? options_.clock->now() : instant_of(time->rows[0][0].integer());
      session_.close();
      if (!reused) return Failure{time.error()};
    }
  }

  Result<> commit() override {
    // The server answers the COMMIT of a failed transaction with a rollback, and no error.
    if (PQtransactionStatus(handle()) == PQTRANS_INERROR) return fatal("the transaction has failed");
    PAWL_TRY(session_.concluded(session_.send("COMMIT")));
    return {};
  }

  void rollback() override {
    session_.take_deferred();
    // A server that has turned read-only may be a standby now, with the address leading elsewhere.
    if (session_.take_turned_read_only() ||
        (PQtransactionStatus(handle()) != PQTRANS_IDLE && !session_.execute("ROLLBACK")))
      session_.close();
  }

  [[nodiscard]] bool in_transaction() const override {
    return PQtransactionStatus(handle()) == PQTRANS_INTRANS || PQtransactionStatus(handle()) == PQTRANS_INERROR;
  }

  void close() override { session_.close(); }
  void interrupt() override { session_.interrupt(); }

  Result<Table> run(std::string_view sql, const Values& parameters) override {
    return query(std::string{sql}, parameters, false);
  }

  Result<Table> run_indexed(std::string_view sql, const Values& parameters) override {
    PAWL_TRY(parameters_.assign(parameters));
    IndexedStatements& indexed = session_.prepared().indexed;
    if (!indexed.knows(sql)) PAWL_TRY(session_.send_deferred());
    return session_.concluded(indexed.run(handle(), session_.take_deferred(), sql, parameters_));
  }

  Result<> defer(std::string_view sql) override {
    session_.defer(sql);
    return {};
  }

  Result<std::vector<std::string>> await_news() override {
    const bool listening = session_.is_open();
    PAWL_TRY(session_.open());
    std::optional<std::vector<std::string>> news;
    if (listening) {
      news = await_notifications(handle());
    } else if (session_.execute("DO $$ BEGIN EXECUTE 'LISTEN pawl_' || md5(current_schema()); END $$")) {
      news = std::vector<std::string>{""};  // Anything may have come while nobody listened.
    }
    if (news) return *std::move(news);
    session_.close();
    return store_down("the connection was lost");
  }

  Result<Table> query(const Sql& statement, const Values& parameters) override {
    return query(statement, parameters, true);
  }

  // Inside DO, a stray COMMIT is an error instead of the end of our transaction.
  Result<> script(const Sql& statements) override {
    if (mentions(statements.text, "search_path")) {
      PAWL_TRY(refuse_control(statements, PAWL_TRY(split_statements(statements, Dialect::postgres))));
    }
    const std::string body = fmt::format("BEGIN EXECUTE {}; END", PAWL_TRY(literal(statements.text)));
    const PgResult result = session_.send("DO " + PAWL_TRY(literal(body)));
    if (succeeded(result)) return {};
    return locate(session_.concluded(result).error(), statements, error_offset(result, statements.text));
  }

  RowResult<> each(const Sql& statements, const Relation& relation, const Batch& batch, Rows rows) override {
    const std::vector<Statement> parts = PAWL_TRY(split_statements(statements, Dialect::postgres, &relation));
    PAWL_TRY(session_.send_deferred());
    if (rows.empty() || session_.prepared().each != statements.text) PAWL_TRY(prepare(statements, parts));
    while (!rows.empty()) {
      const Rows some = rows.first(std::min(rows.size(), rows_per_round_trip));
      PAWL_TRY(pipeline(statements, parts, relation, batch, some));
      rows = rows.subspan(some.size());
    }
    return {};
  }

  RowResult<> load(const Relation& relation, const Batch& batch, Rows rows) override {
    return copier_.load(relation, batch, rows);
  }

  RowResult<> append(const std::string& table, const Relation& relation, const Batch& batch, Rows rows) override {
    return copier_.append(table, relation, batch, rows);
  }

 private:
  [[nodiscard]] PGconn* handle() const { return session_.handle(); }

  Result<> refuse_control(const Sql& sql, const std::vector<Statement>& parts) {
    for (const Statement& part : parts) {
      if (part.controls_transaction) return locate(transaction_control_refused().error(), sql, part.offset);
      if (same_letters(part.text.substr(0, 4), "set ") && mentions(part.text, "search_path")) {
        return locate(
            fatal("setting search_path would hide Pawl's own tables; write schema.table, or set it in `store`").error(),
            sql, part.offset);
      }
      if (same_letters(part.text.substr(0, 5), "copy "))
        return locate(fatal("COPY cannot be run here").error(), sql, part.offset);
    }
    return {};
  }

  Result<Table> query(const Sql& sql, const Values& parameters, bool guarded) {
    if (guarded) PAWL_TRY(refuse_control(sql, PAWL_TRY(split_statements(sql, Dialect::postgres))));
    PAWL_TRY(parameters_.assign(parameters));
    const PgResult result = session_.send(sql.text, parameters_);
    if (succeeded(result)) return to_table(result);
    Error error = session_.concluded(result).error();
    // The wrong number of parameters is a protocol violation, which no waiting mends.
    if (error.message.contains("bind message")) error.outcome = Outcome::fatal;
    return locate(std::move(error), sql, error_offset(result, sql.text));
  }

  Result<std::string> literal(std::string_view text) {
    const Owned<char, PQfreemem> quoted{PQescapeLiteral(handle(), text.data(), text.size())};
    if (!quoted) return fatal("the SQL is not valid UTF-8");
    return quoted.get();
  }

  Result<> prepare(const Sql& statements, const std::vector<Statement>& parts) {
    PAWL_TRY(refuse_control(statements, parts));
    PAWL_TRY(session_.execute("DEALLOCATE ALL"));
    session_.prepared() = {};
    for (std::size_t i = 0; i < parts.size(); ++i) {
      std::vector<Oid> types;
      for (const Column& column : parts[i].parameters) types.push_back(type_oid(column.type));
      const PgResult result{PQprepare(handle(), fmt::format("pawl{}", i).c_str(), parts[i].text.c_str(),
                                      static_cast<int>(types.size()), types.data())};
      if (!succeeded(result))
        return locate(session_.error_of(result), statements, parts[i].offset + error_offset(result, parts[i].text));
    }
    session_.prepared().each = statements.text;
    return {};
  }

  // Sends the statements of all rows, and only then reads the answers.
  RowResult<> pipeline(const Sql& statements, const std::vector<Statement>& parts, const Relation& relation,
                       const Batch& batch, Rows rows) {
    RowResult<> unsent;
    const auto [result, number] = round_trip(handle(), {}, [&] {
      std::size_t sent = 0;
      for (; sent < rows.size() * parts.size(); ++sent) {
        const Row row = rows[sent / parts.size()];
        const std::size_t part = sent % parts.size();
        if (const Result<> bound = parameters_.assign(parts[part].parameters, relation, batch, row); !bound) {
          unsent = blame(row, bound.error());
          break;
        }
        PQsendQueryPrepared(handle(), fmt::format("pawl{}", part).c_str(), parameters_.count(), parameters_.values(),
                            nullptr, nullptr, 0);
      }
      return sent;
    });
    if (succeeded(result)) return unsent;
    Error error = session_.concluded(result).error();
    if (!session_.is_open()) return Failure{std::move(error)};
    return blame(rows[number / parts.size()],
                 locate(std::move(error), statements, parts[number % parts.size()].offset).error());
  }

  const StoreOptions& options_;
  StallPatrol& patrol_;
  Session session_{options_};
  Copier copier_{session_};
  PgParameters parameters_;
};

class PostgresStore final : public Store {
 public:
  explicit PostgresStore(StoreOptions options) : options_{std::move(options)} {}
  std::unique_ptr<Connection> connect() override { return std::make_unique<PostgresConnection>(options_, patrol_); }

 private:
  StoreOptions options_;
  StallPatrol patrol_;
};

}  // namespace

std::unique_ptr<Store> open_postgres(const StoreOptions& options) { return std::make_unique<PostgresStore>(options); }

}  // namespace pawl::detail
