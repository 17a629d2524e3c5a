#include "store/sqlite/sqlite.hpp"

#include <fmt/core.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "core/text.hpp"
#include "io/system.hpp"
#include "store/sql_text.hpp"
#include "store/sqlite/statement.hpp"
#include "store/sqlite/writer_queue.hpp"

namespace pawl::detail {
namespace {

constexpr const char* pragmas = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA foreign_keys = ON;
  PRAGMA temp_store = MEMORY;
  PRAGMA cache_size = -16384;
  PRAGMA wal_autocheckpoint = 4000;
  PRAGMA journal_size_limit = 67108864;
)";

constexpr std::size_t statements_kept = 256;
constexpr Duration shortest_news_pause = std::chrono::milliseconds{3};

class SqliteConnection final : public Connection {
 public:
  SqliteConnection(const StoreOptions& options, WriterQueue& writers) : options_{options}, writers_{writers} {}

  [[nodiscard]] Dialect dialect() const override { return Dialect::sqlite; }

  Result<Instant> begin(Access access) override {
    if (interrupted_) return store_down("interrupted");
    PAWL_TRY(open());
    if (access == Access::write && !writers_.enter(options_.patience)) {
      return store_down("another pipeline is keeping it locked");
    }
    access_ = access;
    Result<> begun = execute(access == Access::write       ? "BEGIN IMMEDIATE"
                             : access == Access::read_only ? "PRAGMA query_only = ON; BEGIN"
                             : access == Access::snapshot  ? "PRAGMA temp_store = FILE; BEGIN"
                                                           : "BEGIN");
    if (begun) return (options_.clock != nullptr ? *options_.clock : wall_clock()).now();
    rollback();
    return Failure{begun.error()};
  }

  Result<> commit() override {
    PAWL_TRY(execute("COMMIT"));
    end();
    return {};
  }

  void rollback() override {
    // A file that was full, missing or read-only may be usable when it is opened anew.
    if ((in_transaction() && !execute("ROLLBACK")) || troubled_) close();
    end();
  }

  [[nodiscard]] bool in_transaction() const override {
    return database_ && sqlite3_get_autocommit(database_.get()) == 0;
  }
  void interrupt() override { interrupted_ = true; }

  void close() override {
    ours_.clear();
    theirs_.clear();
    database_.reset();
    troubled_ = false;
  }

  Result<Table> run(std::string_view sql, const Values& parameters) override {
    if (!in_transaction()) return transaction_lost();
    return noted(PAWL_TRY(cached(ours_, sql))->run(parameters));
  }

  // The version changes with each commit of another connection, and reading it costs microseconds.
  Result<std::vector<std::string>> await_news() override {
    std::this_thread::sleep_for(news_pause_);
    if (interrupted_) return store_down("interrupted");
    PAWL_TRY(open());
    std::string_view sql = "PRAGMA data_version";
    const std::int64_t version = PAWL_TRY(PAWL_TRY(cached(ours_, sql))->run({})).rows.at(0)[0].integer();
    const bool changed = std::exchange(data_version_, version) != version;
    news_pause_ = changed ? shortest_news_pause : std::min(news_pause_ + shortest_news_pause, 8 * shortest_news_pause);
    return changed ? std::vector<std::string>{""} : std::vector<std::string>{};
  }

  Result<Table> query(const Sql& statement, const Values& parameters) override {
    const Guard guard{*this};
    if (!in_transaction()) return transaction_lost();
    std::string_view rest = statement.text;
    const Result<SqliteStatement*> compiled = cached(theirs_, rest);
    Result<Table> result = compiled ? noted((*compiled)->run(parameters)) : Failure{compiled.error()};
    return result ? std::move(result)
                  : locate(result.error(), statement, compiled ? 0 : statement.text.size() - rest.size());
  }

