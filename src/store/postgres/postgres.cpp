#include "store/postgres/postgres.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>

#include "core/text.hpp"
#include "core/units.hpp"
#include "store/postgres/copy_data.hpp"
#include "store/postgres/indexed_statements.hpp"
#include "store/postgres/round_trip.hpp"
#include "store/postgres/stalls.hpp"
#include "store/postgres/wire.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// Without the first, a frozen node would keep its locks for ever, and without those of TCP, one that is cut off would
// keep its sessions for two hours. Without the last, which servers before version 14 and on Windows refuse, a killed
// node's statement would keep its locks until it ends.
constexpr const char* session_settings = R"(
  SET idle_in_transaction_session_timeout = '10s';
  SET tcp_keepalives_idle = 10;
  SET tcp_keepalives_interval = 5;
  SET tcp_keepalives_count = 4;
  SET tcp_user_timeout = '30s';
  SET lock_timeout = {};
  SET client_encoding = 'UTF8';
  SET TimeZone = 'UTC';
  SET DateStyle = 'ISO';
  SET jit = off;
  DO $$ BEGIN SET client_connection_check_interval = '2s';
  EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN NULL; END $$;
)";

constexpr std::size_t copy_chunk = std::size_t{32} << 10U;
constexpr std::size_t rows_per_round_trip = 500;

class PostgresConnection final : public Connection {
 public:
  PostgresConnection(const StoreOptions& options, StallPatrol& patrol) : options_{options}, patrol_{patrol} {}
  PostgresConnection(const PostgresConnection&) = delete;
  PostgresConnection& operator=(const PostgresConnection&) = delete;
  ~PostgresConnection() override { close(); }

  [[nodiscard]] Dialect dialect() const override { return Dialect::postgres; }

  Result<Instant> begin(Access access) override {
    // Fences and locks rely on each statement seeing what has committed before it.
    const std::string sql =
        fmt::format("BEGIN ISOLATION LEVEL {} {}; SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
                    access == Access::snapshot ? "REPEATABLE READ" : "READ COMMITTED",
                    access == Access::read_only ? "READ ONLY" : "");
    read_only_ = access == Access::read_only;
    while (true) {
      const bool reused = connection_ != nullptr;
      PAWL_TRY(open());
      if (patrol_.take_turn()) static_cast<void>(execute(end_stalled_sessions));
      const Result<Table> time = execute(sql);
      if (time) return options_.clock != nullptr ? options_.clock->now() : instant_of(time->rows[0][0].integer());
      close();
      if (!reused) return Failure{time.error()};
    }
  }

  Result<> commit() override {
    // The server answers the COMMIT of a failed transaction with a rollback, and no error.
    if (PQtransactionStatus(handle()) == PQTRANS_INERROR) return fatal("the transaction has failed");
    PAWL_TRY(concluded(send("COMMIT")));
    return {};
  }

  void rollback() override {
    deferred_.clear();
    // A server that has turned read-only may be a standby now, with the address leading elsewhere.
    if (std::exchange(saw_read_only_, false) || (PQtransactionStatus(handle()) != PQTRANS_IDLE && !execute("ROLLBACK")))
      close();
  }

  [[nodiscard]] bool in_transaction() const override {
    return PQtransactionStatus(handle()) == PQTRANS_INTRANS || PQtransactionStatus(handle()) == PQTRANS_INERROR;
  }

  void close() override {
    connection_.reset();
    deferred_.clear();
    prepared_.reset();
    indexed_.forget();
    const std::scoped_lock lock{socket_mutex_};
    if (socket_ >= 0) ::close(std::exchange(socket_, -1));
  }

  void interrupt() override {
    const std::scoped_lock lock{socket_mutex_};
    interrupted_ = true;
    if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
  }

  Result<Table> run(std::string_view sql, const Values& parameters) override {
    return query(std::string{sql}, parameters, false);
  }

  Result<Table> run_indexed(std::string_view sql, const Values& parameters) override {
    PAWL_TRY(parameters_.assign(parameters));
    if (!indexed_.knows(sql)) PAWL_TRY(send_deferred());
    return concluded(indexed_.run(handle(), std::exchange(deferred_, {}), sql, parameters_));
  }

  Result<> defer(std::string_view sql) override {
    deferred_.emplace_back(sql);
    return {};
  }

  Result<std::vector<std::string>> await_news() override {
    const bool listening = connection_ != nullptr;
    PAWL_TRY(open());
    std::optional<std::vector<std::string>> news;
    if (listening) {
      news = await_notifications(handle());
    } else if (execute("DO $$ BEGIN EXECUTE 'LISTEN pawl_' || md5(current_schema()); END $$")) {
      news = std::vector<std::string>{""};  // Anything may have come while nobody listened.
    }
    if (news) return *std::move(news);
    close();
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
    const PgResult result = send("DO " + PAWL_TRY(literal(body)));
    if (succeeded(result)) return {};
    return locate(concluded(result).error(), statements, error_offset(result, statements.text));
  }

  RowResult<> each(const Sql& statements, const Relation& relation, const Batch& batch, Rows rows) override {
    const std::vector<Statement> parts = PAWL_TRY(split_statements(statements, Dialect::postgres, &relation));
    PAWL_TRY(send_deferred());
    if (rows.empty() || prepared_ != statements.text) PAWL_TRY(prepare(statements, parts));
    while (!rows.empty()) {
      const Rows some = rows.first(std::min(rows.size(), rows_per_round_trip));
      PAWL_TRY(pipeline(statements, parts, relation, batch, some));
      rows = rows.subspan(some.size());
    }
    return {};
  }

  RowResult<> load(const Relation& relation, const Batch& batch, Rows rows) override {
    CopyData data{relation, true};
    PAWL_TRY(begin_copy(
        fmt::format("CREATE TEMP TABLE IF NOT EXISTS {0} ({1}) ON COMMIT DELETE ROWS; DELETE FROM pg_temp.{0}; "
                    "COPY pg_temp.{0} FROM STDIN",
                    relation.name, column_definitions(relation.columns, dialect())),
        data));
    return copy(data, batch, rows);
  }

  RowResult<> append(const std::string& table, const Relation& relation, const Batch& batch, Rows rows) override {
    const std::string name = quote_table(table, dialect());
    const std::string columns = column_list(relation.columns, dialect());
    // The format goes by the table's types as they last were. The SELECT shows them, and locks them.
    bool& same_types = had_same_types_[name];
    CopyData data{relation, same_types};
    const PgResult shape = PAWL_TRY(
        begin_copy(fmt::format("SELECT {1} FROM {0} WHERE false; COPY {0} ({1}) FROM STDIN", name, columns), data));
    same_types = true;
    for (int i = 0; const Column& column : relation.columns)
      same_types &= PQftype(shape.get(), i++) == type_oid(column.type);
    if (same_types || !data.binary()) return copy(data, batch, rows);
    PAWL_TRY(copy(data, batch, {}));
    return append(table, relation, batch, rows);
  }

 private:
  [[nodiscard]] PGconn* handle() const { return connection_.get(); }

  Result<> open() {
    if (connection_) return {};
    if (!Owned<PQconninfoOption, PQconninfoFree>{PQconninfoParse(options_.address.c_str(), nullptr)}) {
      // libpq's own message would quote the password.
      return fatal(
          "`store` is not a valid URL; write postgresql://user:password@host:port/database, with %XX for special "
          "characters");
    }
    // Defaults, which the address overrides because it comes last.
    const std::array<const char*, 7> keys{"fallback_application_name",
                                          "connect_timeout",
                                          "keepalives_idle",
                                          "keepalives_interval",
                                          "tcp_user_timeout",
                                          "dbname",
                                          nullptr};
    const std::array<const char*, 7> values{"pawl", "5", "10", "5", "30000", options_.address.c_str(), nullptr};
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
    PQsetNoticeProcessor(handle(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
    {
      const std::scoped_lock lock{socket_mutex_};
      socket_ = fcntl(PQsocket(handle()), F_DUPFD_CLOEXEC, 0);  // libpq may close its own at any time.
      if (interrupted_) shutdown(socket_, SHUT_RDWR);
    }
    const auto patience = std::max<std::int64_t>(1, options_.patience / std::chrono::milliseconds{1});
    const Result<Table> ready = PQstatus(handle()) == CONNECTION_OK
                                    ? execute(fmt::format(fmt::runtime(session_settings), patience) + mark_session)
                                    : Failure{error_of({})};
    if (ready) return {};
    close();
    return Failure{ready.error()};
  }

  Error error_of(const PgResult& result) {
    const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    if (state != nullptr && std::string_view{state} == "25006") {
      if (read_only_) return read_only_refused().error();
      saw_read_only_ = true;
    }
    return postgres_error(handle(), result);
  }

  Result<Table> execute(const std::string& sql) {
    const PgResult result{PQexec(handle(), sql.c_str())};
    if (!succeeded(result)) return Failure{error_of(result)};
    return to_table(result);
  }

  Result<Table> concluded(const PgResult& result) {
    if (succeeded(result)) return to_table(result);
    const Error error = error_of(result);
    if (PQpipelineStatus(handle()) != PQ_PIPELINE_OFF) close();
    return Failure{error};
  }

  // One statement, after the deferred ones. The result must be `concluded` if it is a failure.
  PgResult send(const std::string& sql, const PgParameters& parameters = {}) {
    return round_trip(handle(), std::exchange(deferred_, {}), [&] {
      PQsendQueryParams(handle(), sql.c_str(), parameters.count(), nullptr, parameters.values(), nullptr, nullptr, 0);
    });
  }

  Result<> send_deferred() {
    if (!deferred_.empty()) PAWL_TRY(concluded(send("")));
    return {};
  }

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
    const PgResult result = send(sql.text, parameters_);
    if (succeeded(result)) return to_table(result);
    Error error = concluded(result).error();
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
    prepared_.reset();
    PAWL_TRY(execute("DEALLOCATE ALL"));
    indexed_.forget();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      std::vector<Oid> types;
      for (const Column& column : parts[i].parameters) types.push_back(type_oid(column.type));
      const PgResult result{PQprepare(handle(), fmt::format("pawl{}", i).c_str(), parts[i].text.c_str(),
                                      static_cast<int>(types.size()), types.data())};
      if (!succeeded(result))
        return locate(error_of(result), statements, parts[i].offset + error_offset(result, parts[i].text));
    }
    prepared_ = statements.text;
    return {};
  }