  Result<> script(const Sql& statements) override {
    const Guard guard{*this};
    for (std::string_view rest = trim(statements.text); !rest.empty(); rest = trim(rest)) {
      const char* start = rest.data();
      Result<SqliteStatement> statement = SqliteStatement::compile(database_.get(), rest);
      if (!statement) return locate(statement.error(), statements, rest.data() - statements.text.data());
      if (Result<Table> ran = noted(statement->run({})); !ran) {
        return locate(ran.error(), statements, start - statements.text.data());
      }
    }
    return {};
  }

  RowResult<> each(const Sql& statements, const Relation& relation, const Batch& batch, Rows rows) override {
    const Guard guard{*this};
    const std::vector<Statement> parts = PAWL_TRY(split_statements(statements, Dialect::sqlite, &relation));
    std::vector<SqliteStatement> compiled;
    for (const Statement& part : parts) {
      std::string_view rest = part.text;
      Result<SqliteStatement> statement = SqliteStatement::compile(database_.get(), rest);
      if (!statement) return locate(statement.error(), statements, part.offset + part.text.size() - rest.size());
      compiled.push_back(*std::move(statement));
    }
    const Loaded loaded{.relation = &relation, .batch = &batch};
    for (const Row row : rows) {
      for (std::size_t i = 0; i < parts.size(); ++i) {
        if (Result<> ran = noted(compiled[i].run(parts[i].parameters, loaded, row)); !ran) {
          return blame(row, locate(ran.error(), statements, parts[i].offset).error());
        }
      }
    }
    return {};
  }

  RowResult<> load(const Relation& relation, const Batch& batch, Rows rows) override {
    Loaded& loaded = loaded_[relation.name];
    loaded.relation = &relation;
    loaded.batch = &batch;
    loaded.rows.assign(rows.begin(), rows.end());
    PAWL_TRY(
        execute(fmt::format("CREATE VIRTUAL TABLE IF NOT EXISTS temp.{} USING pawl_batch", relation.name).c_str()));
    return {};
  }

  RowResult<> append(const std::string& table, const Relation& relation, const Batch& batch, Rows rows) override {
    PAWL_TRY(load(relation, batch, rows));
    PAWL_TRY(run(fmt::format("INSERT INTO main.{0} ({1}) SELECT {1} FROM temp.{2}", quote_table(table, dialect()),
                             column_list(relation.columns, dialect()), relation.name),
                 {}));
    return {};
  }

  Result<> open() {
    if (database_) return {};
    const std::filesystem::path folder = std::filesystem::path{options_.address}.parent_path();
    if (std::error_code error; !in_memory() && !opened_before_ && !folder.empty() && !is_directory(folder, error)) {
      return fatal(fmt::format("the store's folder {} does not exist; create it, or change `store`", folder.string()));
    }
    if (std::error_code error; options_.foreign && !opened_before_ && !std::filesystem::exists(options_.address, error))
      return fatal(fmt::format("there is no database {}", printable(options_.address)));
    sqlite3* handle = nullptr;
    const int flags = (options_.foreign ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) |
                      SQLITE_OPEN_NOMUTEX | (in_memory() ? SQLITE_OPEN_URI : 0);
    int code = sqlite3_open_v2(options_.address.c_str(), &handle, flags, nullptr);
    database_.reset(handle);
    if (code == SQLITE_OK) {
      sqlite3_busy_handler(handle, keep_waiting, this);
      sqlite3_progress_handler(handle, 10'000, [](void* self) { return of(self).interrupted_ ? 1 : 0; }, this);
      sqlite3_set_authorizer(handle, authorize, this);
      code = register_batch_tables(handle, loaded_);
    }
    // Changing to WAL mode does not always call the busy handler.
    for (int tries = 0; code == SQLITE_OK || (code == SQLITE_BUSY && keep_waiting(this, tries++) != 0);) {
      code = sqlite3_exec(handle, options_.foreign ? "" : pragmas, nullptr, nullptr, nullptr);
      opened_before_ = true;
      if (code == SQLITE_OK) return {};
    }
    Error error = sqlite_error(handle, true);
    error.message += fmt::format(" ({})", options_.address);
    close();
    return Failure{error};
  }

 private:
  using Cache = std::map<std::string, SqliteStatement, std::less<>>;

  // Marks the time during which the user's SQL is compiled or run.
  struct Guard {
    explicit Guard(SqliteConnection& connection) : guarded{connection.guarded_} { guarded = true; }
    ~Guard() { guarded = false; }
    bool& guarded;
  };

  static SqliteConnection& of(void* self) { return *static_cast<SqliteConnection*>(self); }
  static Failure transaction_lost() { return reject("a constraint rolled the transaction back"); }

  static int authorize(void* self, int action, const char* /*a*/, const char* /*b*/, const char* /*c*/,
                       const char* /*d*/) {
    return of(self).guarded_ && (action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT) ? SQLITE_DENY : SQLITE_OK;
  }

  static int keep_waiting(void* context, int tries) {
    SqliteConnection& self = of(context);
    const auto now = std::chrono::steady_clock::now();
    if (tries == 0 && now > self.waiting_until_ + std::chrono::milliseconds{5})
      self.waiting_until_ = now + self.options_.patience;
    if (self.interrupted_ || now >= self.waiting_until_) return 0;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return 1;
  }

  [[nodiscard]] bool in_memory() const { return options_.address.ends_with("?vfs=memdb"); }

  template <class T>
  Result<T> noted(Result<T> result) {
    if (result || result.error().outcome != Outcome::unavailable) return result;
    if (access_ == Access::read_only && result.error().message.contains("readonly")) return read_only_refused();
    troubled_ = troubled_ || !result.error().message.contains("locked");
    return result;
  }

  Result<> execute(const char* sql) {
    waiting_until_ = {};
    if (sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr) == SQLITE_OK) return {};
    return noted(Result<>{Failure{sqlite_error(database_.get(), true)}});
  }