  // Sends the statements of all rows, and only then reads the answers.
  RowResult<> pipeline(const Sql& statements, const std::vector<Statement>& parts, const Relation& relation,
                       const Batch& batch, Rows rows) {
    RowResult<> outcome;
    std::size_t sent = 0;
    PQenterPipelineMode(handle());
    for (; sent < rows.size() * parts.size(); ++sent) {
      const Row row = rows[sent / parts.size()];
      if (const Result<> bound = parameters_.assign(parts[sent % parts.size()].parameters, relation, batch, row);
          !bound) {
        outcome = blame(row, bound.error());
        break;
      }
      PQsendQueryPrepared(handle(), fmt::format("pawl{}", sent % parts.size()).c_str(), parameters_.count(),
                          parameters_.values(), nullptr, nullptr, 0);
    }
    PQpipelineSync(handle());
    for (std::size_t i = 0; i < sent && PQstatus(handle()) == CONNECTION_OK; ++i) {
      const PgResult result{PQgetResult(handle())};
      if (!succeeded(result) && PQresultStatus(result.get()) != PGRES_PIPELINE_ABORTED) {
        outcome =
            blame(rows[i / parts.size()], locate(error_of(result), statements, parts[i % parts.size()].offset).error());
      }
      PQclear(PQgetResult(handle()));
    }
    if (const PgResult sync{PQgetResult(handle())};
        PQresultStatus(sync.get()) != PGRES_PIPELINE_SYNC || PQexitPipelineMode(handle()) != 1) {
      outcome = store_down("the connection was lost");
      close();
    }
    return outcome;
  }

  // `sql` is statements that end in a COPY, which a pipeline cannot have. Returns the result of the one before that.
  Result<PgResult> begin_copy(const std::string& sql, const CopyData& data) {
    std::vector<std::string> statements = std::exchange(deferred_, {});
    const std::size_t deferred = statements.size();
    statements.push_back(data.binary() ? sql + " (FORMAT binary)" : sql);
    PQsendQuery(handle(), join(statements, "; ").c_str());
    PgResult previous;
    for (std::size_t i = 0;; ++i) {
      PgResult result{PQgetResult(handle())};
      if (PQresultStatus(result.get()) == PGRES_COPY_IN) return previous;
      if (!succeeded(result)) {
        const Error error = error_of(result);
        if (i < deferred || PgResult{PQgetResult(handle())}) close();
        return Failure{error};
      }
      previous = std::move(result);
    }
  }

  RowResult<> copy(CopyData& data, const Batch& batch, Rows rows) {
    const auto put = [&] {
      const std::string_view bytes = data.take();
      PQputCopyData(handle(), bytes.data(), static_cast<int>(bytes.size()));
    };
    RowResult<> outcome;
    for (std::size_t i = 0; i < rows.size() && outcome; ++i) {
      batch.prefetch(rows, i);
      if (const Result<> added = data.add(batch, rows[i]); !added) outcome = blame(rows[i], added.error());
      if (outcome && data.size() >= copy_chunk) put();
    }
    data.finish();
    if (outcome) put();
    PQputCopyEnd(handle(), outcome ? nullptr : "a value cannot be stored");
    if (const PgResult result{PQgetResult(handle())}; outcome && !succeeded(result))
      outcome = Failure{error_of(result)};
    if (PQstatus(handle()) != CONNECTION_OK || PgResult{PQgetResult(handle())}) {
      close();
      return store_down("the connection was lost");
    }
    return outcome;
  }

  const StoreOptions& options_;
  StallPatrol& patrol_;
  Owned<PGconn, PQfinish> connection_;
  std::optional<std::string> prepared_;
  IndexedStatements indexed_;
  PgParameters parameters_;
  std::vector<std::string> deferred_;
  std::map<std::string, bool> had_same_types_;  // For each table that was appended to.

  bool read_only_ = false;
  bool saw_read_only_ = false;

  std::mutex socket_mutex_;
  int socket_ = -1;
  bool interrupted_ = false;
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