  // On an error, `sql` starts at the fault.
  Result<SqliteStatement*> cached(Cache& cache, std::string_view& sql) {
    if (const auto found = cache.find(sql); found != cache.end()) return &found->second;
    std::string key{sql};
    SqliteStatement statement = PAWL_TRY(SqliteStatement::compile(database_.get(), sql));
    if (!trim(sql).empty() && !PAWL_TRY(SqliteStatement::compile(database_.get(), sql)).empty()) {
      return fatal("only one statement can be run here");
    }
    if (cache.size() >= statements_kept) cache.clear();
    return &cache.emplace(std::move(key), std::move(statement)).first->second;
  }

  void end() {
    const Access access = std::exchange(access_, Access::read);
    if (access == Access::write) writers_.leave();
    if (access == Access::read_only && database_ && !execute("PRAGMA query_only = OFF")) close();
    for (auto& [name, loaded] : loaded_) loaded.rows.clear();
  }

  const StoreOptions& options_;
  WriterQueue& writers_;
  LoadedRelations loaded_;
  Owned<sqlite3, sqlite3_close_v2> database_;
  Cache ours_;
  Cache theirs_;
  Access access_ = Access::read;
  std::int64_t data_version_ = 0;
  Duration news_pause_{};
  bool guarded_ = false;
  bool troubled_ = false;
  bool opened_before_ = false;
  std::atomic<bool> interrupted_ = false;
  std::chrono::steady_clock::time_point waiting_until_;
};

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(StoreOptions options)
      : options_{std::move(options)},
        writers_{options_.address, options_.shares_sqlite && options_.address != ":memory:"},
        keeper_{options_, writers_} {
    if (options_.address != ":memory:") return;
    options_.address = fmt::format("file:/{}?vfs=memdb", new_run_id());
    PAWL_CHECK(keeper_.open().has_value());
  }

  std::unique_ptr<Connection> connect() override { return std::make_unique<SqliteConnection>(options_, writers_); }

 private:
  StoreOptions options_;
  WriterQueue writers_;
  SqliteConnection keeper_;  // A database in memory lasts while a connection to it does.
};

}  // namespace

std::unique_ptr<Store> open_sqlite(const StoreOptions& options) { return std::make_unique<SqliteStore>(options); }

}  // namespace pawl::detail
